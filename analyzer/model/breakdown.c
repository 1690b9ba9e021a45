#include "analyzer/model/breakdown.h"

#include <string.h>

#include "analyzer/model/view_exact_parts.h"
#include "base/buffer.h"
#include "base/text.h"

void breakdown_init(struct breakdown *breakdown, struct table *table,
                    const struct view_request *request, struct grouping grouping)
{
    *breakdown = (struct breakdown){
        .table = table,
        .profile = request->profile,
        .times = view_times(request),
        .shown = view_shown_keys(&grouping),
        .matcher = { .profile = request->profile, .filter = request->filter },
        .tree =
            path_tree_acquire(request->profile, request->filter, grouping_has(&grouping, BY_LINE)),
    };
    table->failed |= !breakdown->tree;
}

void breakdown_deinit(struct breakdown *breakdown)
{
    breakdown->table->failed |= breakdown->profile->failed;
    matcher_deinit(&breakdown->matcher);
    path_tree_release(breakdown->tree);
    ARRAY_DEINIT(&breakdown->rows);
    hash_map_deinit(&breakdown->numbers);
}

uint32_t breakdown_path(struct breakdown *breakdown, const struct site *site)
{
    if (!breakdown->tree || !matcher_passes_owner(&breakdown->matcher, site))
        return ID_NONE;
    return path_of_site(breakdown->tree, site);
}

uint32_t breakdown_passing_path(struct breakdown *breakdown, const struct site *site)
{
    const uint32_t path = breakdown_path(breakdown, site);

    if (path == ID_NONE ||
        !matcher_passes_code(&breakdown->matcher, breakdown_path_at(breakdown, path)->function))
        return ID_NONE;
    return path;
}

struct row_key breakdown_key(const struct breakdown *breakdown, uint32_t thread, uint32_t function,
                             uint32_t line)
{
    const uint32_t ids[BY_COUNT] = {
        [BY_PROCESS] = profile_thread(breakdown->profile, thread)->process,
        [BY_THREAD] = thread,
        [BY_BINARY] = profile_function(breakdown->profile, function)->binary,
        [BY_FUNCTION] = function,
        [BY_LINE] = line,
        [BY_CPU] = ID_NONE,
    };
    struct row_key key = { 0 };

    for (size_t i = 0; i < BY_COUNT; i++)
        key.ids[i] = ID_NONE;
    for (size_t i = 0; i < breakdown->shown.count; i++)
        key.ids[breakdown->shown.keys[i]] = ids[breakdown->shown.keys[i]];
    return key;
}

struct row_key breakdown_key_of_path(const struct breakdown *breakdown, uint32_t thread,
                                     uint32_t path)
{
    const struct path *innermost = breakdown_path_at(breakdown, path);

    return breakdown_key(breakdown, thread, innermost->function, innermost->line);
}

struct breakdown_row *breakdown_row(struct breakdown *breakdown, struct row_key key)
{
    uint64_t hash = hash_bytes(&key, sizeof key);

    for (uint32_t known = 0; (known = hash_map_get(&breakdown->numbers, hash, 0)); hash++) {
        if (memcmp(&breakdown->rows.items[known - 1].key, &key, sizeof key) == 0)
            return &breakdown->rows.items[known - 1];
    }
    struct breakdown_row *row = ARRAY_PUSH(&breakdown->rows);
    if (row)
        row->key = key;
    if (row && hash_map_put(&breakdown->numbers, hash, 0, (uint32_t)breakdown->rows.count))
        return row;
    breakdown->table->failed = true;
    return NULL;
}

static int compare_rows(const void *left, const void *right)
{
    const struct breakdown_row *a = left;
    const struct breakdown_row *b = right;

    for (size_t i = 0; i < 2; i++) {
        if (a->sums[i] != b->sums[i])
            return a->sums[i] > b->sums[i] ? -1 : 1;
    }
    return memcmp(&a->key, &b->key, sizeof a->key);
}

void breakdown_rank(struct breakdown *breakdown)
{
    ARRAY_SORT(&breakdown->rows, compare_rows);
    hash_map_deinit(&breakdown->numbers);
}

void breakdown_add_columns(const struct breakdown *breakdown)
{
    for (size_t i = 0; i < breakdown->shown.count; i++)
        view_add_key_columns(breakdown->table, breakdown->shown.keys[i]);
}

void breakdown_put_names(const struct breakdown *breakdown, const struct breakdown_row *row)
{
    for (size_t i = 0; i < breakdown->shown.count; i++) {
        const enum key key = breakdown->shown.keys[i];
        const bool lacks_line = key == BY_LINE && row->key.ids[key] == 0;
        view_put_key(breakdown->table, breakdown->profile, key,
                     lacks_line ? ID_NONE : row->key.ids[key]);
    }
}

void breakdown_make_details(const struct breakdown *breakdown, const char *names)
{
    while (*names) {
        const size_t length = strcspn(names, ",");
        char name[32];
        text_format(name, sizeof name, "%.*s", (int)length, names);
        const int column = table_find_column(breakdown->table, name);
        if (column >= 0)
            breakdown->table->columns.items[column].detail = true;
        names += length + (names[length] == ',');
    }
}

void breakdown_start_row(const struct breakdown *breakdown, const struct breakdown_row *row)
{
    table_add_row(breakdown->table,
                  view_exact_tag(row->key.ids[BY_THREAD], row->key.ids[BY_FUNCTION]));
}

static void put_words(struct buffer *text, const char *words)
{
    buffer_put(text, words, strlen(words));
}

static void put_frame(struct buffer *text, const struct profile *profile, const struct path *path)
{
    const struct function *function = profile_function(profile, path->function);
    const struct source_line *line = profile_line(profile, path->line);
    char place[512] = "";

    if (line->line != 0)
        text_format(place, sizeof place, " (%s:%u)", text_file_name(line->file),
                    (unsigned)line->line);
    else if (function->binary != ID_UNKNOWN)
        text_format(place, sizeof place, " (%s)", profile_binary(profile, function->binary)->name);
    put_words(text, text->size > 0 ? "; " : "");
    put_words(text, function->name);
    put_words(text, place);
}

void breakdown_put_stack(const struct breakdown *breakdown, uint32_t path)
{
    struct buffer text = { 0 };

    for (; path != PATH_ROOT; path = breakdown_path_at(breakdown, path)->parent)
        put_frame(&text, breakdown->profile, breakdown_path_at(breakdown, path));
    buffer_put_u8(&text, '\0');
    breakdown->table->failed |= text.failed;
    table_put_format(breakdown->table, "%s", text.failed ? "" : (const char *)text.bytes);
    buffer_deinit(&text);
}

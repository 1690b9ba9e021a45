#include "analyzer/model/annotate.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/model/names.h"
#include "analyzer/model/selection.h"
#include "base/file.h"
#include "base/text.h"
#include "base/text_lines.h"
#include "symbols/resolver.h"

enum {
    MAX_SOURCE_BYTES = 64 << 20,
    MAX_LINE_BYTES = 1024,
    TAB_COLUMNS = 8,
    CONTEXT_LINES = 6,      /* around a sampled line */
    FILLED_GAP_LINES = 200, /* between two sampled lines of the function's own file */
};

/* The samples at one place in the function: an address, or a line. */
struct spot {
    uint32_t location; /* one of those that it stands for */
    const char *file;
    uint32_t line;
    uint64_t offset;
    bool own; /* in the function's own file */
    struct amount self, total;
    size_t counted_for; /* the last entry that `total` includes, plus one */
};

struct annotator {
    struct annotation *annotation;
    struct profile *profile;
    uint32_t function;
    bool by_line;
    ARRAY(struct spot) spots;
    struct hash_map numbers;
    size_t next_spot; /* while instructions are listed */
    uint32_t image;
};

static struct spot *spot_of(struct annotator *annotator, uint32_t location)
{
    struct profile *profile = annotator->profile;
    const struct source_line *line = profile_line(profile, names_line(profile, location));
    const struct spot spot = { location, line->file, line->line,
                               .offset = profile->locations.items[location].offset };
    const uint64_t key = annotator->by_line ? (uintptr_t)spot.file : spot.offset;
    const uint32_t subkey = annotator->by_line ? spot.line : 0;
    uint32_t number = hash_map_get(&annotator->numbers, key, subkey);

    if (number == 0) {
        if (!STORE_APPEND(profile, &annotator->spots, spot))
            return NULL;
        number = (uint32_t)annotator->spots.count;
        store_check(profile, hash_map_put(&annotator->numbers, key, subkey, number));
    }
    return &annotator->spots.items[number - 1];
}

static bool lies_in_function(struct annotator *annotator, uint32_t location, bool inlines)
{
    struct named_frame frames[NAMES_MAX_INLINE_DEPTH];

    if (annotator->profile->locations.items[location].function == annotator->function)
        return true;
    for (size_t left = inlines ? names_frames(annotator->profile, location, frames) : 0;
         left > 0;) {
        if (frames[--left].function == annotator->function)
            return true;
    }
    return false;
}

static void count_entry(struct annotator *annotator, const struct selection *selection,
                        size_t index)
{
    const struct entry *entry = &selection->stacks.list.items[index];
    const struct profile *profile = annotator->profile;
    /* After the transforms, time that was charged to the function is its own. */
    bool is_self = selection->tree->paths.items[entry->path].function == annotator->function;
    bool met = false;

    for (uint32_t stack = entry->site.stack; stack >= STACK_ROOT_COUNT;
         stack = profile->stacks.items[stack].parent) {
        const uint32_t location = profile->stacks.items[stack].location;
        if (!lies_in_function(annotator, location, selection->tree->inlines))
            continue;
        struct spot *spot = spot_of(annotator, location);
        if (!spot)
            return;
        if (is_self) {
            amount_add(&spot->self, entry->amount);
            amount_add(&annotator->annotation->self, entry->amount);
        }
        if (spot->counted_for != index + 1)
            amount_add(&spot->total, entry->amount);
        spot->counted_for = index + 1;
        is_self = false;
        met = true;
    }
    if (met)
        amount_add(&annotator->annotation->total, entry->amount);
}

static void add_empty_spot(struct annotator *annotator, uint32_t image, uint64_t offset)
{
    const uint32_t location = store_location(annotator->profile, image, offset, false);

    if (location == ID_NONE)
        return;
    annotator->profile->locations.items[location].function = annotator->function;
    spot_of(annotator, location);
}

/* A function without samples, such as one that never ran, is shown from its two ends. */
static void add_ends(struct annotator *annotator)
{
    struct profile *profile = annotator->profile;
    const struct function function = *profile_function(profile, annotator->function);

    for (uint32_t image = 0; image < profile->images.count; image++) {
        if (profile->images.items[image].binary != function.binary ||
            profile->images.items[image].kind != RESOLVER_FILE)
            continue;
        const uint32_t number = names_resolver_number(profile, image);
        const size_t count = resolver_function_count(profile->resolver, number);
        for (size_t i = 0; i < count; i++) {
            const struct resolver_function found =
                resolver_function_at(profile->resolver, number, i);
            if (found.address != function.address || found.size == 0 ||
                names_function_at(profile, image, found.offset) != annotator->function)
                continue;
            add_empty_spot(annotator, image, found.offset);
            add_empty_spot(annotator, image, found.offset + found.size - 1);
            return;
        }
    }
}

static struct annotator count_spots(struct annotation *annotation, struct selection *selection,
                                    uint32_t function, bool by_line)
{
    struct annotator annotator = { annotation, selection->profile, function, .by_line = by_line };

    *annotation = (struct annotation){ 0 };
    for (size_t i = 0; i < selection->stacks.list.count; i++) {
        if (selection->stacks.list.items[i].path != PATH_IDLE)
            count_entry(&annotator, selection, i);
    }
    if (annotator.spots.count == 0) {
        text_copy(annotation->note, sizeof annotation->note, "No selected sample is in its code");
        add_ends(&annotator);
    }
    return annotator;
}

static bool finish(struct annotator *annotator)
{
    struct annotation *annotation = annotator->annotation;

    for (size_t i = 0; i < annotation->rows.count; i++) {
        const struct annotated_row *row = &annotation->rows.items[i];
        const struct annotated_row *hottest = &annotation->rows.items[annotation->hottest];
        if (row->self.weight > hottest->self.weight ||
            (row->self.weight == hottest->self.weight && row->total.weight > hottest->total.weight))
            annotation->hottest = i;
    }
    text_clean(annotation->note);
    ARRAY_DEINIT(&annotator->spots);
    hash_map_deinit(&annotator->numbers);
    if (annotator->profile->failed)
        annotation_deinit(annotation);
    return !annotator->profile->failed;
}

static void add_row(struct annotator *annotator, struct annotated_row row)
{
    char text[MAX_LINE_BYTES + TAB_COLUMNS];
    size_t length = 0;

    for (const char *at = row.text; *at && length < MAX_LINE_BYTES; at++) {
        text[length++] = *at == '\t' || *at == '\f' ? ' ' : *at;
        while (*at == '\t' && length % TAB_COLUMNS != 0)
            text[length++] = ' ';
    }
    text[length] = '\0';
    text_clean(text);
    row.text = arena_text(&annotator->annotation->texts, text, strlen(text));
    if (store_check(annotator->profile, row.text != NULL))
        (void)STORE_APPEND(annotator->profile, &annotator->annotation->rows, row);
}

static void add_spot_row(struct annotator *annotator, const struct spot *spot, const char *text,
                         uint64_t address)
{
    add_row(annotator, (struct annotated_row){ text, spot->file, spot->line, address, spot->self,
                                               spot->total });
}

static int compare_lines(const void *left, const void *right)
{
    const struct spot *a = left;
    const struct spot *b = right;

    if (a->own != b->own)
        return a->own ? -1 : 1;
    if (a->file != b->file)
        return strcmp(b->file, a->file);
    return a->line < b->line ? -1 : a->line > b->line;
}

static bool read_source(struct annotator *annotator, const char *file, struct buffer *content,
                        struct text_lines *lines)
{
    char *note = annotator->annotation->note;
    const size_t room = sizeof annotator->annotation->note;
    const char *path = profile_source_path(annotator->profile, file);
    int fd = *file ? file_open_regular(path) : -1;
    const bool read = fd >= 0 && file_read_all(fd, MAX_SOURCE_BYTES, content) == 0 &&
                      text_lines_init(lines, content);

    if (!read && *note == '\0' && *file)
        text_format(note, room,
                    "Cannot read %s: %s. Say where the sources are with --source-map "
                    "OLD=NEW",
                    path, strerror(errno));
    else if (!read && annotator->annotation->rows.count == 0)
        text_copy(note, room,
                  "No source lines: build with -g, or give the file with the debug "
                  "information to --symbols");
    file_close(&fd);
    return read;
}

/* Whether a line without samples is shown, given the next spot and how many are left. */
static bool is_context(const struct spot *next, size_t spots_before, size_t spots_left, size_t line)
{
    const bool near_next = spots_left > 0 && next->line - line <= CONTEXT_LINES;
    const bool near_last = spots_before > 0 && line - next[-1].line <= CONTEXT_LINES;
    const bool between = spots_left > 0 && spots_before > 0 && next->own &&
                         next->line - next[-1].line <= FILLED_GAP_LINES;

    return near_next || near_last || between;
}

static void list_file(struct annotator *annotator, const struct spot *spots, size_t count)
{
    struct buffer content = { 0 };
    struct text_lines lines;
    const bool read = read_source(annotator, spots[0].file, &content, &lines);
    size_t done = 0;

    for (; done < count && spots[done].line == 0; done++)
        add_spot_row(annotator, &spots[done], "", 0);
    for (const char *text = NULL; read && (text = text_lines_next(&lines));) {
        const struct spot bare = { .file = spots[0].file, .line = (uint32_t)lines.number };
        if (done < count && spots[done].line == lines.number)
            add_spot_row(annotator, &spots[done++], text, 0);
        else if (is_context(&spots[done], done, count - done, lines.number))
            add_spot_row(annotator, &bare, text, 0);
    }
    if (read && done < count)
        text_format(
            annotator->annotation->note, sizeof annotator->annotation->note,
            "%s is shorter than it was for this build; check out the version that was built",
            spots[0].file);
    for (; done < count; done++)
        add_spot_row(annotator, &spots[done], "", 0);
    buffer_deinit(&content);
}

/* The file that holds the function itself, where the others hold what was inlined into it. */
static const char *own_file(struct annotator *annotator)
{
    struct named_frame frames[NAMES_MAX_INLINE_DEPTH];

    for (size_t i = 0; i < annotator->spots.count; i++) {
        const size_t count =
            names_frames(annotator->profile, annotator->spots.items[i].location, frames);
        for (size_t level = 0; level < count; level++) {
            if (frames[level].function == annotator->function && frames[level].line != 0)
                return profile_line(annotator->profile, frames[level].line)->file;
        }
    }
    return NULL;
}

bool annotation_init_source(struct annotation *annotation, struct selection *selection,
                            uint32_t function)
{
    struct annotator annotator = count_spots(annotation, selection, function, true);
    struct spot *spots = annotator.spots.items;
    const size_t count = annotator.spots.count;
    const char *own = own_file(&annotator);

    for (size_t i = 0; i < count; i++)
        spots[i].own = spots[i].file == own;
    ARRAY_SORT(&annotator.spots, compare_lines);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && spots[end].file == spots[first].file)
            end++;
        list_file(&annotator, &spots[first], end - first);
    }
    return finish(&annotator);
}

static int compare_offsets(const void *left, const void *right)
{
    const struct spot *a = left;
    const struct spot *b = right;

    return a->offset < b->offset ? -1 : a->offset > b->offset;
}

/* Lists the spots before an offset that no instruction has claimed, by their addresses alone. */
static void list_bare_spots(struct annotator *annotator, uint64_t before)
{
    struct profile *profile = annotator->profile;

    for (; annotator->next_spot < annotator->spots.count; annotator->next_spot++) {
        const struct spot *spot = &annotator->spots.items[annotator->next_spot];
        const uint32_t image = profile->locations.items[spot->location].image;
        struct resolver_function found = { 0 };
        if (spot->offset >= before)
            return;
        const bool known = resolver_find(profile->resolver, names_resolver_number(profile, image),
                                         spot->offset, &found);
        add_spot_row(annotator, spot, "",
                     known ? spot->offset - found.offset + found.address : spot->offset);
    }
}

static void list_instruction(void *context, const struct resolver_instruction *instruction)
{
    struct annotator *annotator = context;
    struct profile *profile = annotator->profile;
    struct resolver_line levels[RESOLVER_MAX_INLINE_DEPTH];
    struct spot sum = { .file = "" };

    list_bare_spots(annotator, instruction->offset);
    /* A return address less one lies within its call. */
    for (; annotator->next_spot < annotator->spots.count; annotator->next_spot++) {
        const struct spot *spot = &annotator->spots.items[annotator->next_spot];
        if (spot->offset - instruction->offset >= instruction->size)
            break;
        amount_add(&sum.self, spot->self);
        amount_add(&sum.total, spot->total);
    }
    if (resolver_lines(profile->resolver, names_resolver_number(profile, annotator->image),
                       instruction->offset, levels) > 0) {
        sum.file = store_text(profile, levels[0].file);
        sum.line = levels[0].line;
    }
    add_spot_row(annotator, &sum, instruction->text, instruction->address);
}

bool annotation_init_code(struct annotation *annotation, struct selection *selection,
                          uint32_t function)
{
    struct annotator annotator = count_spots(annotation, selection, function, false);
    struct profile *profile = selection->profile;
    struct error err;

    ARRAY_SORT(&annotator.spots, compare_offsets);
    if (annotator.spots.count > 0) {
        const struct location first = profile->locations.items[annotator.spots.items[0].location];
        annotator.image = first.image;
        if (resolver_disassemble(profile->resolver, names_resolver_number(profile, first.image),
                                 first.offset, list_instruction, &annotator, &err) < 0)
            text_copy(annotation->note, sizeof annotation->note, err.message);
    }
    list_bare_spots(&annotator, UINT64_MAX);
    return finish(&annotator);
}

void annotation_deinit(struct annotation *annotation)
{
    ARRAY_DEINIT(&annotation->rows);
    arena_deinit(&annotation->texts);
    *annotation = (struct annotation){ 0 };
}

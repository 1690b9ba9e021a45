/* The open recording against a baseline, matched by name. */
#include <string.h>

#include "analyzer/model/diff.h"
#include "analyzer/ui/names.h"
#include "analyzer/ui/screen.h"
#include "base/arena.h"
#include "base/string_pool.h"
#include "base/text.h"

/* A row's tag is its index, then its verdict, then its id in the open profile. */
enum {
    TAG_VERDICT_SHIFT = 32,
    TAG_INDEX_SHIFT = 34,
};

enum verdict {
    VERDICT_NOISE,
    VERDICT_GREW,
    VERDICT_SHRANK
};

static enum key key_of(const struct view *view)
{
    return *(const enum key *)view->ops->config;
}

static struct row_look look(const void *context, uint64_t tag)
{
    static const uint8_t colours[] = { TERM_MUTED, TERM_BAD, TERM_GOOD, TERM_DEFAULT };

    (void)context;
    return (struct row_look){ .style = { .colour = colours[tag >> TAG_VERDICT_SHIFT & 3] } };
}

/* The rows of the baseline that have the names of those chosen in the open profile. */
static bool match_rows(const struct ui *ui, enum key key, const struct id_set *chosen,
                       struct id_set *matched)
{
    struct string_pool names = { 0 };
    bool made = true;

    for (uint32_t id = 0; made && id < profile_count(ui->profile, key); id++)
        made =
            !id_set_has(chosen, id) || string_pool_add(&names, name_of(ui->profile, key, id)) != 0;
    for (uint32_t id = 0; made && id < profile_count(ui->baseline, key); id++) {
        if (string_pool_find(&names, name_of(ui->baseline, key, id)) != 0)
            made = id_set_put(matched, id, true);
    }
    string_pool_deinit(&names);
    return made;
}

/* A glob that only this name fits, stars and all. NULL when memory runs out. */
static const char *glob_of_name(struct arena *globs, const char *name)
{
    char *glob = arena_alloc(globs, 2 * strlen(name) + 1);

    for (char *out = glob; out && *name; name++) {
        if (strchr("\\*?[", *name))
            *out++ = '\\';
        *out++ = *name;
    }
    return glob;
}

/* The same filter in the baseline's terms. Times of one run mean nothing in another. */
static bool translate(const struct ui *ui, struct filter *filter, struct id_set sets[BY_COUNT],
                      struct arena *globs)
{
    filter->from_ns = 0;
    filter->to_ns = 0;
    for (enum key key = 0; key < BY_COUNT; key++) {
        if (!filter->sets[key] || key == BY_CPU)
            continue;
        if (!match_rows(ui, key, filter->sets[key], &sets[key]))
            return false;
        filter->sets[key] = &sets[key];
    }
    for (size_t i = 0; i < filter->transform_count; i++) {
        struct transform *transform = &filter->transforms[i];
        const bool of_binary = transform->kind == TRANSFORM_CHARGE_BINARY;
        const bool of_function =
            transform->kind == TRANSFORM_FOCUS || transform->kind == TRANSFORM_CHARGE_FUNCTION;
        if (transform->glob || !(of_binary || of_function))
            continue;
        const char *name = name_of(ui->profile, of_binary ? BY_BINARY : BY_FUNCTION, transform->id);
        transform->glob = glob_of_name(globs, name);
        if (!transform->glob)
            return false;
    }
    return true;
}

static void tag_rows(struct table *table)
{
    const int column = table_find_column(table, "verdict");

    for (size_t row = 0; column >= 0 && !table->failed && row < table_rows(table); row++) {
        struct cell_text room;
        const char *text = table_display(table, row, (size_t)column, &room);
        uint64_t verdict = strcmp(text, "grew") == 0 ? VERDICT_GREW : VERDICT_NOISE;
        if (strcmp(text, "shrank") == 0)
            verdict = VERDICT_SHRANK;
        if (table->tags.items[row] == ID_IDLE) /* more of it is no harm */
            verdict = VERDICT_NOISE;
        table->tags.items[row] = (uint64_t)row << TAG_INDEX_SHIFT | verdict << TAG_VERDICT_SHIFT |
                                 (uint32_t)table->tags.items[row];
    }
}

static bool refresh(struct view *view)
{
    const struct ui *ui = view->ui;
    const struct grouping grouping = { .keys = { key_of(view) }, .count = 1 };
    const struct filter filter = scope_filter(&ui->scope, key_of(view));
    struct filter translated = filter;
    const struct view_request before = { ui->baseline, &translated, grouping };
    const struct view_request after = { ui->profile, &filter, grouping };
    struct id_set sets[BY_COUNT] = { 0 };
    struct arena globs = { 0 };
    struct table *table = grid_begin(&view->grid);

    if (!ui->baseline) {
        text_copy(view->empty, sizeof view->empty,
                  "Press b to choose an earlier recording as the baseline. This view then shows "
                  "what grew and shrank since, and what is only sampling noise.");
        return true;
    }
    view->grid.style = (struct grid_style){ .name_column = key_name(key_of(view)),
                                            .shortens_names = key_of(view) == BY_FUNCTION,
                                            .look = look };
    const bool made = translate(ui, &translated, sets, &globs);
    if (made)
        diff_load(table, &before, &after);
    for (enum key key = 0; key < BY_COUNT; key++)
        id_set_deinit(&sets[key]);
    arena_deinit(&globs);
    tag_rows(table);
    if (table_rows(table) == 0)
        view_explain_no_rows(view, "samples", NULL);
    return grid_end(&view->grid) && made;
}

static struct subject subject(const struct view *view)
{
    const enum key key = key_of(view);
    uint64_t tag = ID_NONE;

    grid_current(&view->grid, &tag);
    const uint32_t id =
        (uint32_t)tag < profile_count(view->ui->profile, key) ? (uint32_t)tag : ID_NONE;
    if (key == BY_FUNCTION)
        return subject_of_function(view->ui->profile, id);
    return (struct subject){ key == BY_THREAD ? id : ID_NONE, key == BY_BINARY ? id : ID_NONE,
                             ID_NONE };
}

static void draw_graph(struct view *view, struct area area)
{
    graph_draw_function(view->ui, area, view_subject(view).function);
}

static void describe(const struct view *view, char *out, size_t size)
{
    const struct ui *ui = view->ui;

    text_format(out, size, "Before: all of %s.  After: %s.",
                text_file_name(profile_recording(ui->baseline, 0)->path),
                scope_time(&ui->scope) ? "the selected time" : "this recording");
}

static bool act(struct view *view, enum action action)
{
    if (action != ACTION_BASELINE)
        return false;
    view->ui->choosing_baseline = true;
    ui_show(view->ui, ui_view(view->ui, &recordings_view));
    return true;
}

static const struct binding bindings[] = {
    { ACTION_BASELINE, { 'b' }, "Baseline", "Choose the recording to compare with" },
    { ACTION_SOURCE, { 'a', TERM_KEY_ENTER }, "Source", "Show this function's source" },
    { 0 },
};

#define COMPARE_VIEW(page, by)                                                                     \
    {                                                                                              \
        .tab = "Compare", .title = (page), .key = '0',                                             \
        .features = FEATURES_OF_TABLE | FEATURE_SAMPLES, .bindings = bindings,                     \
        .config = &(const enum key){ by }, .refresh = refresh, .draw_graph = draw_graph,           \
        .describe = describe, .act = act, .subject = subject,                                      \
    }

const struct view_ops compare_functions_view = COMPARE_VIEW("Compare functions", BY_FUNCTION);
const struct view_ops compare_binaries_view = COMPARE_VIEW("By binary", BY_BINARY);
const struct view_ops compare_threads_view = COMPARE_VIEW("By thread", BY_THREAD);

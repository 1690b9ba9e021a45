/* The pages of the Heap tab. */
#include "analyzer/model/view_exact_parts.h"
#include "analyzer/ui/exact_page.h"
#include "base/clock.h"
#include "base/text.h"

/* The views of stacks show bytes once the heap is the measure. */
static bool show_stacks(struct view *view, enum action action)
{
    struct ui *ui = view->ui;
    const struct view_ops *const shown[ACTION_COUNT] = {
        [ACTION_ENTER] = &calls_view, [ACTION_MEASURE] = &flame_view, [ACTION_SOURCE] = &source_view
    };

    if (!shown[action] || *view->empty)
        return false;
    ui_show(ui, ui_view(ui, shown[action]));
    ui->scope.base.measure = MEASURE_HEAP;
    ui_invalidate(ui);
    ui_say(ui, "The views now show allocated bytes; w goes back to CPU time, and B to the heap.");
    return true;
}

static bool show_blocks_then(struct view *view, enum action action)
{
    struct ui *ui = view->ui;
    uint64_t time_ns = 0;

    if (action != ACTION_ENTER || !grid_current(&view->grid, &time_ns))
        return false;
    if (ui_push_step(ui, (struct step){ .kind = STEP_TIME,
                                        .from_ns = axis_selected(ui).from_ns,
                                        .to_ns = time_ns + 1,
                                        .origin = view }))
        ui_show(ui, ui_view(ui, &live_blocks_view));
    return true;
}

static bool point_at_free(struct view *view, enum action action)
{
    const struct cell *time = exact_page_cell(view, "time_s");

    if (action != ACTION_ENTER || !time)
        return false;
    axis_point_at(view->ui, (uint64_t)(cell_number(time) * NS_PER_S));
    return true;
}

static void describe_blocks(const struct view *view, char *out, size_t size)
{
    const struct step *time = scope_time(&view->ui->scope);

    if (time)
        text_format(out, size, "Live at %.3f s, the end of the selection.",
                    (double)time->to_ns / NS_PER_S);
    else
        text_copy(out, size, "Live at each process's end. Select a time to see those at its end.");
}

static void describe_leaks(const struct view *view, char *out, size_t size)
{
    if (!view_leaks_caveat(table_view_find("leaks"), view->ui->profile, out, size))
        text_copy(out, size,
                  "No pointer leads to these blocks; to an indirect one, only from another.");
}

static const struct binding heap_bindings[] = {
    { ACTION_ENTER, { TERM_KEY_ENTER }, "Callers", "Show this function's callers, by bytes" },
    { ACTION_MEASURE, { 'w' }, "Flame", "Show the flame graph of allocated bytes" },
    { ACTION_SOURCE, { 'a' }, "Source", "Show the lines that allocate" },
    { ACTION_CHARGE_FUNCTION, { 'p' }, "Charge", "Charge this function to its callers" },
    { 0 },
};

static const struct binding time_bindings[] = {
    { ACTION_ENTER, { TERM_KEY_ENTER }, "Live blocks", "Show the blocks that were live then" },
    { 0 },
};

static const struct binding stack_bindings[] = {
    { ACTION_DETAILS, { TERM_KEY_ENTER, 'i' }, "Whole stack", "Show this row's whole stack" },
    { 0 },
};

static const struct binding bad_free_bindings[] = {
    { ACTION_ENTER, { TERM_KEY_ENTER }, "Show on timeline", "Move the time cursor to this row" },
    { 0 },
};

#define HEAP_PAGE(page, ...)                                                                       \
    .tab = "Heap", .key = 'B', .title = (page), .features = EXACT_PAGE_FEATURES,                   \
    .config = &(const struct exact_page){ __VA_ARGS__, .graph = EXACT_LIVE_BYTES },                \
    .extra_graph_rows = 1, EXACT_PAGE_FUNCTIONS

const struct view_ops heap_view = {
    HEAP_PAGE("Heap", "heap", .name_column = "function"),
    .bindings = heap_bindings,
    .act = show_stacks,
};

const struct view_ops heap_time_view = {
    HEAP_PAGE("Over time", "heap-time", .name_column = "process", .tags_are_times = true),
    .bindings = time_bindings,
    .act = show_blocks_then,
};

const struct view_ops live_blocks_view = {
    HEAP_PAGE("Live", "heap-blocks", .name_column = "function"),
    .bindings = stack_bindings,
    .describe = describe_blocks,
};

const struct view_ops leaks_view = {
    HEAP_PAGE("Leaks", "leak-stacks", .name_column = "function"),
    .bindings = stack_bindings,
    .describe = describe_leaks,
};

const struct view_ops scans_view = {
    HEAP_PAGE("Searches", "leak-scans", .name_column = "process"),
};

const struct view_ops bad_frees_view = {
    HEAP_PAGE("Bad frees", "bad-frees", .name_column = "function"),
    .bindings = bad_free_bindings,
    .act = point_at_free,
};

/* The flat pages of the Exact tab: calls, counts and coverage. */
#include "analyzer/model/view_exact_parts.h"
#include "analyzer/ui/exact_page.h"
#include "base/text.h"

/* The tab opens on a page that the recording can fill. */
static void enter_calls(struct view *view)
{
    struct ui *ui = view->ui;

    if (!profile_has_exact_calls(ui->profile) && view_counts_were_made(ui->profile))
        ui->current = ui_view(ui, &counts_view);
}

static bool show_in_tree(struct view *view, enum action action)
{
    const uint32_t function = view_subject(view).function;

    if (action != ACTION_ENTER || function == ID_NONE)
        return false;
    if (ui_push_step(view->ui, (struct step){ .kind = STEP_TRANSFORM,
                                              .transform = { TRANSFORM_FOCUS, function, NULL },
                                              .origin = view }))
        ui_show(view->ui, ui_view(view->ui, &exact_tree_view));
    return true;
}

static void describe_coverage(const struct view *view, char *out, size_t size)
{
    const struct table *table = &view->grid.table;
    const size_t column = (size_t)table_find_column(table, "ran");
    const size_t notes = (size_t)table_find_column(table, "note");
    const char *note = "";
    size_t ran = 0;

    for (size_t i = 0; i < view->grid.shown.count; i++) {
        const size_t row = view->grid.shown.items[i];
        ran += cell_number(table_cell(table, row, column)) != 0;
        note = *note ? note : table_cell(table, row, notes)->text;
    }
    text_format(out, size, "%zu of these %zu functions ran%s%s.", ran, view->grid.shown.count,
                *note ? ", but " : "", note);
}

/* Sums by file and binary lead to their functions. */
static bool show_functions(struct view *view, enum action action)
{
    const struct exact_page *page = view->ops->config;
    const struct cell *name = exact_page_cell(view, page->name_column);
    struct view *functions = ui_view(view->ui, &coverage_view);

    if (action != ACTION_ENTER || !name)
        return false;
    text_copy(functions->grid.filter, sizeof functions->grid.filter, text_file_name(name->text));
    functions->stamp = 0;
    ui_show(view->ui, functions);
    return true;
}

static const struct binding calls_bindings[] = {
    { ACTION_ENTER, { TERM_KEY_ENTER }, "Tree", "Show what this function calls, as a tree" },
    { 0 },
};

static const struct binding thread_bindings[] = {
    { ACTION_NARROW_THREAD, { TERM_KEY_ENTER, 't' }, "Narrow", "Narrow to this thread" },
    { 0 },
};

static const struct binding coverage_bindings[] = {
    { ACTION_SOURCE, { TERM_KEY_ENTER, 'a' }, "Source", "Show this function's source" },
    { 0 },
};

static const struct binding sums_bindings[] = {
    { ACTION_ENTER, { TERM_KEY_ENTER }, "Functions", "List this row's functions" },
    { 0 },
};

#define EXACT_PAGE(page, ...)                                                                      \
    .tab = "Exact", .key = 'X', .title = (page), .features = EXACT_PAGE_FEATURES,                  \
    .config = &(const struct exact_page){ __VA_ARGS__ }, EXACT_PAGE_FUNCTIONS

const struct view_ops exact_view = {
    EXACT_PAGE("Exact", "exact", .name_column = "function", .graph = EXACT_CALLS_SO_FAR),
    .bindings = calls_bindings,
    .enter = enter_calls,
    .act = show_in_tree,
};

const struct view_ops call_sites_view = {
    EXACT_PAGE("Sites", "exact-sites", .name_column = "function", .graph = EXACT_CALLS_SO_FAR),
};

const struct view_ops counts_view = {
    EXACT_PAGE("Counts", "counts", .name_column = "function", .graph = EXACT_COUNTS_A_SECOND),
    .extra_graph_rows = 1,
};

const struct view_ops thread_counts_view = {
    EXACT_PAGE("By thread", "counts", { { BY_THREAD, BY_FUNCTION }, 2 }, "function",
               .graph = EXACT_COUNTS_A_SECOND),
    .extra_graph_rows = 1,
    .bindings = thread_bindings,
};

const struct view_ops coverage_view = {
    EXACT_PAGE("Coverage", "coverage", .name_column = "function", .graph = EXACT_CALLS_SO_FAR),
    .bindings = coverage_bindings,
    .describe = describe_coverage,
};

const struct view_ops file_coverage_view = {
    EXACT_PAGE("Files", "coverage-files", .name_column = "file", .graph = EXACT_CALLS_SO_FAR),
    .bindings = sums_bindings,
    .act = show_functions,
};

const struct view_ops binary_coverage_view = {
    EXACT_PAGE("Binaries", "coverage-binaries", .name_column = "binary",
               .graph = EXACT_CALLS_SO_FAR),
    .bindings = sums_bindings,
    .act = show_functions,
};

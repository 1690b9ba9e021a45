/* The pages that show one of `report`'s tables as it is, with a graph of the current row. */
#include "analyzer/model/views.h"
#include "analyzer/ui/screen.h"
#include "base/quantity.h"
#include "base/text.h"

enum {
    LISTED_SAMPLES_MAX = 50000
};

struct report_page {
    const char *view;
    const char *name_column; /* or NULL */
    const char *nothing;     /* what an empty table says before the remedy */
};

static bool refresh(struct view *view)
{
    const struct report_page *page = view->ops->config;
    const struct table_view *source = table_view_find(page->view);
    const struct filter filter = scope_filter(&view->ui->scope, BY_COUNT);
    const struct view_request request = { .profile = view->ui->profile, .filter = &filter };

    view->grid.style.name_column = page->name_column;
    source->fill(grid_begin(&view->grid), &request);
    if (table_rows(&view->grid.table) == 0)
        view_explain_no_rows(view, page->nothing, source->remedy);
    return grid_end(&view->grid);
}

static bool refresh_samples(struct view *view)
{
    struct selection *selection = view_open_selection(view);

    if (!selection)
        return false;
    const uint64_t samples = selection_total(selection).samples;
    selection_close(selection);
    if (samples <= LISTED_SAMPLES_MAX)
        return refresh(view);
    grid_begin(&view->grid);
    text_format(view->empty, sizeof view->empty,
                "Select a time with at most %s samples to list them here. x exports any number.",
                quantity_count(LISTED_SAMPLES_MAX).text);
    return true;
}

/* The series that the current row's tag numbers, or NULL. */
static const struct series *current_series(const struct view *view)
{
    uint64_t tag = 0;

    if (!grid_current(&view->grid, &tag) || tag >= profile_series_count(view->ui->profile))
        return NULL;
    return profile_series(view->ui->profile, (size_t)tag);
}

static void add_series(struct series_graph *graph, const struct profile *profile,
                       enum series_kind kind, uint32_t owner, const char *label)
{
    for (size_t i = 0; i < profile_series_count(profile); i++) {
        const struct series *series = profile_series(profile, i);
        if (series->kind == kind && series->owner == owner) {
            graph->labels[graph->count] = label;
            graph->series[graph->count++] = series;
            return;
        }
    }
}

static void draw_process_memory(struct view *view, struct area area)
{
    const struct profile *profile = view->ui->profile;
    const struct series *series = current_series(view);
    struct series_graph graph = { .title = "", .bytes = true };

    if (series && series->kind == SERIES_RSS) {
        graph.title = profile_process(profile, series->owner)->name;
        add_series(&graph, profile, SERIES_RSS, series->owner, "resident");
        add_series(&graph, profile, SERIES_HEAP, series->owner, "heap");
        add_series(&graph, profile, SERIES_STACK, series->owner, "stack");
    }
    graph_draw_series(view->ui, area, &graph);
}

static void draw_system_memory(struct view *view, struct area area)
{
    struct series_graph graph = { .title = "System memory", .bytes = true };

    add_series(&graph, view->ui->profile, SERIES_SYSTEM_USED, ID_NONE, "used");
    graph_draw_series(view->ui, area, &graph);
}

static void draw_current_series(struct view *view, struct area area)
{
    const struct series *series = current_series(view);
    const struct series_graph graph = { .title = series ? series->name : "",
                                        .series = { series },
                                        .count = series != NULL };

    graph_draw_series(view->ui, area, &graph);
}

static void draw_power(struct view *view, struct area area)
{
    struct series_graph graph = { .title = "Power" };

    add_series(&graph, view->ui->profile, SERIES_POWER, ID_NONE, NULL);
    graph_draw_series(view->ui, area, &graph);
}

/* Each library load is a mark on the load graph. */
static void draw_libraries(struct view *view, struct area area)
{
    size_t count = 0;
    const struct code_map *maps = profile_code_maps(view->ui->profile, &count);
    const uint64_t start_ns = axis_whole(view->ui).from_ns;
    const struct term_style muted = { .colour = TERM_MUTED };

    area.height--;
    graph_draw_function(view->ui, area, ID_NONE);
    term_format(area.row + area.height, 0, AXIS_GUTTER, muted, "%*s%s", AXIS_GUTTER - 1, "loads",
                term_glyph(TERM_GLYPH_VERTICAL));
    for (size_t i = 0; i < view->grid.shown.count; i++) {
        const uint64_t tag = grid_tag_at(&view->grid, i);
        const bool loaded = tag < count && maps[tag].from_ns > start_ns;
        const int column = loaded ? axis_column_of(view->ui, maps[tag].from_ns) : -1;
        if (column >= 0 && column < axis_columns())
            term_fill(area.row + area.height, AXIS_GUTTER + column, 1,
                      TERM_STYLE(.colour = TERM_GOOD), term_glyph(TERM_GLYPH_DIAMOND));
    }
}

static void describe_energy(const struct view *view, char *out, size_t size)
{
    (void)view;
    text_copy(out, size, "An estimate: the measured power, shared out by each thread's CPU time.");
}

static struct subject subject_of_energy(const struct view *view)
{
    uint64_t tag = ID_NONE;

    grid_current(&view->grid, &tag);
    const bool is_thread = tag < profile_count(view->ui->profile, BY_THREAD);
    return (struct subject){ is_thread ? (uint32_t)tag : ID_NONE, ID_NONE, ID_NONE };
}

/* For tables whose tags are times. */
static bool point_at_row(struct view *view, enum action action)
{
    uint64_t time_ns = 0;

    if (action != ACTION_ENTER || !grid_current(&view->grid, &time_ns))
        return false;
    axis_point_at(view->ui, time_ns);
    return true;
}

static bool point_at_load(struct view *view, enum action action)
{
    size_t count = 0;
    const struct code_map *maps = profile_code_maps(view->ui->profile, &count);
    uint64_t tag = 0;

    if (action != ACTION_ENTER || !grid_current(&view->grid, &tag) || tag >= count)
        return false;
    axis_point_at(view->ui, maps[tag].from_ns);
    return true;
}

static const struct binding timed_bindings[] = {
    { ACTION_ENTER, { TERM_KEY_ENTER }, "Show on timeline", "Move the time cursor to this row" },
    { 0 },
};

static const struct binding energy_bindings[] = {
    { ACTION_NARROW_THREAD, { TERM_KEY_ENTER, 't' }, "Narrow", "Narrow to this thread" },
    { 0 },
};

#define MEMORY_PAGE .tab = "Memory", .key = '6', .features = FEATURES_OF_TABLE
#define POWER_PAGE .tab = "Power", .key = '7', .features = FEATURES_OF_TABLE
#define EVENTS_PAGE .tab = "Events", .key = '8', .features = FEATURES_OF_TABLE

const struct view_ops memory_view = {
    MEMORY_PAGE,
    .title = "Memory by process",
    .config = &(const struct report_page){ "memory-summary", NULL, "memory figures" },
    .extra_graph_rows = 2,
    .refresh = refresh,
    .draw_graph = draw_process_memory,
};

const struct view_ops system_memory_view = {
    MEMORY_PAGE,
    .title = "System",
    .bindings = timed_bindings,
    .config = &(const struct report_page){ "system-memory", NULL, "memory figures" },
    .extra_graph_rows = 2,
    .refresh = refresh,
    .draw_graph = draw_system_memory,
    .act = point_at_row,
};

const struct view_ops regions_view = {
    MEMORY_PAGE,
    .title = "Regions",
    .bindings = timed_bindings,
    .config = &(const struct report_page){ "regions", NULL, "memory regions" },
    .refresh = refresh,
    .act = point_at_row,
};

const struct view_ops libraries_view = {
    MEMORY_PAGE,
    .title = "Code map",
    .bindings = timed_bindings,
    .config = &(const struct report_page){ "maps", "binary", "mapped binaries" },
    .extra_graph_rows = 1,
    .refresh = refresh,
    .draw_graph = draw_libraries,
    .act = point_at_load,
};

const struct view_ops power_view = {
    POWER_PAGE,
    .title = "Power",
    .config = &(const struct report_page){ "power-summary", NULL, "power readings" },
    .extra_graph_rows = 3,
    .refresh = refresh,
    .draw_graph = draw_current_series,
};

const struct view_ops energy_view = {
    POWER_PAGE,
    .title = "Energy by thread",
    .bindings = energy_bindings,
    .config = &(const struct report_page){ "energy", "thread", "power readings" },
    .extra_graph_rows = 2,
    .refresh = refresh,
    .draw_graph = draw_power,
    .describe = describe_energy,
    .subject = subject_of_energy,
};

const struct view_ops counters_view = {
    POWER_PAGE,
    .title = "Counters",
    .config = &(const struct report_page){ "counter-summary", NULL, "counters" },
    .extra_graph_rows = 2,
    .refresh = refresh,
    .draw_graph = draw_current_series,
};

const struct view_ops priorities_view = {
    EVENTS_PAGE,
    .title = "Priorities",
    .bindings = timed_bindings,
    .config = &(const struct report_page){ "priority", "thread", "priorities" },
    .refresh = refresh,
    .act = point_at_row,
};

const struct view_ops losses_view = {
    EVENTS_PAGE,
    .title = "Losses",
    .bindings = timed_bindings,
    .config = &(const struct report_page){ "losses", NULL, "losses" },
    .refresh = refresh,
    .act = point_at_row,
};

const struct view_ops samples_view = {
    EVENTS_PAGE,
    .title = "Samples",
    .bindings = timed_bindings,
    .config = &(const struct report_page){ "samples", "function", "samples" },
    .refresh = refresh_samples,
    .act = point_at_row,
};

/* Threads, Processes, CPUs, Binaries and Functions: the tables of the drill-down. */
#include <stdlib.h>
#include <string.h>

#include "analyzer/model/views.h"
#include "analyzer/ui/dialog.h"
#include "analyzer/ui/load_kinds.h"
#include "analyzer/ui/names.h"
#include "base/hash_map.h"
#include "base/text.h"

/* A row's tag is its id, with this added for idle time. */
#define TAG_IDLE (UINT64_C(1) << 32)

enum {
    SIDE_BY_SIDE_COLUMNS = 130,
    PARENT_WIDTH = 46,
};

struct load_state {
    struct groups groups;
    struct hash_map group_of_tag; /* the index plus one */
    struct amount total;
    uint64_t heaviest; /* of the rows that are not idle */
    struct id_set checked;
    struct legend legend;
};

static const struct load_kind *kind_of(const struct view *view)
{
    return view->ops->config;
}

static enum key table_key(const struct view *view)
{
    return kind_of(view)->key;
}

static uint64_t tag_of(const struct group *group, enum key key)
{
    return group->ids[key] + (group->idle ? TAG_IDLE : 0);
}

static const struct group *group_of(const struct view *view, uint64_t tag)
{
    const struct load_state *state = view->state;
    const uint32_t number = hash_map_get(&state->group_of_tag, tag, 0);

    return number > 0 ? &state->groups.rows.items[number - 1] : NULL;
}

/* The id under the cursor, or ID_NONE. */
static uint32_t current_id(const struct view *view)
{
    uint64_t tag = 0;

    return grid_current(&view->grid, &tag) ? (uint32_t)tag : ID_NONE;
}

static struct row_look look(const void *context, uint64_t tag)
{
    const struct view *view = context;
    const struct load_state *state = view->state;
    const struct group *group = group_of(view, tag);
    const uint32_t id = (uint32_t)tag;
    struct row_look row = { .checked = group && id != ID_NONE && id_set_has(&state->checked, id) };

    if (!group || group->idle) {
        row.style.colour = TERM_MUTED;
        return row;
    }
    row.colour = legend_colour(&state->legend, id);
    row.bar = (double)group->self.weight / (double)MAX_OF(state->heaviest, 1);
    return row;
}

/* The checked rows have the colours, or else the heaviest. */
static void choose_colours(struct view *view)
{
    struct load_state *state = view->state;
    uint32_t ids[TERM_SERIES_COUNT];
    size_t count = 0;

    for (size_t i = 0; i < state->groups.rows.count && count < COUNT_OF(ids); i++) {
        const struct group *group = &state->groups.rows.items[i];
        const uint32_t id = group->ids[table_key(view)];
        if (!group->idle && id != ID_NONE && group->self.weight > 0 &&
            (state->checked.count == 0 || id_set_has(&state->checked, id)))
            ids[count++] = id;
    }
    legend_update(&state->legend, ids, count);
}

static bool is_below(const struct view *view, const struct group *group)
{
    const struct load_state *state = view->state;
    const struct threshold threshold = view->ui->threshold;

    return !group->idle && (amount_percent(group->self, state->total) < threshold.percent ||
                            group->self.samples < threshold.samples);
}

static void add_columns(struct view *view, bool has_totals)
{
    const struct load_kind *kind = kind_of(view);
    const enum measure measure = view->ui->scope.base.measure;
    const struct column load = { "percent", measure == MEASURE_CPU ? "Load" : "Share",
                                 COLUMN_PERCENT, false };
    const struct column total = { "total_percent", "Total", COLUMN_PERCENT, false };
    const struct column samples = { "samples", count_title(measure), COLUMN_NUMBER, false };
    const struct column weight = weight_column(measure);
    struct table *table = &view->grid.table;

    table_add_columns(table, &load, 1);
    table_add_columns(table, &total, has_totals);
    table_add_columns(table, &kind->name, 1);
    table_add_columns(table, &samples, 1);
    table_add_columns(table, &weight, 1);
    if (kind->columns)
        table_add_columns(table, kind->columns, kind->column_count);
}

static void add_row(struct view *view, const struct group *group, bool has_totals)
{
    const struct load_kind *kind = kind_of(view);
    const struct load_state *state = view->state;
    const uint32_t id = group->ids[kind->key];
    struct table *table = &view->grid.table;

    table_add_row(table, tag_of(group, kind->key));
    table_put_real(table, amount_percent(group->self, state->total));
    if (has_totals)
        table_put_real(table, amount_percent(group->total, state->total));
    if (id == ID_NONE)
        table_put_text(table, group->idle ? IDLE_NAME : UNKNOWN_NAME);
    else if (kind->key == BY_CPU)
        table_put_format(table, "CPU %u", id);
    else
        table_put_text(table, name_of(view->ui->profile, kind->key, id));
    table_put_unsigned(table, group->self.samples);
    view_put_weight(table, view->ui->scope.base.measure, group->self.weight);
    if (kind->put && id != ID_NONE && !group->idle)
        kind->put(table, view->ui, id);
}

static void add_rest(struct view *view, size_t rows, struct amount amount, bool has_totals)
{
    const struct load_state *state = view->state;
    const struct threshold threshold = view->ui->threshold;
    struct table *table = &view->grid.table;

    table_add_row(table, GRID_TAG_REST);
    table_put_real(table, amount_percent(amount, state->total));
    if (has_totals)
        table_put_empty(table);
    if (threshold.samples > 0)
        table_put_format(table, "(%zu below %s samples)", rows,
                         quantity_count(threshold.samples).text);
    else
        table_put_format(table, "(%zu below %g%%)", rows, threshold.percent);
    table_put_unsigned(table, amount.samples);
    view_put_weight(table, view->ui->scope.base.measure, amount.weight);
}

static bool fill(struct view *view, bool has_totals)
{
    struct load_state *state = view->state;
    struct amount rest = { 0 };
    size_t rest_rows = 0;

    add_columns(view, has_totals);
    state->heaviest = 0;
    for (size_t i = 0; i < state->groups.rows.count; i++) {
        const struct group *group = &state->groups.rows.items[i];
        if (!hash_map_put(&state->group_of_tag, tag_of(group, table_key(view)), 0, (uint32_t)i + 1))
            return false;
        if (!group->idle)
            state->heaviest = MAX_OF(state->heaviest, group->self.weight);
        if (is_below(view, group)) {
            amount_add(&rest, group->self);
            rest_rows++;
        } else {
            add_row(view, group, has_totals);
        }
    }
    if (rest_rows > 0)
        add_rest(view, rest_rows, rest, has_totals);
    return true;
}

static bool refresh(struct view *view)
{
    struct load_state *state = view->state;
    const enum key key = table_key(view);
    const struct grouping grouping = { .keys = { key }, .count = 1 };
    struct selection *selection = view_open_selection(view);

    if (!selection)
        return false;
    view->grid.style = (struct grid_style){ .shortens_names = key == BY_FUNCTION,
                                            .check_boxes = true,
                                            .swatches = true,
                                            .bars = true,
                                            .look = look,
                                            .context = view };
    if (!*view->grid.sort_column) {
        text_copy(view->grid.sort_column, sizeof view->grid.sort_column, "percent");
        view->grid.falling = true;
    }
    grid_begin(&view->grid);
    groups_deinit(&state->groups);
    hash_map_clear(&state->group_of_tag);
    state->total = selection_total(selection);
    view_explain_no_samples(view, selection, false);

    const bool has_totals =
        selection_has_stacks(selection) && (key == BY_FUNCTION || key == BY_BINARY);
    const bool made = groups_init(&state->groups, selection, &grouping) && fill(view, has_totals);
    selection_close(selection);
    choose_colours(view);
    if (!grid_end(&view->grid) || !made)
        return false;
    /* Idle time is often the first row, and never the one that the user came for. */
    if (!view->grid.moved && view->grid.shown.count > 1 && (grid_tag_at(&view->grid, 0) & TAG_IDLE))
        view->grid.cursor = 1;
    return true;
}

static void deinit(struct view *view)
{
    struct load_state *state = view->state;

    groups_deinit(&state->groups);
    hash_map_deinit(&state->group_of_tag);
    id_set_deinit(&state->checked);
}

static struct view *table_of(const struct ui *ui, enum key key)
{
    struct view *view = ui->views.items;

    while (view_table_key(view) != key)
        view++;
    return view;
}

/* The table that this one was drilled down from, or NULL. */
static struct view *parent_of(const struct view *view)
{
    const struct scope *scope = &view->ui->scope;

    for (size_t i = scope_find_rows(scope, table_key(view)); i > 0; i--) {
        if (scope->steps[i - 1].kind == STEP_ROWS)
            return scope->steps[i - 1].origin;
    }
    return NULL;
}

static void draw(struct view *view, struct area area)
{
    struct view *parent = parent_of(view);

    if (parent && area.width >= SIDE_BY_SIDE_COLUMNS) {
        view_update(parent);
        /* The colours in the graph are those of this table alone. */
        const struct grid_style style = parent->grid.style;
        parent->grid.style.swatches = false;
        parent->grid.style.bars = false;
        grid_draw(&parent->grid, (struct area){ area.row, 0, area.height, PARENT_WIDTH }, "",
                  false);
        parent->grid.style = style;
        for (int i = 0; i < area.height; i++)
            term_fill(area.row + i, PARENT_WIDTH - 1, 1, TERM_STYLE(.colour = TERM_MUTED),
                      term_glyph(TERM_GLYPH_VERTICAL));
        area.column += PARENT_WIDTH;
        area.width -= PARENT_WIDTH;
    }
    ui_draw_grid(view, area);
}

static void draw_graph(struct view *view, struct area area)
{
    const struct load_state *state = view->state;

    graph_draw_rows(view->ui, area, table_key(view), &state->legend, current_id(view));
}

static struct subject subject(const struct view *view)
{
    const uint32_t id = current_id(view);
    const enum key key = table_key(view);

    if (key == BY_FUNCTION)
        return subject_of_function(view->ui->profile, id == ID_IDLE ? ID_NONE : id);
    return (struct subject){ key == BY_THREAD ? id : ID_NONE, key == BY_BINARY ? id : ID_NONE,
                             ID_NONE };
}

/* The checked rows, or else the one under the cursor. Empty when there is none. */
static struct id_set chosen_rows(const struct view *view)
{
    const struct load_state *state = view->state;
    struct id_set rows = { 0 };

    for (size_t i = 0; i < state->groups.rows.count; i++) {
        const uint32_t id = state->groups.rows.items[i].ids[table_key(view)];
        if (id != ID_NONE && id_set_has(&state->checked, id))
            id_set_put(&rows, id, true);
    }
    if (rows.count == 0 && current_id(view) != ID_NONE)
        id_set_put(&rows, current_id(view), true);
    return rows;
}

/* The most telling table that the path has not been through, or NULL. */
static struct view *next_table(const struct view *view)
{
    static const enum key from_code[] = { BY_FUNCTION, BY_THREAD, BY_BINARY };
    static const enum key from_place[] = { BY_THREAD, BY_FUNCTION, BY_BINARY };
    const struct scope *scope = &view->ui->scope;
    const enum key key = table_key(view);
    const enum key *order = key == BY_PROCESS || key == BY_CPU ? from_place : from_code;

    for (size_t i = 0; i < COUNT_OF(from_code); i++) {
        if (order[i] != key && scope_find_rows(scope, order[i]) >= scope_find_rows(scope, key))
            return table_of(view->ui, order[i]);
    }
    return NULL;
}

static void drill_down(struct view *view)
{
    const struct load_state *state = view->state;
    struct ui *ui = view->ui;
    struct view *next = next_table(view);
    uint64_t tag = 0;
    const struct group *group = grid_current(&view->grid, &tag) ? group_of(view, tag) : NULL;

    /* A function that only calls others has no samples of its own to break down. */
    if (table_key(view) == BY_FUNCTION && state->checked.count == 0 && group &&
        group->self.weight == 0) {
        ui_show(ui, ui_view(ui, &calls_view));
        return;
    }

    struct id_set rows = chosen_rows(view);
    if (rows.count == 0 || !ui_narrow(ui, table_key(view), rows))
        return;
    if (!next) {
        const struct step *step = &ui->scope.steps[scope_find_rows(&ui->scope, BY_FUNCTION)];
        for (uint32_t id = 0; id < profile_count(ui->profile, BY_FUNCTION); id++) {
            if (id_set_has(&step->rows, id))
                ui->function = id;
        }
        next = ui_view(ui, &source_view);
    }
    for (size_t i = 0; i < ui->views.count; i++) {
        const enum key key = view_table_key(&ui->views.items[i]);
        if (key != BY_COUNT && scope_find_rows(&ui->scope, key) == ui->scope.count)
            view_clear(&ui->views.items[i]);
    }
    ui_show(ui, next);
}

static void checks_changed(struct view *view)
{
    struct load_state *state = view->state;

    state->legend = (struct legend){ 0 };
    choose_colours(view);
}

static void check(struct view *view)
{
    struct load_state *state = view->state;
    const uint32_t id = current_id(view);

    if (id == ID_NONE)
        return;
    id_set_put(&state->checked, id, !id_set_has(&state->checked, id));
    checks_changed(view);
}

static void check_all(struct view *view)
{
    struct load_state *state = view->state;
    const bool any = state->checked.count > 0;

    id_set_deinit(&state->checked);
    state->checked = (struct id_set){ 0 };
    for (size_t i = 0; !any && i < view->grid.shown.count; i++) {
        const uint32_t id = (uint32_t)grid_tag_at(&view->grid, i);
        if (id != ID_NONE)
            id_set_put(&state->checked, id, true);
    }
    checks_changed(view);
}

static int accept_threshold(struct ui *ui, const char *typed, const void *context,
                            struct error *err)
{
    struct threshold threshold = { 0 };
    char copy[64];
    char *end = NULL;

    (void)context;
    text_copy(copy, sizeof copy, typed);
    const char *text = text_trim(copy);
    if (*text && !quantity_parse_count(text, &threshold.samples)) {
        threshold.percent = strtod(text, &end);
        end = text_trim(end);
        if (end == text || (*end && strcmp(end, "%") != 0) ||
            !(threshold.percent >= 0 && threshold.percent <= 100))
            return error_set(err, "Type a load such as 0.5%%, or a number of samples such as 20.");
    }
    ui->threshold = threshold;
    ui_invalidate(ui);
    return 0;
}

static void ask_for_threshold(struct ui *ui)
{
    struct prompt prompt = {
        .label = "Fold rows below",
        .hint = "A load such as 0.5%, or a number of samples such as 20. Nothing shows every row.",
        .accept = accept_threshold,
    };

    dialog_prompt(ui, &prompt);
}

static bool act(struct view *view, enum action action)
{
    switch (action) {
    case ACTION_ENTER:
        drill_down(view);
        return true;
    case ACTION_CHECK:
        check(view);
        return true;
    case ACTION_CHECK_ALL:
        check_all(view);
        return true;
    case ACTION_THRESHOLD:
        ask_for_threshold(view->ui);
        return true;
    default:
        return false;
    }
}

static const struct binding function_bindings[] = {
    { ACTION_SOURCE, { 'a' }, "Source", "Show this function's source and disassembly" },
    { ACTION_ENTER,
      { TERM_KEY_ENTER },
      "Drill down",
      "Drill down into the checked rows, or this one; then 1, 2 or 3 picks the next table" },
    { ACTION_CHECK, { ' ' }, "Check", "Check or uncheck this row" },
    { ACTION_CHECK_ALL, { '*' }, NULL, "Check all rows, or none" },
    { ACTION_THRESHOLD, { '%' }, NULL, "Fold the rows below a load or a number of samples" },
    { 0 },
};

#define LOAD_VIEW(tab_name, tab_key, page, kind, keys)                                             \
    {                                                                                              \
        .tab = (tab_name), .title = (page), .key = (tab_key),                                      \
        .features = FEATURES_OF_TABLE | FEATURE_SAMPLES, .bindings = (keys), .config = &(kind),    \
        .state_size = sizeof(struct load_state), .refresh = refresh, .deinit = deinit,             \
        .draw = draw, .draw_graph = draw_graph, .act = act, .subject = subject,                    \
        .table_key = table_key,                                                                    \
    }

/* Only a function has source, so the other tables start at the second binding. */
const struct view_ops threads_view =
    LOAD_VIEW("Threads", '1', "Threads", load_by_threads, function_bindings + 1);
const struct view_ops processes_view =
    LOAD_VIEW("Threads", '1', "Processes", load_by_processes, function_bindings + 1);
const struct view_ops cpus_view =
    LOAD_VIEW("Threads", '1', "CPUs", load_by_cpus, function_bindings + 1);
const struct view_ops binaries_view =
    LOAD_VIEW("Binaries", '2', "Binaries", load_by_binaries, function_bindings + 1);
const struct view_ops functions_view =
    LOAD_VIEW("Functions", '3', "Functions", load_by_functions, function_bindings);

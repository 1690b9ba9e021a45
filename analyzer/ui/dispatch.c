/* Turns keys and clicks into actions, and carries out those that views share. */
#include <string.h>

#include "analyzer/ui/dialog.h"
#include "base/text.h"

enum {
    WHEEL_ROWS = 3,
    CHECK_BOX_END = 4,
};

static void show_tab(struct ui *ui, uint32_t key)
{
    for (size_t i = 0; i < ui->views.count; i++) {
        if (ui->views.items[i].ops->key == key) {
            ui_show(ui, &ui->views.items[i]);
            return;
        }
    }
}

static void show_neighbouring_tab(struct ui *ui, bool forwards)
{
    const struct view *from = ui->current->opener ? ui->current->opener : ui->current;
    const size_t count = ui->views.count;
    size_t at = (size_t)(from - ui->views.items);

    while (!ui->views.items[at].ops->key || ui->views.items[at].ops->key == from->ops->key)
        at = (at + (forwards ? 1 : count - 1)) % count;
    show_tab(ui, ui->views.items[at].ops->key);
}

static void show_next_page(struct ui *ui)
{
    size_t at = (size_t)(ui->current - ui->views.items);

    do
        at = (at + 1) % ui->views.count;
    while (strcmp(ui->views.items[at].ops->tab, ui->current->ops->tab) != 0);
    ui_show(ui, &ui->views.items[at]);
}

static void undo_step(struct ui *ui)
{
    const struct step *step = &ui->scope.steps[ui->scope.count - 1];
    struct view *origin = step->origin;

    if (step->kind == STEP_TRANSFORM)
        ui_say(ui, "Undone: %s", step_label(step, ui->profile).text);
    if (step->kind == STEP_TIME)
        ui->axis.cursor_shown = false;
    scope_remove(&ui->scope, ui->scope.count - 1);
    if (origin)
        ui->current = origin;
}

static void go_back(struct ui *ui)
{
    struct view *view = ui->current;
    const bool has_timeline = view->ops->features & FEATURE_TIMELINE;

    if (*view->grid.filter) {
        view->grid.filter[0] = '\0';
        grid_arrange(&view->grid);
    } else if (*ui->search) {
        ui->search[0] = '\0';
    } else if (view->opener) {
        ui_close_view(ui);
    } else if (has_timeline && ui->scope.count > 0) {
        undo_step(ui);
    } else if (has_timeline) {
        ui->axis = (struct axis){ 0 };
    }
}

static void reset(struct ui *ui)
{
    scope_reset(&ui->scope, NULL);
    ui->axis = (struct axis){ 0 };
    ui->threshold = (struct threshold){ 0 };
    ui->search[0] = '\0';
    for (size_t i = 0; i < ui->views.count; i++) {
        if (ui->views.items[i].ops->key)
            view_clear(&ui->views.items[i]);
    }
}

static void search(struct ui *ui)
{
    struct prompt prompt = { .label = "Search" };

    if (!dialog_prompt(ui, &prompt))
        return;
    text_copy(ui->search, sizeof ui->search, text_trim(prompt.editor.text));
    if (*ui->search)
        ui_act(ui, ACTION_FIRST_MATCH);
}

static void find_match(struct ui *ui, enum action action)
{
    if (!*ui->search)
        ui_say(ui, "Press / to search.");
    else if (!grid_find(&ui->current->grid, ui->search, action))
        ui_warn(ui, "Nothing here matches \"%s\".", ui->search);
}

static void set_row_filter(struct ui *ui, const char *text)
{
    struct grid *grid = &ui->current->grid;

    text_copy(grid->filter, sizeof grid->filter, text);
    grid_arrange(grid);
}

static void filter_rows(struct ui *ui)
{
    struct prompt prompt = { .label = "Show rows with", .changed = set_row_filter };

    line_editor_set(&prompt.editor, ui->current->grid.filter);
    if (!dialog_prompt(ui, &prompt))
        set_row_filter(ui, "");
}

static size_t sort_column_of(const struct grid *grid)
{
    const int column = table_find_column(&grid->table, grid->sort_column);

    return (size_t)MAX_OF(column, 0);
}

static void choose_sort(struct ui *ui)
{
    struct grid *grid = &ui->current->grid;
    struct menu_item items[GRID_MAX_COLUMNS] = { 0 };
    const size_t count = grid_column_count(grid);

    for (size_t i = 0; i < count; i++)
        items[i].label = grid->table.columns.items[i].title;
    const int chosen = dialog_menu(ui, "Sort by", items, count, sort_column_of(grid));
    if (chosen >= 0)
        grid_sort_by(grid, (size_t)chosen);
}

static void show_details(struct ui *ui)
{
    const struct grid *grid = &ui->current->grid;
    char text[16384] = "";

    if (grid->cursor >= grid->shown.count)
        return;
    for (size_t i = 0; i < grid->table.columns.count; i++) {
        struct cell_text room;
        const char *value = table_display(&grid->table, grid->shown.items[grid->cursor], i, &room);
        const struct column *column = &grid->table.columns.items[i];
        /* Each part of a note, such as a frame of a stack, gets a line. */
        for (const char *title = column->title; *value; title = "") {
            const char *end = column->type == COLUMN_NOTE ? strstr(value, "; ") : NULL;
            const size_t length = end ? (size_t)(end - value) : strlen(value);
            text_append(text, sizeof text, "%-14s %.*s\n", title, (int)length, value);
            value += end ? length + 2 : length;
        }
    }
    dialog_text(ui, "This row", text);
}

static bool act_on_rows(struct ui *ui, enum action action)
{
    struct grid *grid = &ui->current->grid;

    switch (action) {
    case ACTION_SEARCH:
        search(ui);
        return true;
    case ACTION_FIRST_MATCH:
    case ACTION_NEXT_MATCH:
    case ACTION_PREVIOUS_MATCH:
        find_match(ui, action);
        return true;
    case ACTION_FILTER_ROWS:
        filter_rows(ui);
        return true;
    case ACTION_SORT:
        choose_sort(ui);
        return true;
    case ACTION_REVERSE:
        grid_sort_by(grid, sort_column_of(grid));
        return true;
    case ACTION_DETAILS:
        show_details(ui);
        return true;
    default:
        return grid_move(grid, action);
    }
}

static void open_list(struct ui *ui)
{
    ui->choosing_baseline = false;
    if (ui->live)
        ui_warn(ui, "A stream is still arriving here. Open other recordings in a second piview.");
    else
        ui_show(ui, ui_view(ui, &recordings_view));
}

static void act_on_screen(struct ui *ui, enum action action)
{
    switch (action) {
    case ACTION_BACK:
        go_back(ui);
        break;
    case ACTION_RESET:
        reset(ui);
        break;
    case ACTION_NEXT_TAB:
    case ACTION_PREVIOUS_TAB:
        show_neighbouring_tab(ui, action == ACTION_NEXT_TAB);
        break;
    case ACTION_NEXT_PAGE:
        show_next_page(ui);
        break;
    case ACTION_PER_CPU:
        ui->graph.per_cpu = !ui->graph.per_cpu;
        break;
    case ACTION_GRAPH_SIZE:
        ui->graph.size = (ui->graph.size + 1) % GRAPH_SIZE_COUNT;
        break;
    case ACTION_OPEN:
        open_list(ui);
        break;
    case ACTION_ADD_FILES:
        files_menu_run(ui);
        break;
    case ACTION_EXPORT:
        export_menu_run(ui);
        break;
    case ACTION_HELP:
        ui_show(ui, ui_view(ui, &help_view));
        break;
    case ACTION_CLOSE:
        ui_close_view(ui);
        break;
    case ACTION_QUIT:
        ui->quit = true;
        break;
    default:
        break;
    }
}

void ui_act(struct ui *ui, enum action action)
{
    struct view *view = ui->current;

    view_update(view);
    if (view->ops->act && view->ops->act(view, action))
        return;
    if (!act_on_rows(ui, action) && !axis_act(ui, action) && !mining_act(ui, action))
        act_on_screen(ui, action);
}

static void click_header(struct view *view, int column)
{
    struct grid *grid = &view->grid;

    for (size_t i = 0; i < grid_column_count(grid); i++) {
        if (column >= grid->starts[i] && column < grid->starts[i] + grid->widths[i])
            grid_sort_by(grid, i);
    }
}

/* A click chooses a row, and a second one goes into it. */
static void click_grid(struct view *view, const struct term_event *event)
{
    struct grid *grid = &view->grid;

    if (event->row == grid->body.row - 1 && (view->ops->features & FEATURE_SORTING))
        click_header(view, event->column);
    if (!area_holds(grid->body, event->row, event->column))
        return;

    const size_t position = grid->top + (size_t)(event->row - grid->body.row);
    const bool again = position == grid->cursor && grid->moved;
    if (position >= grid->shown.count)
        return;
    grid_go_to(grid, position);
    if (grid->style.check_boxes && event->column - grid->body.column < CHECK_BOX_END)
        ui_act(view->ui, ACTION_CHECK);
    else if (again)
        ui_act(view->ui, ACTION_ENTER);
}

static void handle_mouse(struct ui *ui, const struct term_event *event)
{
    struct view *view = ui->current;

    if (axis_mouse(ui, event))
        return;
    if (event->mouse != TERM_MOUSE_PRESS) {
        for (int i = 0; i < WHEEL_ROWS; i++)
            ui_act(ui, event->mouse == TERM_MOUSE_WHEEL_UP ? ACTION_UP : ACTION_DOWN);
        return;
    }
    for (size_t i = 0; i < ui->target_count; i++) {
        const struct target target = ui->targets[i];
        if (!area_holds(target.area, event->row, event->column))
            continue;
        if (target.view)
            ui_show(ui, target.view);
        else
            ui_act(ui, target.action);
        return;
    }
    view_update(view);
    if (*view->empty)
        return;
    if (view->ops->mouse)
        view->ops->mouse(view, event);
    else
        click_grid(view, event);
}

void ui_handle(struct ui *ui, const struct term_event *event)
{
    const struct view_ops *ops = ui->current->ops;

    if (event->kind == TERM_KEY || (event->kind == TERM_MOUSE && event->mouse == TERM_MOUSE_PRESS))
        ui->message[0] = '\0';
    if (event->kind == TERM_MOUSE)
        handle_mouse(ui, event);
    if (event->kind != TERM_KEY)
        return;

    const enum action action = action_for_key(ops->bindings, ops->features, event->key);
    if (action != ACTION_NONE)
        ui_act(ui, action);
    else if (ops->features & FEATURE_PROFILE)
        show_tab(ui, event->key);
}

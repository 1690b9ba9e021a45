/* Buttons and marks, with the labels that the user gives them. A row's tag is the event's index. */
#include <inttypes.h>

#include "analyzer/ui/dialog.h"
#include "base/text.h"

static const char *kind_text(const struct event *event)
{
    static const char *const actions[] = {
        [BUTTON_KEY_DOWN] = "press",
        [BUTTON_KEY_UP] = "release",
        [BUTTON_TOUCH_DOWN] = "touch",
        [BUTTON_TOUCH_UP] = "lift",
    };

    if (event->kind == EVENT_MARK)
        return "mark";
    return event->action < COUNT_OF(actions) ? actions[event->action] : "button";
}

static void add_row(struct table *table, const struct event *event, size_t index)
{
    const bool has_place =
        event->kind == EVENT_BUTTON && event->x != VALUE_UNKNOWN && event->y != VALUE_UNKNOWN;

    table_add_row(table, index);
    table_put_seconds(table, event->time_ns);
    table_put_text(table, kind_text(event));
    table_put_text(table, event->label);
    table_put_text(table, event->comment);
    table_put_text(table, event_has_label(event) ? event->name : "");
    if (has_place)
        table_put_format(table, "%" PRId64 ", %" PRId64, event->x, event->y);
    else
        table_put_empty(table);
    table_put_text(table, event->source);
    if (event->kind == EVENT_BUTTON && event->code != 0)
        table_put_unsigned(table, event->code);
    else
        table_put_empty(table);
    if (event->pid != 0)
        table_put_unsigned(table, event->pid);
}

static struct row_look look(const void *context, uint64_t tag)
{
    const struct ui *ui = context;
    size_t count = 0;
    const struct event *events = profile_events(ui->profile, &count);

    if (tag >= count || event_is_release(&events[tag]))
        return (struct row_look){ .style = { .colour = TERM_MUTED } };
    return (struct row_look){ .colour = events[tag].kind == EVENT_MARK ? TERM_GOOD : TERM_WARNING };
}

static bool refresh(struct view *view)
{
    static const struct column columns[] = {
        { "time_s", "Time", COLUMN_SECONDS, false },
        { "kind", "Kind", COLUMN_TEXT, false },
        { "label", "Label", COLUMN_TEXT, false },
        { "comment", "Comment", COLUMN_TEXT, false },
        { "name", "Recorded as", COLUMN_TEXT, false },
        { "position", "At", COLUMN_TEXT, true },
        { "source", "Source", COLUMN_TEXT, true },
        { "code", "Code", COLUMN_ID, true },
        { "pid", "PID", COLUMN_ID, true },
    };
    const struct filter filter = scope_filter(&view->ui->scope, BY_COUNT);
    struct table *table = grid_begin(&view->grid);
    size_t count = 0;
    const struct event *events = profile_events(view->ui->profile, &count);

    view->grid.style = (struct grid_style){
        .name_column = "label", .swatches = true, .look = look, .context = view->ui
    };
    table_add_columns(table, columns, COUNT_OF(columns));
    for (size_t i = 0; i < count; i++) {
        if (events[i].time_ns >= filter.from_ns &&
            (!filter.to_ns || events[i].time_ns < filter.to_ns))
            add_row(table, &events[i], i);
    }
    if (table_rows(table) == 0)
        view_explain_no_rows(
            view, "buttons or marks",
            count > 0 ? NULL
                      : "record with piprof --buttons or --log FILE, or use piprof mark TEXT");
    return grid_end(&view->grid);
}

/* NULL when there is none. */
static const struct event *current_event(const struct view *view, size_t *index)
{
    size_t count = 0;
    const struct event *events = profile_events(view->ui->profile, &count);
    uint64_t tag = 0;

    if (!grid_current(&view->grid, &tag) || tag >= count)
        return NULL;
    *index = (size_t)tag;
    return &events[tag];
}

static void select_what_followed(struct view *view, const struct event *event)
{
    struct ui *ui = view->ui;
    const struct time_range range = axis_after_event(ui, event->time_ns);

    grid_go_to(&view->grid, view->grid.cursor);
    if (!ui_push_step(ui, (struct step){ .kind = STEP_TIME,
                                         .from_ns = range.from_ns,
                                         .to_ns = range.to_ns,
                                         .origin = view }))
        return;
    axis_point_at(ui, range.from_ns);
    ui_say(ui, "Selected from: %s", event->label);
    ui_show(ui, ui_view(ui, &functions_view));
    view_clear(ui->current);
}

static void edit(struct view *view, const struct event *event, size_t index)
{
    struct prompt label = { .label = "Label", .hint = "Nothing brings back the recorded name." };
    struct prompt comment = { .label = "Comment" };
    struct ui *ui = view->ui;
    struct error err;

    if (ui->live) {
        ui_warn(ui, "Labels can be edited once the stream has ended.");
        return;
    }
    line_editor_set(&label.editor, event_has_label(event) ? event->label : "");
    line_editor_set(&comment.editor, event->comment);
    if (!dialog_prompt(ui, &label) || !dialog_prompt(ui, &comment))
        return;
    if (profile_label_event(ui->profile, index, text_trim(label.editor.text),
                            text_trim(comment.editor.text), &err) < 0)
        ui_warn(ui, "%s", err.message);
    else
        ui_say(ui, "Saved beside the recording.");
    ui_invalidate(ui);
}

static bool act(struct view *view, enum action action)
{
    const bool moved = grid_move(&view->grid, action);
    size_t index = 0;
    const struct event *event = current_event(view, &index);

    if (!event)
        return moved;
    if (moved)
        axis_point_at(view->ui, event->time_ns);
    else if (action == ACTION_ENTER)
        select_what_followed(view, event);
    else if (action == ACTION_EDIT)
        edit(view, event, index);
    else
        return false;
    return true;
}

static const struct binding bindings[] = {
    { ACTION_ENTER,
      { TERM_KEY_ENTER },
      "What ran next",
      "Select from this event to the next, and show the functions that ran" },
    { ACTION_EDIT, { 'e' }, "Label", "Edit this event's label and comment" },
    { 0 },
};

const struct view_ops events_view = {
    .tab = "Events",
    .title = "Buttons and marks",
    .key = '8',
    .features = FEATURES_OF_TABLE,
    .bindings = bindings,
    .refresh = refresh,
    .act = act,
};

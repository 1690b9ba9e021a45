#include "analyzer/ui/axis.h"

#include <math.h>
#include <string.h>

#include "analyzer/ui/dialog.h"
#include "base/clock.h"
#include "base/quantity.h"
#include "base/text.h"

enum {
    FAR_COLUMNS = 8,
    LEAST_COLUMN_NS = 10000,
    COLUMNS_A_SAMPLE = 8, /* at the closest zoom */
};

struct time_range axis_whole(const struct ui *ui)
{
    const struct profile_totals *totals = profile_totals(ui->profile);
    const uint64_t from_ns = MIN_OF(totals->from_ns, UINT64_MAX - 1);

    return (struct time_range){ from_ns, MAX_OF(totals->to_ns, from_ns + 1) };
}

static struct time_range within(struct time_range range, struct time_range whole)
{
    range.from_ns = MIN_OF(MAX_OF(range.from_ns, whole.from_ns), whole.to_ns - 1);
    range.to_ns = MAX_OF(MIN_OF(range.to_ns, whole.to_ns), range.from_ns + 1);
    return range;
}

struct time_range axis_visible(const struct ui *ui)
{
    return ui->axis.zoomed ? within(ui->axis.zoom, axis_whole(ui)) : axis_whole(ui);
}

struct time_range axis_selected(const struct ui *ui)
{
    const struct step *step = scope_time(&ui->scope);

    if (!step)
        return axis_whole(ui);
    return within((struct time_range){ step->from_ns, step->to_ns }, axis_whole(ui));
}

int axis_columns(void)
{
    return MAX_OF(term_columns() - AXIS_GUTTER - 1, 1);
}

static uint64_t length_of(struct time_range range)
{
    return range.to_ns - range.from_ns;
}

static uint64_t column_ns(const struct ui *ui)
{
    return MAX_OF(length_of(axis_visible(ui)) / (uint64_t)axis_columns(), 1);
}

int axis_column_of(const struct ui *ui, uint64_t time_ns)
{
    const struct time_range visible = axis_visible(ui);

    if (time_ns < visible.from_ns)
        return -1;
    if (time_ns > visible.to_ns)
        return axis_columns();
    const double column =
        (double)(time_ns - visible.from_ns) * axis_columns() / (double)length_of(visible);
    return MIN_OF((int)column, axis_columns() - 1);
}

void axis_selected_columns(const struct ui *ui, int *first, int *last)
{
    const struct time_range selected = axis_selected(ui);
    /* A column that it only grazes, as rounded times do, is left out. */
    const uint64_t margin_ns = MIN_OF(column_ns(ui) / 4, (length_of(selected) - 1) / 2);

    *first = axis_column_of(ui, selected.from_ns + margin_ns);
    *last = axis_column_of(ui, selected.to_ns - 1 - margin_ns);
}

int axis_cursor_column(const struct ui *ui)
{
    const struct time_range selected = axis_selected(ui);
    int first = 0;
    int last = 0;

    if (!ui->axis.cursor_shown)
        return -1;
    axis_selected_columns(ui, &first, &last);
    if (ui->axis.cursor_ns == selected.from_ns)
        return first;
    return ui->axis.cursor_ns == selected.to_ns ? last : axis_column_of(ui, ui->axis.cursor_ns);
}

/* The time where a column starts, rounded so that the figure on the screen is exact. */
static uint64_t time_at(const struct ui *ui, int column)
{
    const struct time_range visible = axis_visible(ui);
    uint64_t unit_ns = 1;

    if (column <= 0)
        return visible.from_ns;
    if (column >= axis_columns())
        return visible.to_ns;
    while (unit_ns <= column_ns(ui) / 50)
        unit_ns *= 10;
    const uint64_t time_ns =
        visible.from_ns + (uint64_t)ceil((double)length_of(visible) * column / axis_columns());
    return MIN_OF((time_ns + unit_ns - 1) / unit_ns * unit_ns, visible.to_ns);
}

/* Shows `length_ns` of time, with `pivot_ns` at the share `position` of the width. */
static void zoom_to(struct ui *ui, uint64_t pivot_ns, double position, uint64_t length_ns)
{
    const struct time_range whole = axis_whole(ui);
    const uint64_t least_column_ns =
        MAX_OF(profile_totals(ui->profile)->period_ns / COLUMNS_A_SAMPLE, LEAST_COLUMN_NS);

    length_ns = MAX_OF(length_ns, least_column_ns * (uint64_t)axis_columns());
    ui->axis.zoomed = length_ns < length_of(whole);
    if (!ui->axis.zoomed)
        return;
    uint64_t from_ns = pivot_ns - MIN_OF(pivot_ns, (uint64_t)(position * (double)length_ns));
    from_ns = MIN_OF(MAX_OF(from_ns, whole.from_ns), whole.to_ns - length_ns);
    ui->axis.zoom = (struct time_range){ from_ns, from_ns + length_ns };
}

static uint64_t zoomed_length(const struct ui *ui, bool closer)
{
    const uint64_t length_ns = length_of(axis_visible(ui));

    return closer ? length_ns / 2 : MIN_OF(length_ns, UINT64_MAX / 2) * 2 + 1;
}

static void zoom_by_key(struct ui *ui, bool closer)
{
    const struct time_range around = scope_time(&ui->scope) ? axis_selected(ui) : axis_visible(ui);
    const bool at_cursor = ui->axis.cursor_shown && !scope_time(&ui->scope);

    zoom_to(ui, at_cursor ? ui->axis.cursor_ns : around.from_ns + length_of(around) / 2, 0.5,
            zoomed_length(ui, closer));
}

void axis_point_at(struct ui *ui, uint64_t time_ns)
{
    const struct time_range whole = axis_whole(ui);
    const struct time_range visible = axis_visible(ui);

    time_ns = MIN_OF(MAX_OF(time_ns, whole.from_ns), whole.to_ns);
    ui->axis.cursor_shown = true;
    ui->axis.cursor_ns = time_ns;
    if (time_ns < visible.from_ns || time_ns > visible.to_ns)
        zoom_to(ui, time_ns, time_ns < visible.from_ns ? 0.25 : 0.75, length_of(visible));
}

static uint64_t cursor_time(const struct ui *ui)
{
    if (ui->axis.cursor_shown)
        return ui->axis.cursor_ns;
    return within(axis_selected(ui), axis_visible(ui)).from_ns;
}

static void move_cursor(struct ui *ui, int columns)
{
    const struct time_range visible = axis_visible(ui);
    const uint64_t now_ns = cursor_time(ui);
    const int column = now_ns == visible.to_ns ? axis_columns() : axis_column_of(ui, now_ns);

    if (column + columns < 0)
        axis_point_at(ui, now_ns - MIN_OF(now_ns, column_ns(ui) * (uint64_t)-columns));
    else if (column + columns > axis_columns())
        axis_point_at(ui, now_ns + column_ns(ui) * (uint64_t)columns);
    else
        axis_point_at(ui, time_at(ui, column + columns));
}

static void select_between(struct ui *ui, uint64_t one_ns, uint64_t other_ns)
{
    if (one_ns == other_ns)
        return;
    ui_push_step(ui, (struct step){ .kind = STEP_TIME,
                                    .from_ns = MIN_OF(one_ns, other_ns),
                                    .to_ns = MAX_OF(one_ns, other_ns) });
}

static void extend_selection(struct ui *ui, int columns)
{
    const struct time_range selected = axis_selected(ui);
    uint64_t anchor_ns = cursor_time(ui);

    if (scope_time(&ui->scope) && anchor_ns == selected.from_ns)
        anchor_ns = selected.to_ns;
    else if (scope_time(&ui->scope) && anchor_ns == selected.to_ns)
        anchor_ns = selected.from_ns;
    move_cursor(ui, columns);
    if (ui->axis.cursor_ns == anchor_ns)
        move_cursor(ui, columns);
    select_between(ui, anchor_ns, ui->axis.cursor_ns);
}

static void select_at_cursor(struct ui *ui, bool is_start)
{
    const struct time_range whole = axis_whole(ui);
    const struct time_range selected = axis_selected(ui);
    const uint64_t time_ns = cursor_time(ui);

    axis_point_at(ui, time_ns);
    if (is_start)
        select_between(ui, time_ns, selected.to_ns > time_ns ? selected.to_ns : whole.to_ns);
    else
        select_between(ui, selected.from_ns < time_ns ? selected.from_ns : whole.from_ns, time_ns);
    if (is_start || time_ns == whole.from_ns)
        ui_say(ui, "Move the cursor with the arrows, or , . < >. Then ] ends the selection there.");
}

bool event_is_release(const struct event *event)
{
    return event->kind == EVENT_BUTTON &&
           (event->action == BUTTON_KEY_UP || event->action == BUTTON_TOUCH_UP);
}

bool event_has_label(const struct event *event)
{
    return strcmp(event->label, event->name) != 0;
}

struct time_range axis_after_event(const struct ui *ui, uint64_t time_ns)
{
    size_t count = 0;
    const struct event *events = profile_events(ui->profile, &count);

    for (size_t i = 0; i < count; i++) {
        if (events[i].time_ns > time_ns && !event_is_release(&events[i]))
            return within((struct time_range){ time_ns, events[i].time_ns }, axis_whole(ui));
    }
    return within((struct time_range){ time_ns, UINT64_MAX }, axis_whole(ui));
}

static void select_from_event(struct ui *ui, bool forwards)
{
    const bool selected = scope_time(&ui->scope) != NULL;
    const uint64_t now_ns = selected ? axis_selected(ui).from_ns : cursor_time(ui);
    const struct event *found = NULL;
    size_t count = 0;
    const struct event *events = profile_events(ui->profile, &count);

    for (size_t i = 0; i < count && !found; i++) {
        const struct event *event = &events[forwards ? i : count - 1 - i];
        const bool later = event->time_ns > now_ns || (!selected && event->time_ns == now_ns);
        if (!event_is_release(event) && (forwards ? later : event->time_ns < now_ns))
            found = event;
    }
    if (count == 0) {
        ui_warn(ui, "There are no events. Record with piprof --buttons, or add piprof mark TEXT.");
    } else if (!found) {
        ui_say(ui, "There is no %s mark or button.", forwards ? "later" : "earlier");
    } else {
        const struct time_range range = axis_after_event(ui, found->time_ns);
        select_between(ui, range.from_ns, range.to_ns);
        axis_point_at(ui, range.from_ns);
        ui_say(ui, "Selected from: %s", found->label);
    }
}

/* Splits "1.5 3", "1.5s-3s", "250 ms to 2 s" or "2.." at what lies between its two times. */
static char *split_times(char *text)
{
    static const char *const separators[] = { "..", "to", "-", ", ", ";" };

    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        char *at = strcasestr(text, separators[i]);
        if (at) {
            *at = '\0';
            return at + strlen(separators[i]);
        }
    }
    for (char *at = strchr(text, ' '); at; at = strchr(at + 1, ' ')) {
        if (at[1] && strchr("0123456789.", at[1])) {
            *at = '\0';
            return at + 1;
        }
    }
    return text + strlen(text);
}

/* Leaves `time_ns` alone for an empty text. */
static bool parse_time(const char *text, uint64_t *time_ns)
{
    char joined[64] = "";

    for (; *text; text++) {
        if (*text != ' ' && !text_append(joined, sizeof joined, "%c", *text))
            return false;
    }
    return !*joined || quantity_parse_time(joined, time_ns);
}

static int accept_times(struct ui *ui, const char *typed, const void *context, struct error *err)
{
    const struct time_range whole = axis_whole(ui);
    struct time_range range = whole;
    char text[256];

    (void)context;
    text_copy(text, sizeof text, typed);
    char *start = text_trim(text);
    const char *end = split_times(start);
    if (!parse_time(start, &range.from_ns) || !parse_time(end, &range.to_ns))
        return error_set(err, "That is not a range of time. Type one like 1.5 3, or 250ms to 2s.");
    if (range.from_ns >= whole.to_ns || range.to_ns <= whole.from_ns)
        return error_set(err, "The recording runs from %.3f s to %.3f s. Type times within it.",
                         (double)whole.from_ns / (double)NS_PER_S,
                         (double)whole.to_ns / (double)NS_PER_S);
    if (range.from_ns >= range.to_ns)
        return error_set(err, "The end must come after the start.");
    range = within(range, whole);
    select_between(ui, range.from_ns, range.to_ns);
    axis_point_at(ui, range.from_ns);
    return 0;
}

static void select_typed(struct ui *ui)
{
    struct prompt prompt = { .label = "Select from, to",
                             .hint = "Such as 1.5 3, or 250ms to 2s. One time runs to the end.",
                             .accept = accept_times };

    dialog_prompt(ui, &prompt);
}

static void zoom_to_selection(struct ui *ui)
{
    const struct time_range selected = axis_selected(ui);

    if (!scope_time(&ui->scope))
        ui_say(ui, "Select a time first: drag in the graph, use [ and ], or press r to type it.");
    else
        zoom_to(ui, selected.from_ns + length_of(selected) / 2, 0.5, length_of(selected));
}

bool axis_act(struct ui *ui, enum action action)
{
    switch (action) {
    case ACTION_CURSOR_EARLIER:
    case ACTION_CURSOR_LATER:
        move_cursor(ui, action == ACTION_CURSOR_LATER ? 1 : -1);
        return true;
    case ACTION_CURSOR_MUCH_EARLIER:
    case ACTION_CURSOR_MUCH_LATER:
        move_cursor(ui, action == ACTION_CURSOR_MUCH_LATER ? FAR_COLUMNS : -FAR_COLUMNS);
        return true;
    case ACTION_EXTEND_EARLIER:
    case ACTION_EXTEND_LATER:
        extend_selection(ui, action == ACTION_EXTEND_LATER ? 1 : -1);
        return true;
    case ACTION_SELECT_FROM:
    case ACTION_SELECT_TO:
        select_at_cursor(ui, action == ACTION_SELECT_FROM);
        return true;
    case ACTION_SELECT_TYPED:
        select_typed(ui);
        return true;
    case ACTION_SELECT_NEXT_EVENT:
    case ACTION_SELECT_PREVIOUS_EVENT:
        select_from_event(ui, action == ACTION_SELECT_NEXT_EVENT);
        return true;
    case ACTION_ZOOM_IN:
    case ACTION_ZOOM_OUT:
        zoom_by_key(ui, action == ACTION_ZOOM_IN);
        return true;
    case ACTION_ZOOM_SELECTION:
        zoom_to_selection(ui);
        return true;
    case ACTION_ZOOM_ALL:
        ui->axis.zoomed = false;
        return true;
    default:
        return false;
    }
}

bool axis_mouse(struct ui *ui, const struct term_event *event)
{
    struct axis *axis = &ui->axis;
    const int column = clamp_int(event->column - AXIS_GUTTER, 0, axis_columns() - 1);

    if (event->mouse == TERM_MOUSE_DRAG || event->mouse == TERM_MOUSE_RELEASE) {
        if (axis->dragging && (column != axis->drag_column || event->mouse == TERM_MOUSE_DRAG)) {
            select_between(ui, time_at(ui, MIN_OF(column, axis->drag_column)),
                           time_at(ui, MAX_OF(column, axis->drag_column) + 1));
            axis->cursor_shown = false;
        }
        axis->dragging &= event->mouse == TERM_MOUSE_DRAG;
        return true;
    }
    if (!area_holds(axis->area, event->row, event->column))
        return false;
    if (event->mouse == TERM_MOUSE_PRESS) {
        axis->dragging = true;
        axis->drag_column = column;
        axis_point_at(ui, time_at(ui, column));
    } else {
        zoom_to(ui, time_at(ui, column), (double)column / axis_columns(),
                zoomed_length(ui, event->mouse == TERM_MOUSE_WHEEL_UP));
    }
    return true;
}

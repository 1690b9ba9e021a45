/* The ruler under the graphs, and the buttons and marks beneath it. */
#include "analyzer/ui/screen.h"
#include "base/clock.h"
#include "base/quantity.h"
#include "base/text.h"

enum {
    TICK_LEAST_COLUMNS = 11,
    EVENT_LABEL_WIDTH = 40,
};

/* Seconds, with the decimals that tell steps of `step_ns` apart. */
static struct quantity_text seconds_text(uint64_t time_ns, uint64_t step_ns)
{
    struct quantity_text out;
    int decimals = 0;

    for (uint64_t unit_ns = NS_PER_S; unit_ns > step_ns && decimals < 6; unit_ns /= 10)
        decimals++;
    text_format(out.text, sizeof out.text, "%.*f", decimals, (double)time_ns / (double)NS_PER_S);
    return out;
}

void axis_describe(const struct ui *ui, char *out, size_t size)
{
    const struct time_range visible = axis_visible(ui);
    const struct time_range selected = axis_selected(ui);
    const uint64_t length_ns = selected.to_ns - selected.from_ns;
    const uint64_t column_ns = (visible.to_ns - visible.from_ns) / (uint64_t)axis_columns();
    const uint64_t step_ns = MIN_OF(MIN_OF(column_ns / 5, length_ns), NS_PER_MS);
    const uint64_t cursor_ns = ui->axis.cursor_ns;
    const bool has_selection = scope_time(&ui->scope) != NULL;
    const bool at_end = cursor_ns == selected.from_ns || cursor_ns == selected.to_ns;

    out[0] = '\0';
    if (ui->axis.cursor_shown && !(has_selection && at_end))
        text_append(out, size, "at %s s%s", seconds_text(cursor_ns, step_ns).text,
                    has_selection ? "   " : "");
    if (has_selection)
        text_append(out, size, "%s s to %s s = %s s", seconds_text(selected.from_ns, step_ns).text,
                    seconds_text(selected.to_ns, step_ns).text,
                    seconds_text(length_ns, step_ns).text);
}

/* The smallest of 1, 2, 5, 10, 20... that leaves room for the labels. */
static uint64_t tick_step_ns(struct time_range visible)
{
    const double least_ns =
        (double)(visible.to_ns - visible.from_ns) * TICK_LEAST_COLUMNS / axis_columns();
    uint64_t unit_ns = NS_PER_US;

    while ((double)unit_ns * 5 < least_ns && unit_ns < UINT64_MAX / 100)
        unit_ns *= 10;
    if ((double)unit_ns >= least_ns)
        return unit_ns;
    return (double)unit_ns * 2 >= least_ns ? unit_ns * 2 : unit_ns * 5;
}

static void draw_ticks(const struct ui *ui, int row, int first, int last)
{
    const struct time_range visible = axis_visible(ui);
    const uint64_t step_ns = tick_step_ns(visible);
    const uint64_t first_tick = visible.from_ns / step_ns + (visible.from_ns % step_ns != 0);

    for (uint64_t tick = first_tick; tick <= visible.to_ns / step_ns; tick++) {
        const int column = axis_column_of(ui, tick * step_ns);
        char label[48];
        text_format(label, sizeof label, "%s%ss", term_glyph(TERM_GLYPH_TICK),
                    seconds_text(tick * step_ns, step_ns).text);
        const int end = column + term_text_width(label);
        const int cursor = axis_cursor_column(ui);
        /* A label with a digit covered would show a wrong time. */
        const bool covered = (first > column && first < end) || (last > column && last < end) ||
                             (cursor > column && cursor < end);
        const bool selected = column >= first && column <= last;
        if (end <= axis_columns() && !covered)
            term_text(row, AXIS_GUTTER + column, end - column,
                      TERM_STYLE(.colour = selected ? TERM_ACCENT : TERM_MUTED), label);
    }
}

void axis_draw_ruler(const struct ui *ui, int row)
{
    const struct term_style muted = { .colour = TERM_MUTED };
    const struct term_style strong = { .colour = TERM_ACCENT, .bold = true };
    const int columns = axis_columns();
    int first = -1;
    int last = -1;

    term_text(row, AXIS_GUTTER - 1, 1, muted, term_glyph(TERM_GLYPH_BOTTOM_LEFT));
    term_fill(row, AXIS_GUTTER, columns, muted, term_glyph(TERM_GLYPH_HORIZONTAL));
    if (ui->axis.zoomed)
        term_text(row, 1, AXIS_GUTTER - 2, strong, "zoomed");
    if (scope_time(&ui->scope)) {
        axis_selected_columns(ui, &first, &last);
        const int start = MAX_OF(first, 0);
        term_fill(row, AXIS_GUTTER + start, MIN_OF(last + 1, columns) - start, strong,
                  term_glyph(TERM_GLYPH_HEAVY_HORIZONTAL));
    }
    draw_ticks(ui, row, first, last);

    const int cursor = axis_cursor_column(ui);
    if (cursor >= 0 && cursor < columns)
        term_text(row, AXIS_GUTTER + cursor, 1, TERM_STYLE(.bold = true),
                  term_glyph(TERM_GLYPH_UP));
    if (first >= 0 && first < columns)
        term_text(row, AXIS_GUTTER + first, 1, strong, "[");
    if (last >= 0 && last < columns)
        term_text(row, AXIS_GUTTER + last, 1, strong, "]");
}

void axis_draw_events(const struct ui *ui, int row)
{
    size_t count = 0;
    const struct event *events = profile_events(ui->profile, &count);
    int free_until = axis_columns();

    term_text_right(row, 0, AXIS_GUTTER - 1, TERM_STYLE(.colour = TERM_MUTED), "events");
    /* From the right, so that each label knows how much room it has. */
    for (size_t i = count; i > 0; i--) {
        const struct event *event = &events[i - 1];
        const int column = axis_column_of(ui, event->time_ns);
        if (column < 0 || column >= free_until || event_is_release(event))
            continue;
        const bool is_mark = event->kind == EVENT_MARK;
        const int room = MIN_OF(free_until - column - 2, EVENT_LABEL_WIDTH);
        const bool has_prefix = !event_has_label(event) && text_starts_with(event->name, "KEY_");
        term_text(row, AXIS_GUTTER + column, 1,
                  TERM_STYLE(.colour = is_mark ? TERM_GOOD : TERM_WARNING),
                  term_glyph(is_mark ? TERM_GLYPH_DIAMOND : TERM_GLYPH_UP));
        if (room >= 2)
            term_text(row, AXIS_GUTTER + column + 1, room, TERM_PLAIN,
                      event->label + (has_prefix ? 4 : 0));
        free_until = column;
    }
}

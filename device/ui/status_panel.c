#include "device/ui/status_panel.h"

#include <ctype.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/quantity.h"
#include "base/text.h"
#include "device/settings/preset.h"
#include "device/ui/edit.h"
#include "device/ui/frame.h"
#include "format/recording_file.h"

enum {
    LABEL_WIDTH = 8,
    AXIS_WIDTH = 4,
    FIGURE_LINES = 2,
    PLAN_LINES = 3,
    MAX_GRAPH_LINES = 8,
    MAX_FIGURES_WIDTH = 78,
};

#define MUTED TERM_STYLE(.colour = TERM_MUTED)

/* Draws "LABEL text" on the first line of `area`, and returns the area below it. */
static struct area draw_line(struct area area, const char *label, const char *text)
{
    if (area.height > 0) {
        term_text(area.row, area.column, LABEL_WIDTH, MUTED, label);
        term_text(area.row, area.column + LABEL_WIDTH, area.width - LABEL_WIDTH, TERM_PLAIN, text);
    }
    return frame_below(area, 1);
}

static struct area draw_target(const struct settings *settings, struct area area)
{
    struct setting_text text = edit_describe_target(settings);

    text_append(text.text, sizeof text.text, ", every %u ms", (unsigned)settings->interval_ms);
    return draw_line(area, "Target", text.text);
}

static struct area draw_traces(const struct settings *settings, struct area area)
{
    struct setting_text names = preset_describe_traces(settings);

    text_append(names.text, sizeof names.text, "%s%s", settings->count_list[0] ? " count" : "",
                settings->log_list[0] ? " log" : "");
    return draw_line(area, "Traces", names.text[0] ? text_trim(names.text) : "addresses only");
}

static struct area draw_output(const struct settings *settings, struct area area)
{
    char name[NAME_MAX + 1];
    struct error err;

    if (settings->port[0])
        return draw_line(area, "Port", settings->port);
    if (recording_file_next_name(settings->dir, settings->prefix, name, &err) < 0)
        return draw_line(area, "Next", err.message);
    return draw_line(area, "Next", name);
}

static struct area draw_plan(const struct settings *settings, struct area area)
{
    return draw_traces(settings, draw_target(settings, draw_output(settings, area)));
}

static void draw_file_line(const struct session *session, struct area area)
{
    const struct status *status = &session->status;
    const char *name = status->port[0] ? status->port : text_file_name(status->file);
    char kept[64];
    char figures[80];

    if (status->keep_ns > 0 && status_is_active(status)) {
        text_format(kept, sizeof kept, "Last %g s, %s saved", (double)status->keep_ns / NS_PER_S,
                    quantity_count(status->snapshot.count).text);
        name = kept;
    }
    text_format(figures, sizeof figures, "%s %9s", quantity_clock(status->elapsed_ns).text,
                quantity_size(status->bytes).text);

    const int taken = term_text_right(area.row, area.column, area.width, TERM_PLAIN, figures);
    term_text(area.row, area.column, area.width - taken - 1, TERM_STYLE(.bold = true), name);
}

/* Where all three figures do not fit, the count of samples loses its word. */
static void draw_sample_line(const struct status *status, struct area area)
{
    const double cost =
        100.0 * (double)status->recorder_cpu_ns / (double)MAX_OF(status->elapsed_ns, 1);
    const struct term_style loss_style = { .colour = status->lost_samples ? TERM_BAD : TERM_DEFAULT,
                                           .bold = status->lost_samples > 0 };
    char samples[48];
    char lost[48];
    char used[32] = "";

    text_format(samples, sizeof samples, "%s samples", quantity_count(status->samples).text);
    text_format(lost, sizeof lost, "%s lost", quantity_count(status->lost_samples).text);
    if (status->elapsed_ns >= NS_PER_S) /* before that, it would be the cost of starting */
        text_format(used, sizeof used, "cost %.1f%%", cost);
    if (strlen(samples) + strlen(lost) + strlen(used) + 4 > (size_t)area.width)
        samples[strcspn(samples, " ")] = '\0';

    const int width =
        area.width - term_text_right(area.row, area.column, area.width, TERM_PLAIN, used);
    const int taken = term_text(area.row, area.column, width, TERM_PLAIN, samples) + 2;
    term_text(area.row, area.column + taken, width - taken, loss_style, lost);
}

static struct area draw_figures(const struct session *session, struct area area)
{
    struct area line = area;

    line.width = MIN_OF(area.width, MAX_FIGURES_WIDTH);
    if (area.height > 0)
        draw_file_line(session, line);
    if (area.height > 1)
        draw_sample_line(&session->status, frame_below(line, 1));
    return frame_below(area, FIGURE_LINES);
}

/* A column for each second, up to all CPUs at the top. The floor is always drawn. */
static struct area draw_load(const char *load, struct area area, int lines)
{
    const size_t width = (size_t)MAX_OF(area.width - AXIS_WIDTH - (lines > 1), 0);
    const int left = area.column + area.width - (int)width;

    if (lines <= 0)
        return area;
    load += strlen(load) - MIN_OF(strlen(load), width);
    for (int column = 0; load[column]; column++) {
        const int percent = (unsigned char)load[column] - 1;
        const int steps = MAX_OF((percent * lines * TERM_BAR_STEPS + 50) / 100, 1);
        for (int level = 0; level < lines; level++)
            term_text(area.row + lines - 1 - level, left + column, 1,
                      TERM_STYLE(.colour = TERM_ACCENT),
                      term_bar_up(steps - level * TERM_BAR_STEPS));
    }
    term_text(area.row + lines - 1, area.column, AXIS_WIDTH, MUTED, "CPU");
    if (lines > 1)
        term_text(area.row, area.column, AXIS_WIDTH, MUTED, "100%");
    return frame_below(area, lines);
}

static struct area draw_sampling(const struct session *session, struct area area)
{
    area = draw_figures(session, area);
    if (area.height < 2 * PLAN_LINES)
        return draw_load(session->status.load, area, area.height);
    area = draw_traces(&session->running, draw_target(&session->running, area));
    return draw_load(session->status.load, area, MIN_OF(area.height, MAX_GRAPH_LINES));
}

static struct area draw_finished(const struct session *session, struct area area)
{
    const struct status *status = &session->status;
    char command[2 * NAME_MAX] = "piview ";

    area = draw_figures(session, area);
    if (status->file[0]) {
        text_append_shell_word(command, sizeof command, text_file_name(status->file));
        area = draw_line(area, "Open", command);
    }
    if (area.height <= PLAN_LINES + 1)
        return area;
    return draw_plan(&session->next, frame_below(draw_line(area, "Ended", status->reason), 1));
}

static struct area draw_waiting(const struct session *session, struct area area)
{
    char text[sizeof session->status.reason];

    text_copy(text, sizeof text, session->status.reason);
    text[0] = (char)toupper((unsigned char)text[0]);
    frame_paragraph(area, TERM_PLAIN, text);
    return frame_below(area, PLAN_LINES);
}

int status_panel_draw(const struct menu *menu, struct area area)
{
    const struct session *session = &menu->session;
    const struct status *status = &session->status;
    const bool has_nothing = status->state == STATE_FINISHED && !status->file[0] && !status->bytes;
    struct area rest;

    if (status->state == STATE_READY || has_nothing || menu->passing_state == STATE_INITIALIZING)
        rest = draw_plan(&session->next, area);
    else if (status->state == STATE_INITIALIZING)
        rest = draw_waiting(session, area);
    else if (status->state == STATE_FINISHED)
        rest = draw_finished(session, area);
    else
        rest = draw_sampling(session, area);
    return area.height - rest.height;
}

/* The time axis that all graphs share: zoom, cursor, selection, the ruler and the events on it. */
#ifndef ANALYZER_UI_AXIS_H
#define ANALYZER_UI_AXIS_H

#include "analyzer/model/traces.h"
#include "analyzer/ui/actions.h"
#include "analyzer/ui/area.h"
#include "base/term/term.h"

struct ui;

enum {
    AXIS_GUTTER = 8 /* columns for the scale, left of every graph */
};

struct time_range {
    uint64_t from_ns, to_ns;
};

/* A zeroed axis shows everything. */
struct axis {
    bool zoomed;
    struct time_range zoom;
    bool cursor_shown;
    uint64_t cursor_ns;
    bool dragging;
    int drag_column;  /* where the button went down */
    struct area area; /* of the graphs and the ruler, as last drawn */
};

/* None of these three is empty, and each lies within the recording. */
struct time_range axis_whole(const struct ui *ui);
struct time_range axis_visible(const struct ui *ui);
struct time_range axis_selected(const struct ui *ui);

/* The columns of a graph, from 0 at the right of the gutter. At least 1. */
int axis_columns(void);
/* -1 before the visible time, and axis_columns() after it. */
int axis_column_of(const struct ui *ui, uint64_t time_ns);
/* The first and last column that the selection touches; `last` is less when it touches none. */
void axis_selected_columns(const struct ui *ui, int *first, int *last);

/* -1 while it is not shown. At an end of the selection, that end's column. */
int axis_cursor_column(const struct ui *ui);

/* Moves the cursor, and the zoom with it. */
void axis_point_at(struct ui *ui, uint64_t time_ns);
/* From the event at `time_ns` up to the next press or mark. */
struct time_range axis_after_event(const struct ui *ui, uint64_t time_ns);
bool event_is_release(const struct event *event);
/* Whether the user has given it a label. */
bool event_has_label(const struct event *event);

/* Both are false for what does not concern the axis. */
bool axis_act(struct ui *ui, enum action action);
bool axis_mouse(struct ui *ui, const struct term_event *event);

/* "1.20 s to 3.10 s = 1.90 s", with the cursor's time. */
void axis_describe(const struct ui *ui, char *out, size_t size);
void axis_draw_ruler(const struct ui *ui, int row);
void axis_draw_events(const struct ui *ui, int row);

#endif

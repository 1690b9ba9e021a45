/* The analyzer's state, and what its parts ask of it. */
#ifndef ANALYZER_UI_SCREEN_H
#define ANALYZER_UI_SCREEN_H

#include "analyzer/ui/axis.h"
#include "analyzer/ui/graph.h"
#include "analyzer/ui/scope.h"
#include "analyzer/ui/ui.h"
#include "analyzer/ui/view.h"

enum {
    UI_MAX_HELD_EVENTS = 64,
    UI_MAX_TARGETS = 64,
};

/* Rows with less are folded into one. A zeroed threshold folds none. */
struct threshold {
    double percent;
    uint64_t samples;
};

/* A word on the screen that a click acts on. */
struct target {
    struct area area;
    struct view *view; /* to show, or NULL */
    enum action action;
};

struct ui {
    const struct ui_options *options;
    struct profile *profile;    /* never NULL, but it may hold no recording */
    struct profile *baseline;   /* what the Compare view compares with, or NULL */
    const struct ui_live *live; /* NULL unless a stream is arriving */
    uint64_t live_due_ns;       /* when the views next take in what has arrived */
    uint64_t generation;        /* the profile's, when they last did */
    uint64_t changes;           /* counts those times, and changes of settings */

    ARRAY(struct view) views;
    struct view *current;
    struct scope scope;
    struct axis axis;
    struct graph graph;
    struct threshold threshold;
    uint32_t function; /* the one last pointed at, which Calls and Source start from, or ID_NONE */
    bool choosing_baseline; /* what the list of recordings is open for */
    char search[128];

    char message[1024];
    bool message_is_warning;
    bool message_is_brief; /* cut to one row */
    struct target targets[UI_MAX_TARGETS];
    size_t target_count;
    struct term_event held_events[UI_MAX_HELD_EVENTS]; /* read ahead of their turn */
    size_t held_count;
    bool quit;
};

/* Changes whenever what was made from scope_filter for `key` is out of date. Never 0. */
uint64_t ui_stamp(const struct ui *ui, enum key key, bool with_times);
void ui_invalidate(struct ui *ui);

/* Shown until the next key. */
void ui_say(struct ui *ui, const char *format, ...) PRINTF_LIKE(2);
void ui_warn(struct ui *ui, const char *format, ...) PRINTF_LIKE(2);

struct view *ui_view(const struct ui *ui, const struct view_ops *ops);
void ui_show(struct ui *ui, struct view *view);
/* Closes a view that was opened over another; from any other, quits. */
void ui_close_view(struct ui *ui);
/* Adds a step to the scope, or says why it cannot. */
bool ui_push_step(struct ui *ui, struct step step);
/* Narrows every view to these rows, which it takes over. */
bool ui_narrow(struct ui *ui, enum key key, struct id_set rows);

/* The next key, mouse event or reason to draw; a live stream is fed meanwhile. Sets `quit`. */
struct term_event ui_wait(struct ui *ui);
/* Keeps an event for ui_wait. */
void ui_hold_event(struct ui *ui, struct term_event event);

/* Draws everything, without showing it yet, so that a dialog can be drawn on top. */
void ui_draw(struct ui *ui);
/* Draws the view's grid, or why it is empty. */
void ui_draw_grid(struct view *view, struct area area);

void ui_act(struct ui *ui, enum action action);
void ui_handle(struct ui *ui, const struct term_event *event);
/* The actions of FEATURE_SAMPLES; false for others. */
bool mining_act(struct ui *ui, enum action action);
void export_menu_run(struct ui *ui);
void files_menu_run(struct ui *ui);

/* Loads recordings into a new profile like the open one, with a progress bar. NULL on failure. */
struct profile *ui_load(struct ui *ui, const char *const *paths, size_t count, struct error *err);
/* Takes over a loaded profile in place of the open one, and shows its first view. */
void ui_adopt(struct ui *ui, struct profile *profile);

#endif

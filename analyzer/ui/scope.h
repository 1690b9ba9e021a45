/* What the user has narrowed the profile to, as a list of steps that can be undone. */
#ifndef ANALYZER_UI_SCOPE_H
#define ANALYZER_UI_SCOPE_H

#include "analyzer/model/query.h"

enum {
    SCOPE_MAX_STEPS = 64
};

enum step_kind {
    STEP_TIME,      /* the latest one holds */
    STEP_ROWS,      /* a drill-down; there is at most one for each key */
    STEP_TRANSFORM, /* data mining */
};

struct step {
    enum step_kind kind;
    uint64_t from_ns, to_ns;
    enum key key;
    struct id_set rows;
    struct transform transform;
    uint64_t serial;     /* set by scope_push, and never used again */
    struct view *origin; /* where undoing it leads, or NULL to stay */
};

struct scope {
    struct filter base; /* the command line's names, the measure and whether idle is hidden */
    struct step steps[SCOPE_MAX_STEPS];
    size_t count;
    uint64_t last_serial;
    uint64_t base_serial;
};

/* Drops every step and starts from `filter`, which may be NULL. */
void scope_reset(struct scope *scope, const struct filter *filter);

/* The filter for a table of `key`, which leaves out its own drill-down and those below it.
 * BY_COUNT gives every step. Valid until the scope changes. */
struct filter scope_filter(const struct scope *scope, enum key key);
/* Stands for that filter, with or without its times: equal stamps mean equal filters. */
uint64_t scope_stamp(const struct scope *scope, enum key key, bool with_times);
/* The index of the drill-down by `key`, or `count` when there is none. */
size_t scope_find_rows(const struct scope *scope, enum key key);
/* The selected time, or NULL. */
const struct step *scope_time(const struct scope *scope);

/* Takes over the step's rows. A time replaces one that directly precedes it. False when full. */
bool scope_push(struct scope *scope, struct step step);
void scope_remove(struct scope *scope, size_t index);
/* Removes the drill-down by `key` and those below it. */
void scope_leave_rows(struct scope *scope, enum key key);
/* Removes the steps that name functions, for when functions are numbered anew. */
void scope_forget_functions(struct scope *scope);

struct step_label {
    char text[256];
};

/* "encode", "3 threads", "focus on main". */
struct step_label step_label(const struct step *step, const struct profile *profile);

#endif

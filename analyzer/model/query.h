/* Queries: a filter picks samples into a selection, from which every table, tree and export is
 * made. Making a selection passes over the samples, so keep it until the filter or
 * profile_generation changes. What is made from a selection outlives it. Functions that return bool
 * or a pointer fail only for lack of memory. */
#ifndef ANALYZER_MODEL_QUERY_H
#define ANALYZER_MODEL_QUERY_H

#include "analyzer/model/profile.h"
#include "base/array.h"

/* A set of numbers, such as the checked rows of a table. A zeroed set is empty. */
struct id_set {
    ARRAY(uint64_t) words;
    size_t count;
};

void id_set_deinit(struct id_set *set);
bool id_set_put(struct id_set *set, uint32_t id, bool member);
bool id_set_has(const struct id_set *set, uint32_t id);

/* Data mining: each rewrites every stack, in the order given. To undo one, leave it out. */
enum transform_kind {
    TRANSFORM_FOCUS,           /* keeps the stacks through a function, with it as their root */
    TRANSFORM_CHARGE_FUNCTION, /* removes its frames, so that its time goes to its callers */
    TRANSFORM_CHARGE_BINARY,   /* the same for every function of a binary */
    TRANSFORM_HIDE_KERNEL,     /* the same for the kernel and its modules */
    TRANSFORM_FOLD_RECURSION,  /* a function that is already on the stack goes back to that frame */
    TRANSFORM_SHOW_INLINED,    /* inlined functions become frames, before any other transform */
};

/* A stack that would lose all of its frames keeps its innermost one. */
struct transform {
    enum transform_kind kind;
    uint32_t id;      /* the function or binary, where the kind needs one */
    const char *glob; /* when not NULL, names them in place of `id` */
};

enum {
    FILTER_MAX_TRANSFORMS = 32
};

/* A zeroed filter passes all CPU time. Copy it freely: it owns nothing, and what it points to must
 * outlive the selections made from it. Binary and function are those of the innermost frame after
 * the transforms. */
struct filter {
    enum measure measure;
    uint64_t from_ns;
    uint64_t to_ns; /* not included; 0 is the end */
    /* By key, where not NULL; BY_LINE has neither, and BY_CPU no glob. A glob also passes the
     * name that equals it, a pid or tid that it spells, and a binary whose path it fits. */
    const char *globs[BY_COUNT];
    const struct id_set *sets[BY_COUNT];
    bool hide_idle;
    struct transform transforms[FILTER_MAX_TRANSFORMS];
    size_t transform_count;
};

/* The filter's times, brought within the profile's. */
void filter_times(const struct filter *filter, const struct profile *profile, uint64_t *from_ns,
                  uint64_t *to_ns);

struct amount {
    uint64_t weight; /* in the measure's unit; shares are made from this */
    uint64_t samples;
};

static inline void amount_add(struct amount *sum, struct amount more)
{
    sum->weight += more.weight;
    sum->samples += more.samples;
}

static inline double amount_percent(struct amount part, struct amount whole)
{
    return whole.weight > 0 ? 100.0 * (double)part.weight / (double)whole.weight : 0;
}

struct selection *selection_open(struct profile *profile, const struct filter *filter);
void selection_close(struct selection *selection);
struct profile *selection_profile(const struct selection *selection);
/* The filter, with its times brought within the profile's. */
const struct filter *selection_filter(const struct selection *selection);
/* All that passed, idle time included. */
struct amount selection_total(const struct selection *selection);
bool selection_has_stacks(const struct selection *selection);

struct grouping {
    enum key keys[BY_COUNT];
    size_t count;
};

/* Reads "thread,function". */
int grouping_parse(struct grouping *grouping, const char *text, struct error *err);
/* True also for a key that another implies: a thread has a process, a line a function, and a
 * function a binary. */
bool grouping_has(const struct grouping *grouping, enum key key);

struct group {
    uint32_t ids[BY_COUNT]; /* ID_NONE for keys that the grouping lacks, and for an unknown CPU */
    struct amount self;
    struct amount total; /* anywhere on the stack, with recursion counted once */
    bool idle;           /* idle time and nothing else; grouped by CPU alone, its CPU is ID_NONE */
};

/* Sorted by self weight, then total weight, falling. With stacks, a group may have no self. */
struct groups {
    ARRAY(struct group) rows;
};

bool groups_init(struct groups *groups, struct selection *selection,
                 const struct grouping *grouping);
void groups_deinit(struct groups *groups);

#endif

/* What a selection holds. Only the model and the exports look inside. */
#ifndef ANALYZER_MODEL_SELECTION_H
#define ANALYZER_MODEL_SELECTION_H

#include "analyzer/model/paths.h"

/* A sum of selected samples. Idle time without samples has entries of its own. */
struct entry {
    struct site site;
    uint32_t path;
    struct amount amount;
};

struct entries {
    ARRAY(struct entry) list;
};

struct selection {
    struct profile *profile;
    struct filter filter;
    struct path_tree *tree;
    struct entries stacks; /* their sites are of SIDE_CODE, and name no thread */
    struct amount total;

    /* By the index of a side's site. */
    bool *fails[SIDE_COUNT];
    bool any_fails[SIDE_COUNT];
    uint32_t *paths;          /* of SIDE_CODE */
    struct entries unsampled; /* idle time and allocations, each with a whole site */
};

/* These fill an empty list, which the caller frees even after they have run out of memory. */

/* The samples by thread and CPU. The entries have no path, and their sites no stack. */
bool selection_sum_owners(const struct selection *selection, struct entries *entries);
/* The samples by path and by the keys among BY_PROCESS, BY_THREAD and BY_CPU that `keys` has. An
 * entry's site is that of its first sample. This is much slower than the sums of one side. */
bool selection_sum_pairs(const struct selection *selection, const struct grouping *keys,
                         struct entries *entries);

/* The same selection, in a tree whose paths tell lines apart. NULL when memory runs out. */
struct selection *selection_open_with_lines(const struct selection *selection);

struct selected_sample {
    uint64_t time_ns;
    uint64_t weight; /* of a wait, the part within the selection's time */
    const struct site *site;
    uint32_t path;
};

/* Visits the samples in time order. False when memory runs out. */
bool selection_walk(struct selection *selection,
                    void (*visit)(void *context, const struct selected_sample *sample),
                    void *context);

/* Functions or other numbers along one stack, outermost first. */
struct id_list {
    ARRAY(uint32_t) ids;
};

/* Replaces the list by the paths from the root's child down to `path`. */
bool selection_unfold(const struct selection *selection, uint32_t path, struct id_list *list);

#endif

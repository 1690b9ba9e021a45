/* What a selection holds. Only the model and the exports look inside. */
#ifndef ANALYZER_MODEL_SELECTION_H
#define ANALYZER_MODEL_SELECTION_H

#include "analyzer/model/paths.h"

/* All the selected samples of one site. Idle time without samples has sites of its own. */
struct entry {
    struct site site;
    uint32_t path;
    struct amount amount;
};

struct selection {
    struct profile *profile;
    struct filter filter;
    struct path_tree *tree;
    ARRAY(struct entry) entries;
    struct amount total;
};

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

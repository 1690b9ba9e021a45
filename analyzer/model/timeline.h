/* The stacked load graph: what passes a filter, summed into columns of equal time. */
#ifndef ANALYZER_MODEL_TIMELINE_H
#define ANALYZER_MODEL_TIMELINE_H

#include "analyzer/model/query.h"

struct timeline_request {
    uint64_t from_ns, to_ns; /* what is visible; the filter's own times are not used */
    size_t columns;
    bool per_cpu; /* a lane for each CPU number, instead of one for all */
    enum key key; /* any but BY_LINE */
    /* The layers of the stack. One more, the last, holds the rest. Idle time is in none, whether
     * or not it is listed: it is the room above them. */
    const uint32_t *ids;
    size_t id_count;
    uint32_t through; /* only the stacks that hold this function; ID_IDLE, 0, for all */
};

enum timeline_flag {
    TIMELINE_GAP = 1,  /* nothing of this time is in the recording: do not draw it as idle */
    TIMELINE_LOSS = 2, /* samples were lost here */
};

struct timeline {
    size_t lanes, columns, layers;
    float *loads;   /* read through timeline_load */
    uint8_t *flags; /* of each column */
    double peak;    /* the highest sum of a column's layers */
};

/* False when memory runs out. */
bool timeline_init(struct timeline *timeline, struct profile *profile, const struct filter *filter,
                   const struct timeline_request *request);
void timeline_deinit(struct timeline *timeline);

/* For CPU time, the share of the lane's CPUs: a column's layers add up to at most 1. For off-CPU
 * time, the mean number of waiting threads. For the heap, bytes a second. A sample lasts for its
 * interval, so close up it is a block several columns wide. */
static inline double timeline_load(const struct timeline *timeline, size_t lane, size_t column,
                                   size_t layer)
{
    return timeline->loads[(lane * timeline->columns + column) * timeline->layers + layer];
}

#endif

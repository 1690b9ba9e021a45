/* Who calls whom in a selection. These fail only for lack of memory. */
#ifndef ANALYZER_MODEL_CALLS_H
#define ANALYZER_MODEL_CALLS_H

#include "analyzer/model/query.h"

struct call {
    uint32_t caller, callee; /* functions */
    struct amount amount;    /* of the stacks that hold the call, each counted once */
};

/* Every call, heaviest first. A function's callers are the rows with it as `callee`. */
struct calls {
    ARRAY(struct call) rows;
};

bool calls_init(struct calls *calls, struct selection *selection);
void calls_deinit(struct calls *calls);

#endif

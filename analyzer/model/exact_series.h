/* The heap, exact calls and counts over time, for graphs. */
#ifndef ANALYZER_MODEL_EXACT_SERIES_H
#define ANALYZER_MODEL_EXACT_SERIES_H

#include "analyzer/model/query.h"
#include "analyzer/model/traces.h"

enum exact_quantity {
    EXACT_LIVE_BYTES,
    EXACT_PEAK_BYTES, /* between two readings; only the filter's processes apply */
    EXACT_CALLS_SO_FAR,
    EXACT_COUNTS_A_SECOND,
};

/* Replaces the points of `series` by the sum over all that passes the filter, whose times do not
 * apply. A thread and a function narrow it further, unless they are ID_NONE. False when memory runs
 * out. */
bool exact_series_fill(struct series *series, struct profile *profile, const struct filter *filter,
                       enum exact_quantity quantity, uint32_t thread, uint32_t function);

bool profile_has_heap(const struct profile *profile);
/* Also for calls that were only counted, as for coverage. */
bool profile_has_exact_calls(const struct profile *profile);

#endif

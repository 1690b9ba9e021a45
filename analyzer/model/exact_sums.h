/* Sums exact calls into the rows of a breakdown, for the flat views and the tree. */
#ifndef ANALYZER_MODEL_EXACT_SUMS_H
#define ANALYZER_MODEL_EXACT_SUMS_H

#include "analyzer/model/breakdown.h"

enum exact_sum {
    EXACT_DEEP_NS,
    EXACT_CALLS,
    EXACT_SHALLOW_NS,
    EXACT_DEEP_BYTES,
    EXACT_SHALLOW_BYTES,
    EXACT_LAST_CALL, /* one more than the index of the last call in the deep sums */
};

/* It must stay where it is. End it with breakdown_deinit. */
struct exact_sums {
    struct breakdown breakdown;
    struct filter filter;
    bool timed, with_bytes;
};

void exact_sums_init(struct exact_sums *sums, struct table *table,
                     const struct view_request *request, struct grouping grouping);

/* What a call did in the filter's time, and its path; ID_NONE when that is nothing. */
uint32_t exact_sums_select(struct breakdown *breakdown, const struct exact_call *call,
                           struct call_totals *totals);
void exact_sums_add_shallow(uint64_t *sums, struct call_totals totals);
/* Adds one of the store's calls to its own row, and once to each row that a caller of it is in.
 * In a tree each path has a row, whatever the filter says of its function. */
void exact_sums_add(struct breakdown *breakdown, size_t index, bool as_tree);

/* The count, the times and the bytes. */
void exact_sums_add_columns(const struct exact_sums *sums);
void exact_sums_start_row(const struct exact_sums *sums, const struct breakdown_row *row);
/* An empty cell where calls were only counted. */
void exact_sums_put_time(const struct exact_sums *sums, uint64_t time_ns);

/* The line that made each of the store's calls, or 0. To be freed; NULL when memory runs out. */
uint32_t *exact_sums_site_lines(struct profile *profile);

#endif

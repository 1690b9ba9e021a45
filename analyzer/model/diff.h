/* Compares two profiles by name, so that rebuilds and new pids do not matter. */
#ifndef ANALYZER_MODEL_DIFF_H
#define ANALYZER_MODEL_DIFF_H

#include "analyzer/model/views.h"

/* Equal shares that were summed in another order can be this far apart. */
#define DIFF_ROUNDING_POINTS 1e-9

/* Fills an empty table with before_percent, after_percent, change_points, noise_points, verdict
 * ("grew", "shrank" or "noise"), the samples on each side and the names, largest change first.
 * `before` gives the grouping. A row's tag is its id for the first key in `after`, or ID_NONE. */
void diff_load(struct table *table, const struct view_request *before,
               const struct view_request *after);

/* The same for any view that can be compared; fails with the names of those that can. */
int diff_view(struct table *table, const char *view, const struct view_request *before,
              const struct view_request *after, struct error *err);
/* Fails in the same way. Only a view of shares has a noise test and `change_points`. */
int diff_check_view(const char *view, bool *of_shares, struct error *err);

/* The row whose share grew the most, idle time aside; -1 when the table has no such row. */
ptrdiff_t diff_worst_row(const struct table *table);

#endif

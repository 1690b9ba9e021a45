/* Compares two profiles by name, so that rebuilds and new pids do not matter. */
#ifndef ANALYZER_MODEL_DIFF_H
#define ANALYZER_MODEL_DIFF_H

#include "analyzer/model/views.h"

/* Fills an empty table with before_percent, after_percent, change_points, noise_points, verdict
 * ("grew", "shrank" or "noise"), the samples on each side and the names, largest change first.
 * `before` gives the grouping. */
void diff_load(struct table *table, const struct view_request *before,
               const struct view_request *after);

/* The same for any view that can be compared; fails with the names of those that can. */
int diff_view(struct table *table, const char *view, const struct view_request *before,
              const struct view_request *after, struct error *err);

#endif

/* How each view is compared. */
#ifndef ANALYZER_MODEL_DIFF_RECIPES_H
#define ANALYZER_MODEL_DIFF_RECIPES_H

#include "analyzer/model/views.h"

enum {
    RECIPE_MAX_VALUES = 4
};

struct recipe {
    const char *name;
    const char *view;
    /* The columns that are compared, of which the first ranks the rows; none for shares of samples.
     * Where the view has no such column, its rows are counted. */
    const char *values[RECIPE_MAX_VALUES];
    /* For the first value: before, after and the change. Left out, they are named after it. */
    struct column result[3];
    /* The columns that name a row, each with a comma after it; NULL for the usual ones. */
    const char *names;
    bool by_process; /* whatever the grouping */
    /* False when the view of a profile would be empty for lack of a trace. May be NULL. */
    bool (*is_recorded)(const struct profile *profile);
};

/* NULL, with the names of those that there are, for a view that cannot be compared. */
const struct recipe *recipe_find(const char *view, struct error *err);

#endif

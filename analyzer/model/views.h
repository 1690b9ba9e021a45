/* The tables that `report --view` names. docs/reports.md lists their columns. */
#ifndef ANALYZER_MODEL_VIEWS_H
#define ANALYZER_MODEL_VIEWS_H

#include "analyzer/model/query.h"
#include "analyzer/model/table.h"

struct view_request {
    struct profile *profile;
    const struct filter *filter;
    struct grouping grouping; /* for the views that take one; empty means by function */
};

struct table_view {
    const char *name;
    const char *summary;
    const char *remedy; /* for an empty table: the piprof option that would fill it */
    bool grouped;       /* it takes a grouping */
    /* Fills an empty table, and sets its `failed` when memory runs out. A row's tag is its index
     * in profile_events for "buttons" and "marks", in profile_code_maps for "maps", and of its
     * series (SERIES_RSS, SERIES_POWER, SERIES_COUNTER) for the summaries; its thread for "energy";
     * and else its time where it has one. */
    void (*fill)(struct table *table, const struct view_request *request);
};

/* "load", "calls", "samples", "stacks", "symbols", "maps", "priority", "memory", "regions",
 * "system-memory", "power", "energy", "counters", "buttons", "marks", "losses", and, with one row
 * for each thing over the filter's time, "memory-summary", "power-summary", "counter-summary".
 * NULL for any other name. */
const struct table_view *table_view_find(const char *name);
/* NULL past the last. */
const struct table_view *table_view_at(size_t index);

/* Says why a view has no rows, and what would give it some. */
void table_view_explain_empty(const struct table_view *view, const struct view_request *request,
                              char *out, size_t size);

/* Bytes for the heap, and else seconds. */
void view_put_weight(struct table *table, enum measure measure, uint64_t weight);

/* The "load" view of groups that the caller has. A row's tag is its index in `groups`. */
void view_load_of(struct table *table, struct selection *selection, const struct grouping *grouping,
                  const struct groups *groups);

/* What `piview info` shows: a column for each fact, and one row. */
void view_info(struct table *table, struct profile *profile, size_t recording);
/* The same, where the facts about samples are of those that pass a filter. */
void view_info_filtered(struct table *table, struct profile *profile, size_t recording,
                        const struct filter *filter);

#endif

/* The flat views of exact calls: by function, and by call site. */
#include <stdlib.h>

#include "analyzer/model/exact_sums.h"
#include "analyzer/model/view_exact_parts.h"

void view_exact(struct table *table, const struct view_request *request)
{
    struct exact_sums sums;
    struct breakdown *breakdown = &sums.breakdown;

    exact_sums_init(&sums, table, request, view_grouping(request));
    for (size_t i = 0; i < request->profile->exact.calls.count; i++)
        exact_sums_add(breakdown, i, false);
    breakdown_rank(breakdown);
    exact_sums_add_columns(&sums);
    breakdown_add_columns(breakdown);
    for (size_t i = 0; i < breakdown->rows.count; i++) {
        exact_sums_start_row(&sums, &breakdown->rows.items[i]);
        breakdown_put_names(breakdown, &breakdown->rows.items[i]);
    }
    breakdown_deinit(breakdown);
}

/* A filter on code picks the calls from or to it. The key's variant is the caller. */
static void add_site(struct breakdown *breakdown, const struct exact_call *call, uint32_t line)
{
    struct call_totals totals;
    const uint32_t path = exact_sums_select(breakdown, call, &totals);

    if (path == ID_NONE || totals.count == 0 || !call->timed)
        return;
    const struct path *callee = breakdown_path_at(breakdown, path);
    const uint32_t caller = breakdown_path_at(breakdown, callee->parent)->function;
    if (!matcher_passes_code(&breakdown->matcher, callee->function) &&
        !matcher_passes_code(&breakdown->matcher, caller))
        return;

    struct row_key key = breakdown_key(breakdown, call->site.thread, callee->function, line);
    key.variant = caller;
    struct breakdown_row *row = breakdown_row(breakdown, key);
    if (row)
        exact_sums_add_shallow(row->sums, totals);
}

void view_exact_sites(struct table *table, const struct view_request *request)
{
    static const struct column columns[] = {
        { "count", "Calls", COLUMN_NUMBER, false },
        { "shallow_s", "Shallow", COLUMN_DURATION, false },
        { "caller", "Caller", COLUMN_TEXT, false },
    };
    struct profile *profile = request->profile;
    uint32_t *lines = exact_sums_site_lines(profile);
    struct exact_sums sums;
    struct breakdown *breakdown = &sums.breakdown;

    exact_sums_init(&sums, table, request, (struct grouping){ { BY_LINE }, 1 });
    table->failed |= !lines;
    for (size_t i = 0; lines && i < profile->exact.calls.count; i++)
        add_site(breakdown, &profile->exact.calls.items[i], lines[i]);
    breakdown_rank(breakdown);
    VIEW_ADD_COLUMNS(table, columns);
    breakdown_add_columns(breakdown);
    breakdown_make_details(breakdown, "binary,inlined");
    for (size_t i = 0; i < breakdown->rows.count; i++) {
        const struct breakdown_row *row = &breakdown->rows.items[i];
        const uint32_t caller = row->key.variant;
        breakdown_start_row(breakdown, row);
        table_put_unsigned(table, row->sums[EXACT_CALLS]);
        exact_sums_put_time(&sums, row->sums[EXACT_SHALLOW_NS]);
        table_put_text(table, caller == ID_NONE ? "" : profile_function(profile, caller)->name);
        breakdown_put_names(breakdown, row);
    }
    breakdown_deinit(breakdown);
    free(lines);
}

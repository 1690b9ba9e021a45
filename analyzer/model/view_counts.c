/* The views of counted functions and system calls. A stretch counts at the time of its start. */
#include <string.h>

#include "analyzer/model/breakdown.h"
#include "analyzer/model/view_exact_parts.h"
#include "base/clock.h"
#include "base/text.h"

bool view_counts_were_made(const struct profile *profile)
{
    bool made = profile->exact.counts.count > 0;

    for (size_t i = 0; i < profile_recording_count(profile); i++) {
        const char *traces = profile_recording(profile, i)->header.traces;
        made |= text_ends_with(traces, ",count") || strstr(traces, ",count,");
    }
    return made;
}

static bool passes(struct breakdown *breakdown, const struct counted *counted)
{
    return counted->count > 0 && view_times_hold(breakdown->times, counted->time_ns) &&
           matcher_passes(&breakdown->matcher, BY_THREAD, counted->thread) &&
           matcher_passes(&breakdown->matcher, BY_CPU, ID_NONE) &&
           matcher_passes_code(&breakdown->matcher, counted->function);
}

static void put_rate(struct table *table, uint64_t count, uint64_t duration_ns)
{
    if (duration_ns > 0)
        table_put_real(table, (double)count * NS_PER_S / (double)duration_ns);
    else
        table_put_empty(table);
}

void view_counts(struct table *table, const struct view_request *request)
{
    static const struct column columns[] = {
        { "count", "Calls", COLUMN_NUMBER, false },
        { "per_s", "A second", COLUMN_REAL, false },
    };
    const struct exact_store *store = &request->profile->exact;
    struct breakdown breakdown;
    uint64_t from_ns = 0;
    uint64_t to_ns = 0;

    filter_times(request->filter, request->profile, &from_ns, &to_ns);
    breakdown_init(&breakdown, table, request, view_grouping(request));
    for (size_t i = 0; i < store->counts.count; i++) {
        const struct counted *counted = &store->counts.items[i];
        if (!passes(&breakdown, counted))
            continue;
        struct breakdown_row *row = breakdown_row(
            &breakdown, breakdown_key(&breakdown, counted->thread, counted->function, 0));
        if (row)
            row->sums[0] += counted->count;
    }
    breakdown_rank(&breakdown);
    VIEW_ADD_COLUMNS(table, columns);
    breakdown_add_columns(&breakdown);
    for (size_t i = 0; i < breakdown.rows.count; i++) {
        const struct breakdown_row *row = &breakdown.rows.items[i];
        breakdown_start_row(&breakdown, row);
        table_put_unsigned(table, row->sums[0]);
        put_rate(table, row->sums[0], to_ns - from_ns);
        breakdown_put_names(&breakdown, row);
    }
    breakdown_deinit(&breakdown);
}

void view_counts_time(struct table *table, const struct view_request *request)
{
    static const struct column columns[] = {
        { "time_s", "Time (s)", COLUMN_SECONDS, false },
        { "duration_s", "For", COLUMN_DURATION, false },
        { "count", "Calls", COLUMN_NUMBER, false },
    };
    const struct exact_store *store = &request->profile->exact;
    struct breakdown breakdown;

    breakdown_init(&breakdown, table, request, (struct grouping){ { BY_THREAD, BY_FUNCTION }, 2 });
    VIEW_ADD_COLUMNS(table, columns);
    breakdown_add_columns(&breakdown);
    for (size_t i = 0; i < store->counts.count; i++) {
        const struct counted *counted = &store->counts.items[i];
        if (!passes(&breakdown, counted))
            continue;
        const struct breakdown_row row = {
            .key = breakdown_key(&breakdown, counted->thread, counted->function, 0),
        };
        table_add_row(table, counted->time_ns);
        table_put_seconds(table, counted->time_ns);
        table_put_seconds(table, counted->duration_ns);
        table_put_unsigned(table, counted->count);
        breakdown_put_names(&breakdown, &row);
    }
    breakdown_deinit(&breakdown);
}

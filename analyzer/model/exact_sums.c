#include "analyzer/model/exact_sums.h"

#include <stdlib.h>

#include "analyzer/model/names.h"

/* An inlined function that is instrumented reports itself, so no frame is added for it. */
static struct filter without_inlining(const struct filter *filter)
{
    struct filter plain = *filter;

    plain.transform_count = 0;
    for (size_t i = 0; i < filter->transform_count; i++) {
        if (filter->transforms[i].kind != TRANSFORM_SHOW_INLINED)
            plain.transforms[plain.transform_count++] = filter->transforms[i];
    }
    return plain;
}

void exact_sums_init(struct exact_sums *sums, struct table *table,
                     const struct view_request *request, struct grouping grouping)
{
    const struct exact_store *store = &request->profile->exact;
    const struct view_request plain = { request->profile, &sums->filter, grouping };

    sums->filter = without_inlining(request->filter);
    sums->timed = false;
    for (size_t i = 0; i < store->calls.count; i++)
        sums->timed |= store->calls.items[i].timed;
    sums->with_bytes = sums->timed && store->heaps.count > 0;
    breakdown_init(&sums->breakdown, table, &plain, grouping);
}

uint32_t exact_sums_select(struct breakdown *breakdown, const struct exact_call *call,
                           struct call_totals *totals)
{
    *totals = exact_call_between(call, breakdown->times.from_ns, breakdown->times.to_ns);
    const uint32_t path =
        call_totals_are_zero(*totals) ? ID_NONE : breakdown_path(breakdown, &call->site);

    /* A function that is charged to its callers gives them its time, but not its calls. */
    if (path != ID_NONE && breakdown_path_at(breakdown, path)->function !=
                               store_location_of(breakdown->profile, call->site.stack)->function)
        totals->count = 0;
    return path;
}

void exact_sums_add_shallow(uint64_t *sums, struct call_totals totals)
{
    sums[EXACT_CALLS] += totals.count;
    sums[EXACT_SHALLOW_NS] += totals.shallow_ns;
    sums[EXACT_SHALLOW_BYTES] += totals.shallow_bytes;
}

void exact_sums_add(struct breakdown *breakdown, size_t index, bool as_tree)
{
    const struct exact_call *call = &breakdown->profile->exact.calls.items[index];
    struct call_totals totals;
    const uint32_t innermost = exact_sums_select(breakdown, call, &totals);

    for (uint32_t path = innermost; path != ID_NONE && path != PATH_ROOT;
         path = breakdown_path_at(breakdown, path)->parent) {
        const uint32_t function = breakdown_path_at(breakdown, path)->function;
        if (!as_tree && (function == ID_CUT || !matcher_passes_code(&breakdown->matcher, function)))
            continue;
        struct row_key key = breakdown_key_of_path(breakdown, call->site.thread, path);
        key.path = as_tree ? path : PATH_ROOT;
        struct breakdown_row *row = breakdown_row(breakdown, key);
        if (!row)
            return;
        if (path == innermost)
            exact_sums_add_shallow(row->sums, totals);
        if (row->sums[EXACT_LAST_CALL] == index + 1)
            continue;
        row->sums[EXACT_LAST_CALL] = index + 1;
        row->sums[EXACT_DEEP_NS] += totals.shallow_ns;
        row->sums[EXACT_DEEP_BYTES] += totals.shallow_bytes;
    }
}

void exact_sums_add_columns(const struct exact_sums *sums)
{
    static const struct column times[] = {
        { "count", "Calls", COLUMN_NUMBER, false },
        { "deep_s", "Deep", COLUMN_DURATION, false },
        { "shallow_s", "Shallow", COLUMN_DURATION, false },
    };
    static const struct column bytes[] = {
        { "deep_bytes", "Deep heap", COLUMN_BYTES, false },
        { "shallow_bytes", "Shallow heap", COLUMN_BYTES, false },
    };

    VIEW_ADD_COLUMNS(sums->breakdown.table, times);
    if (sums->with_bytes)
        VIEW_ADD_COLUMNS(sums->breakdown.table, bytes);
}

void exact_sums_put_time(const struct exact_sums *sums, uint64_t time_ns)
{
    if (sums->timed)
        table_put_seconds(sums->breakdown.table, time_ns);
    else
        table_put_empty(sums->breakdown.table);
}

void exact_sums_start_row(const struct exact_sums *sums, const struct breakdown_row *row)
{
    struct table *table = sums->breakdown.table;

    breakdown_start_row(&sums->breakdown, row);
    table_put_unsigned(table, row->sums[EXACT_CALLS]);
    exact_sums_put_time(sums, row->sums[EXACT_DEEP_NS]);
    exact_sums_put_time(sums, row->sums[EXACT_SHALLOW_NS]);
    if (sums->with_bytes) {
        table_put_integer(table, (int64_t)row->sums[EXACT_DEEP_BYTES]);
        table_put_integer(table, (int64_t)row->sums[EXACT_SHALLOW_BYTES]);
    }
}

static uint64_t node_key(uint32_t thread, uint32_t stack)
{
    return (uint64_t)thread << 32 | stack;
}

/* Code that was inlined reports the return address of the function that it is part of. */
static bool was_inlined(const struct profile *profile, const struct hash_map *sites,
                        const struct exact_call *call)
{
    const uint32_t parent = profile->stacks.items[call->site.stack].parent;

    return hash_map_get(sites, node_key(call->site.thread, parent), call->call_site) != 0 &&
           profile->locations.items[call->call_site].function !=
               store_location_of(profile, parent)->function;
}

uint32_t *exact_sums_site_lines(struct profile *profile)
{
    const struct exact_store *store = &profile->exact;
    uint32_t *lines = calloc(store->calls.count + 1, sizeof *lines);
    struct hash_map sites = { 0 };
    bool good = lines != NULL;

    for (size_t i = 0; good && i < store->calls.count; i++) {
        const struct exact_call *call = &store->calls.items[i];
        good =
            hash_map_put(&sites, node_key(call->site.thread, call->site.stack), call->call_site, 1);
    }
    for (size_t i = 0; good && i < store->calls.count; i++) {
        const struct exact_call *call = &store->calls.items[i];
        if (call->call_site != ID_NONE && !was_inlined(profile, &sites, call))
            lines[i] = names_line(profile, call->call_site);
    }
    hash_map_deinit(&sites);
    if (good)
        return lines;
    free(lines);
    return NULL;
}

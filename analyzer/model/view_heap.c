/* The views of the heap: who allocates, how it grows, and what is live. */
#include <stdlib.h>

#include "analyzer/model/breakdown.h"
#include "analyzer/model/heap_peak.h"
#include "analyzer/model/view_exact_parts.h"
#include "base/clock.h"

enum heap_sum {
    ALLOCATED_BYTES,
    ALLOCATIONS,
    FREED_BYTES,
    FREES,
    SHORT_LIVED,
    AT_PEAK_BYTES,
    PEAK_BYTES,
    PEAK_BOUND,
};

enum block_sum {
    LIVE_BYTES,
    LIVE_BLOCKS,
    LEAST_SIZE,
    MOST_SIZE,
};

static void add_totals(uint64_t *sums, struct heap_totals totals)
{
    sums[ALLOCATED_BYTES] += totals.allocated_bytes;
    sums[ALLOCATIONS] += totals.allocations;
    sums[FREED_BYTES] += totals.freed_bytes;
    sums[FREES] += totals.frees;
    sums[SHORT_LIVED] += totals.short_lived;
    sums[AT_PEAK_BYTES] += totals.at_peak_bytes;
}

static bool sum_sites(struct breakdown *breakdown)
{
    const struct exact_store *store = &breakdown->profile->exact;
    const struct span range = { breakdown->times.from_ns, breakdown->times.to_ns };
    struct peak_member *members = calloc(store->sites.count + 1, sizeof *members);
    struct heap_peak *peaks = calloc(store->sites.count + 1, sizeof *peaks);
    size_t count = 0;

    for (size_t i = 0; members && i < store->sites.count; i++) {
        const struct heap_site *site = &store->sites.items[i];
        const uint32_t path = breakdown_passing_path(breakdown, &site->site);
        const struct process_heap *heap = &store->heaps.items[site->heap];
        if (path == ID_NONE || process_heap_end_ns(breakdown->profile, heap) <= range.from_ns)
            continue;
        struct breakdown_row *row =
            breakdown_row(breakdown, breakdown_key_of_path(breakdown, site->site.thread, path));
        if (!row)
            break;
        add_totals(row->sums, heap_site_between(site, range.from_ns, range.to_ns));
        members[count++] = (struct peak_member){ (uint32_t)(row - breakdown->rows.items), site };
    }

    const bool good = members && peaks && heap_peaks_find(store, members, count, range, peaks);
    for (size_t i = 0; good && i < breakdown->rows.count; i++) {
        breakdown->rows.items[i].sums[PEAK_BYTES] = peaks[i].bytes;
        breakdown->rows.items[i].sums[PEAK_BOUND] = peaks[i].bound;
    }
    free(members);
    free(peaks);
    return good;
}

void view_heap(struct table *table, const struct view_request *request)
{
    static const char *const bounds[] = { [PEAK_EXACT] = "",
                                          [PEAK_AT_LEAST] = "at least",
                                          [PEAK_AT_MOST] = "at most",
                                          [PEAK_ROUGH] = "about" };
    static const struct column columns[] = {
        { "allocations", "Allocations", COLUMN_NUMBER, false },
        { "allocated_bytes", "Allocated", COLUMN_BYTES, false },
        { "peak_bound", "Peak is", COLUMN_TEXT, false },
        { "peak_bytes", "Peak", COLUMN_BYTES, false },
        { "net_bytes", "Net", COLUMN_BYTES, false },
        { "short_lived", "Short-lived", COLUMN_NUMBER, false },
        { "frees", "Frees", COLUMN_NUMBER, true },
        { "at_peak_bytes", "At the process's peak", COLUMN_BYTES, true },
    };
    struct breakdown breakdown;

    breakdown_init(&breakdown, table, request, view_grouping(request));
    table->failed |= !sum_sites(&breakdown);
    breakdown_rank(&breakdown);
    VIEW_ADD_COLUMNS(table, columns);
    breakdown_add_columns(&breakdown);
    for (size_t i = 0; i < breakdown.rows.count; i++) {
        const struct breakdown_row *row = &breakdown.rows.items[i];
        const uint64_t *sums = row->sums;
        if (sums[ALLOCATIONS] == 0 && sums[FREES] == 0 && sums[PEAK_BYTES] == 0)
            continue;
        breakdown_start_row(&breakdown, row);
        table_put_unsigned(table, sums[ALLOCATIONS]);
        table_put_unsigned(table, sums[ALLOCATED_BYTES]);
        table_put_text(table, bounds[sums[PEAK_BOUND]]);
        table_put_unsigned(table, sums[PEAK_BYTES]);
        table_put_integer(table, (int64_t)(sums[ALLOCATED_BYTES] - sums[FREED_BYTES]));
        table_put_unsigned(table, sums[SHORT_LIVED]);
        table_put_unsigned(table, sums[FREES]);
        table_put_unsigned(table, sums[AT_PEAK_BYTES]);
        breakdown_put_names(&breakdown, row);
    }
    breakdown_deinit(&breakdown);
}

void view_heap_time(struct table *table, const struct view_request *request)
{
    static const struct column columns[] = {
        { "time_s", "Time (s)", COLUMN_SECONDS, false },
        { "live_blocks", "Live blocks", COLUMN_NUMBER, false },
        { "live_bytes", "Live", COLUMN_BYTES, false },
        { "peak_bytes", "Peak since last", COLUMN_BYTES, false },
    };
    const struct exact_store *store = &request->profile->exact;
    const struct view_times times = view_times(request);
    struct matcher matcher = { .profile = request->profile, .filter = request->filter };

    VIEW_ADD_COLUMNS(table, columns);
    view_add_key_columns(table, BY_PROCESS);
    for (size_t i = 0; i < store->heaps.count; i++) {
        const struct process_heap *heap = &store->heaps.items[i];
        const struct history *history = &heap->gauge.history;
        const size_t end = history_count_before(history, times.to_ns);
        if (!matcher_passes(&matcher, BY_PROCESS, heap->process))
            continue;
        for (size_t at = history_count_before(history, times.from_ns); at < end; at++) {
            const struct step *step = &history->steps.items[at];
            table_add_row(table, step->time_ns);
            table_put_seconds(table, step->time_ns);
            table_put_unsigned(table, step->level.live_blocks);
            table_put_unsigned(table, step->level.live_bytes);
            table_put_unsigned(table, step->level.peak_bytes);
            view_put_key(table, request->profile, BY_PROCESS, heap->process);
        }
    }
    matcher_deinit(&matcher);
}

/* Sites differ in the power of two that their sizes lie under. */
static uint32_t size_class(uint64_t size)
{
    uint32_t bits = 0;

    for (; size > 0; size >>= 1)
        bits++;
    return bits;
}

static void add_live_blocks(struct breakdown *breakdown, const struct heap_site *site)
{
    const struct heap_totals totals = heap_site_between(site, 0, breakdown->times.to_ns);
    const uint32_t path = breakdown_passing_path(breakdown, &site->site);

    if (path == ID_NONE || totals.allocations == totals.frees)
        return;
    struct row_key key = breakdown_key_of_path(breakdown, site->site.thread, path);
    key.path = path;
    key.variant = size_class(site->least_size);
    struct breakdown_row *row = breakdown_row(breakdown, key);
    if (!row)
        return;
    uint64_t *sums = row->sums;
    sums[LEAST_SIZE] =
        sums[LIVE_BLOCKS] == 0 ? site->least_size : MIN_OF(sums[LEAST_SIZE], site->least_size);
    sums[MOST_SIZE] = MAX_OF(sums[MOST_SIZE], site->most_size);
    sums[LIVE_BYTES] += totals.allocated_bytes - totals.freed_bytes;
    sums[LIVE_BLOCKS] += totals.allocations - totals.frees;
}

void view_heap_blocks(struct table *table, const struct view_request *request)
{
    static const struct column columns[] = {
        { "blocks", "Blocks", COLUMN_NUMBER, false },
        { "bytes", "Bytes", COLUMN_BYTES, false },
        { "least_size_bytes", "Size from", COLUMN_NUMBER, false },
        { "most_size_bytes", "Size to", COLUMN_NUMBER, false },
    };
    static const struct column stack[] = { { "stack", "Stack", COLUMN_NOTE, false } };
    const struct exact_store *store = &request->profile->exact;
    struct breakdown breakdown;

    breakdown_init(&breakdown, table, request, (struct grouping){ { BY_PROCESS, BY_LINE }, 2 });
    for (size_t i = 0; i < store->sites.count; i++) {
        const struct heap_site *site = &store->sites.items[i];
        const uint64_t end_ns =
            process_heap_end_ns(request->profile, &store->heaps.items[site->heap]);
        /* Asked for no time, each process shows what it had at its end. */
        if (breakdown.times.to_ns == TIME_NEVER || end_ns >= breakdown.times.to_ns)
            add_live_blocks(&breakdown, site);
    }
    breakdown_rank(&breakdown);
    VIEW_ADD_COLUMNS(table, columns);
    breakdown_add_columns(&breakdown);
    breakdown_make_details(&breakdown, BREAKDOWN_PLACE_COLUMNS);
    VIEW_ADD_COLUMNS(table, stack);
    for (size_t i = 0; i < breakdown.rows.count; i++) {
        const struct breakdown_row *row = &breakdown.rows.items[i];
        const bool alone = row->sums[LIVE_BLOCKS] == 1;
        breakdown_start_row(&breakdown, row);
        table_put_unsigned(table, row->sums[LIVE_BLOCKS]);
        table_put_unsigned(table, row->sums[LIVE_BYTES]);
        table_put_unsigned(table, row->sums[alone ? LIVE_BYTES : LEAST_SIZE]);
        table_put_unsigned(table, row->sums[alone ? LIVE_BYTES : MOST_SIZE]);
        breakdown_put_names(&breakdown, row);
        breakdown_put_stack(&breakdown, row->key.path);
    }
    breakdown_deinit(&breakdown);
}

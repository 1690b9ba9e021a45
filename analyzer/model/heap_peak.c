#include "analyzer/model/heap_peak.h"

/* What one gauge or site did between two readings. */
struct change {
    uint64_t time_ns;
    uint64_t before_bytes, peak_bytes, after_bytes;
};

/* The sites of one row in one process. */
struct sweep {
    const struct exact_store *store;
    struct span range;
    uint64_t first_bytes;
    ARRAY(struct change) changes;
    size_t gauges, bare_sites;
    bool failed;
};

static int compare_members(const void *left, const void *right)
{
    const struct peak_member *a = left;
    const struct peak_member *b = right;

    if (a->row != b->row)
        return a->row < b->row ? -1 : 1;
    if (a->site->heap != b->site->heap)
        return a->site->heap < b->site->heap ? -1 : 1;
    return (a->site->owner > b->site->owner) - (a->site->owner < b->site->owner);
}

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left;
    const struct change *b = right;

    return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

static uint64_t live_bytes(const struct step *step, bool of_gauge)
{
    return of_gauge ? step->level.live_bytes : step->heap.allocated_bytes - step->heap.freed_bytes;
}

static void add_history(struct sweep *sweep, const struct history *history, bool of_gauge)
{
    const size_t end = history_count_before(history, sweep->range.to_ns);
    uint64_t bytes = live_bytes(history_before(history, sweep->range.from_ns), of_gauge);

    sweep->first_bytes += bytes;
    for (size_t i = history_count_before(history, sweep->range.from_ns); i < end; i++) {
        const struct step *step = &history->steps.items[i];
        const uint64_t after = live_bytes(step, of_gauge);
        struct change *change = ARRAY_PUSH(&sweep->changes);
        if (!change) {
            sweep->failed = true;
            return;
        }
        *change = (struct change){ step->time_ns, bytes, of_gauge ? step->level.peak_bytes : after,
                                   after };
        bytes = after;
    }
}

/* A gauge serves only for all of its sites together. */
static bool add_gauge(struct sweep *sweep, const struct heap_gauge *gauge, size_t site_count)
{
    if (gauge->site_count != site_count || gauge->history.steps.count == 0)
        return false;
    sweep->gauges++;
    add_history(sweep, &gauge->history, true);
    return true;
}

static void add_owners(struct sweep *sweep, const struct peak_member *members, size_t count)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        const uint32_t owner = members[first].site->owner;
        while (end < count && members[end].site->owner == owner)
            end++;
        if (add_gauge(sweep, &sweep->store->owners.items[owner], end - first))
            continue;
        for (size_t i = first; i < end; i++)
            add_history(sweep, &members[i].site->history, false);
        sweep->bare_sites += end - first;
    }
}

/* Between readings, a site held its largest block, and all held their parts of the process's peak.
 * When that was is not known, so it counts only for sites whose whole life is in the range. */
static uint64_t known_bytes(const struct peak_member *members, size_t count, struct span range)
{
    uint64_t at_peak = 0;
    uint64_t largest = 0;

    for (size_t i = 0; i < count; i++) {
        const struct history *history = &members[i].site->history;
        if (history_count_before(history, range.from_ns) > 0 ||
            history_count_before(history, range.to_ns) < history->steps.count)
            continue;
        at_peak += history_before(history, range.to_ns)->heap.at_peak_bytes;
        largest = MAX_OF(largest, members[i].site->most_size);
    }
    return MAX_OF(at_peak, largest);
}

static uint64_t highest_of(struct sweep *sweep)
{
    uint64_t live = sweep->first_bytes;
    uint64_t highest = live;

    ARRAY_SORT(&sweep->changes, compare_changes);
    const struct change *changes = sweep->changes.items;
    for (size_t i = 0; i < sweep->changes.count;) {
        const uint64_t time_ns = changes[i].time_ns;
        uint64_t excess = 0;
        for (; i < sweep->changes.count && changes[i].time_ns == time_ns; i++) {
            live += changes[i].after_bytes - changes[i].before_bytes;
            excess += changes[i].peak_bytes - changes[i].after_bytes;
        }
        highest = MAX_OF(highest, live + excess);
    }
    return highest;
}

static struct heap_peak peak_in_process(struct sweep *sweep, const struct peak_member *members,
                                        size_t count)
{
    if (!add_gauge(sweep, &sweep->store->heaps.items[members->site->heap].gauge, count))
        add_owners(sweep, members, count);

    const uint64_t swept = highest_of(sweep);
    const uint64_t known = sweep->bare_sites > 0 ? known_bytes(members, count, sweep->range) : 0;
    const bool summed = sweep->gauges > 1 || (sweep->gauges > 0 && sweep->bare_sites > 0);
    struct heap_peak peak = { MAX_OF(swept, known), summed ? PEAK_AT_MOST : PEAK_EXACT };
    if (sweep->bare_sites > 0)
        peak.bound |= PEAK_AT_LEAST;
    return peak;
}

bool heap_peaks_find(const struct exact_store *store, struct peak_member *members, size_t count,
                     struct span range, struct heap_peak *peaks)
{
    bool good = true;

    array_sort(members, count, sizeof *members, compare_members);
    for (size_t first = 0, end = 0; first < count && good; first = end) {
        const struct peak_member *leader = &members[first];
        struct sweep sweep = { .store = store, .range = range };
        while (end < count && members[end].row == leader->row &&
               members[end].site->heap == leader->site->heap)
            end++;

        const struct heap_peak peak = peak_in_process(&sweep, leader, end - first);
        struct heap_peak *highest = &peaks[leader->row];
        highest->bytes = MAX_OF(highest->bytes, peak.bytes);
        highest->bound |= peak.bound;
        good = !sweep.failed;
        ARRAY_DEINIT(&sweep.changes);
    }
    return good;
}

#include "analyzer/model/exact_series.h"

#include <math.h>

#include "analyzer/model/breakdown.h"
#include "base/clock.h"

/* Until they are summed up, the series' points are changes. */
struct plotter {
    struct series *series;
    struct breakdown breakdown;
    uint32_t thread, function;
};

bool profile_has_heap(const struct profile *profile)
{
    return profile->exact.heaps.count > 0;
}

bool profile_has_exact_calls(const struct profile *profile)
{
    return profile->exact.calls.count > 0;
}

static void add_change(struct plotter *plotter, uint64_t time_ns, double change)
{
    struct point *point = change != 0 ? ARRAY_PUSH(&plotter->series->points) : NULL;

    if (point)
        *point = (struct point){ time_ns, change };
    plotter->breakdown.table->failed |= change != 0 && !point;
}

static bool is_chosen(const struct plotter *plotter, uint32_t thread, uint32_t function)
{
    return (plotter->thread == ID_NONE || plotter->thread == thread) &&
           (plotter->function == ID_NONE || plotter->function == function);
}

static bool passes(struct plotter *plotter, const struct site *site)
{
    const uint32_t path = breakdown_passing_path(&plotter->breakdown, site);

    return path != ID_NONE &&
           is_chosen(plotter, site->thread, breakdown_path_at(&plotter->breakdown, path)->function);
}

static uint64_t end_of(const struct profile *profile, const struct process_heap *heap,
                       const struct history *history)
{
    return MAX_OF(process_heap_end_ns(profile, heap),
                  history_before(history, TIME_NEVER)->time_ns + 1);
}

static void add_site(struct plotter *plotter, const struct heap_site *site)
{
    const struct profile *profile = plotter->breakdown.profile;
    double live = 0;

    for (size_t i = 0; i < site->history.steps.count; i++) {
        const struct step *step = &site->history.steps.items[i];
        const double bytes = (double)(step->heap.allocated_bytes - step->heap.freed_bytes);
        add_change(plotter, step->time_ns, bytes - live);
        live = bytes;
    }
    add_change(plotter, end_of(profile, &profile->exact.heaps.items[site->heap], &site->history),
               -live);
}

/* When a peak came is known only to a reading, so it is drawn for the time that one lasts. */
static void add_peaks(struct plotter *plotter, const struct process_heap *heap)
{
    const uint64_t longest_reading_ns = 250 * NS_PER_MS;
    const struct profile *profile = plotter->breakdown.profile;
    const struct history *history = &heap->gauge.history;
    uint64_t since_ns = profile_recording(profile, heap->recording)->from_ns;
    double live = 0;

    for (size_t i = 0; i < history->steps.count; i++) {
        const struct step *step = &history->steps.items[i];
        const double peak = (double)step->level.peak_bytes;
        add_change(plotter,
                   MAX_OF(since_ns, step->time_ns - MIN_OF(step->time_ns, longest_reading_ns)),
                   peak - live);
        live = (double)step->level.live_bytes;
        add_change(plotter, step->time_ns, live - peak);
        since_ns = step->time_ns;
    }
    add_change(plotter, end_of(profile, heap, history), -live);
}

static void add_calls(struct plotter *plotter, const struct history *history)
{
    for (size_t i = 0; i < history->steps.count; i++) {
        const struct step *step = &history->steps.items[i];
        add_change(plotter, step->time_ns,
                   (double)(step->calls.count - (i > 0 ? step[-1].calls.count : 0)));
    }
}

static void add_counted(struct plotter *plotter, const struct counted *counted)
{
    struct matcher *matcher = &plotter->breakdown.matcher;

    if (counted->duration_ns == 0 || !is_chosen(plotter, counted->thread, counted->function) ||
        !matcher_passes(matcher, BY_THREAD, counted->thread) ||
        !matcher_passes_code(matcher, counted->function))
        return;
    /* Whole numbers add up and cancel exactly. */
    const double rate = round((double)counted->count * NS_PER_S / (double)counted->duration_ns);
    add_change(plotter, counted->time_ns, rate);
    add_change(plotter, counted->time_ns + counted->duration_ns, -rate);
}

static void add_changes(struct plotter *plotter, enum exact_quantity quantity)
{
    const struct exact_store *store = &plotter->breakdown.profile->exact;

    for (size_t i = 0; quantity == EXACT_LIVE_BYTES && i < store->sites.count; i++) {
        if (passes(plotter, &store->sites.items[i].site))
            add_site(plotter, &store->sites.items[i]);
    }
    for (size_t i = 0; quantity == EXACT_PEAK_BYTES && i < store->heaps.count; i++) {
        if (matcher_passes(&plotter->breakdown.matcher, BY_PROCESS, store->heaps.items[i].process))
            add_peaks(plotter, &store->heaps.items[i]);
    }
    for (size_t i = 0; quantity == EXACT_CALLS_SO_FAR && i < store->calls.count; i++) {
        if (passes(plotter, &store->calls.items[i].site))
            add_calls(plotter, &store->calls.items[i].history);
    }
    for (size_t i = 0; quantity == EXACT_COUNTS_A_SECOND && i < store->counts.count; i++)
        add_counted(plotter, &store->counts.items[i]);
}

static int compare_points(const void *left, const void *right)
{
    const struct point *a = left;
    const struct point *b = right;

    return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

static void sum_up(struct series *series)
{
    struct point *points = series->points.items;
    size_t kept = 0;
    double sum = 0;

    ARRAY_SORT(&series->points, compare_points);
    for (size_t i = 0; i < series->points.count; i++) {
        sum += points[i].value;
        if (i + 1 == series->points.count || points[i + 1].time_ns != points[i].time_ns)
            points[kept++] = (struct point){ points[i].time_ns, sum };
    }
    series->points.count = kept;
}

bool exact_series_fill(struct series *series, struct profile *profile, const struct filter *filter,
                       enum exact_quantity quantity, uint32_t thread, uint32_t function)
{
    const struct view_request request = { .profile = profile, .filter = filter };
    struct plotter plotter = { .series = series, .thread = thread, .function = function };
    struct table outcome = { 0 };

    series->points.count = 0;
    outcome.failed = !ARRAY_PUSH(&series->points); /* all start from nothing */
    breakdown_init(&plotter.breakdown, &outcome, &request, view_grouping(&request));
    add_changes(&plotter, quantity);
    breakdown_deinit(&plotter.breakdown);
    sum_up(series);
    return !outcome.failed;
}

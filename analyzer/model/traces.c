#include "analyzer/model/traces.h"

#include <math.h>

#include "analyzer/model/time_account.h"
#include "base/clock.h"
#include "base/sorted.h"

size_t profile_series_count(const struct profile *profile)
{
    return profile->traces.series.count;
}

const struct series *profile_series(const struct profile *profile, size_t index)
{
    return &profile->traces.series.items[index];
}

const struct series *profile_priorities(const struct profile *profile, uint32_t thread)
{
    return trace_store_find(profile, SERIES_PRIORITY, thread, NULL);
}

const struct event *profile_events(const struct profile *profile, size_t *count)
{
    *count = profile->traces.events.count;
    return profile->traces.events.items;
}

const struct code_map *profile_code_maps(const struct profile *profile, size_t *count)
{
    *count = profile->traces.code_maps.count;
    return profile->traces.code_maps.items;
}

/* The first point at the time itself, or else the one that holds then, or else the first. */
static size_t find_point(const struct series *series, uint64_t time_ns)
{
    const struct point *points = series->points.items;
    const size_t first = time_ns > 0 ? SORTED_RANK(&series->points, time_ns - 1) : 0;
    const bool exact = first < series->points.count && points[first].time_ns == time_ns;

    return exact || first == 0 ? first : first - 1;
}

struct series_summary series_summarise(const struct series *series, uint64_t from_ns,
                                       uint64_t to_ns)
{
    const struct point *points = series->points.items;
    const size_t count = series->points.count;
    struct series_summary summary = { NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN };
    double seconds = 0;
    double mean = 0;
    double squares = 0;

    for (size_t i = find_point(series, from_ns); i < count && points[i].time_ns <= to_ns; i++) {
        const double value = points[i].value;
        const struct span held = { points[i].time_ns,
                                   i + 1 < count ? points[i + 1].time_ns : to_ns };
        /* A point at the range's end counts only when it is the last word. */
        const bool is_next = held.from_ns == to_ns && held.to_ns > to_ns;
        if (isnan(value) || is_next)
            continue;
        summary.first = isnan(summary.first) ? value : summary.first;
        summary.last = value;
        summary.min = fmin(summary.min, value);
        summary.max = fmax(summary.max, value);

        const double weight =
            (double)span_overlap(held, (struct span){ from_ns, to_ns }) / NS_PER_S;
        if (weight > 0) {
            const double step = value - mean;
            seconds += weight;
            mean += step * weight / seconds;
            squares += weight * step * (value - mean);
        }
    }
    if (!isnan(summary.first)) {
        summary.mean = seconds > 0 ? mean : summary.last;
        summary.variance = seconds > 0 ? fmax(squares / seconds, 0) : 0;
        summary.integral = mean * seconds;
        summary.seconds = seconds;
    }
    return summary;
}

void series_resample(const struct series *series, uint64_t from_ns, uint64_t to_ns, double *means,
                     size_t columns)
{
    const double step_ns = to_ns > from_ns ? (double)(to_ns - from_ns) / (double)columns : 0;

    for (size_t i = 0; i < columns; i++)
        means[i] = series_summarise(series, from_ns + (uint64_t)(step_ns * (double)i),
                                    from_ns + (uint64_t)(step_ns * (double)(i + 1)))
                       .mean;
}

/* The views with one row for each process, supply, counter or thread, over the filter's time. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/model/matcher.h"
#include "analyzer/model/time_account.h"
#include "analyzer/model/view_parts.h"
#include "base/clock.h"
#include "base/text.h"

#define SECONDS_PER_HOUR 3600.0

static struct series_summary summarise(const struct view_request *request,
                                       const struct series *series)
{
    static const struct series none = { 0 };
    uint64_t from_ns = 0;
    uint64_t to_ns = 0;

    filter_times(request->filter, request->profile, &from_ns, &to_ns);
    return series_summarise(series ? series : &none, from_ns, to_ns);
}

/* Of the series of another kind that belongs to the same process or supply. */
static struct series_summary summarise_sibling(const struct view_request *request,
                                               const struct series *series, enum series_kind kind)
{
    return summarise(request,
                     trace_store_find(request->profile, kind, series->owner, series->name));
}

struct series_row {
    const struct series *series;
    size_t index;
    struct series_summary summary;
    const void *context;
};

typedef void (*summary_putter)(struct table *table, const struct view_request *request,
                               const struct series_row *row);

static void list_series(struct table *table, const struct view_request *request,
                        enum series_kind kind, summary_putter put, const void *context)
{
    struct matcher matcher = { .profile = request->profile, .filter = request->filter };

    for (size_t i = 0; i < profile_series_count(request->profile); i++) {
        const struct series *series = profile_series(request->profile, i);
        if (series->kind != kind ||
            (series->owner != ID_NONE && !matcher_passes(&matcher, BY_PROCESS, series->owner)))
            continue;
        const struct series_summary summary = summarise(request, series);
        if (isnan(summary.first))
            continue;
        table_add_row(table, i);
        put(table, request, &(struct series_row){ series, i, summary, context });
    }
    matcher_deinit(&matcher);
}

static void put_memory(struct table *table, const struct view_request *request,
                       const struct series_row *row)
{
    const struct series *series = row->series;
    const struct series_summary rss = row->summary;

    table_put_real(table, rss.max);
    table_put_real(table, rss.last);
    table_put_real(table, rss.last - rss.first);
    table_put_real(table, round(rss.mean));
    table_put_real(table, summarise_sibling(request, series, SERIES_HEAP).max);
    table_put_real(table, summarise_sibling(request, series, SERIES_STACK).max);
    view_put_key(table, request->profile, BY_PROCESS, series->owner);
}

void view_memory_summary(struct table *table, const struct view_request *request)
{
    static const struct column columns[] = {
        { "peak_rss_bytes", "Peak", COLUMN_BYTES, false },
        { "last_rss_bytes", "Last", COLUMN_BYTES, false },
        { "rss_growth_bytes", "Growth", COLUMN_BYTES, false },
        { "mean_rss_bytes", "Mean", COLUMN_BYTES, true },
        { "peak_heap_bytes", "Peak heap", COLUMN_BYTES, false },
        { "peak_stack_bytes", "Peak stack", COLUMN_BYTES, false },
    };

    VIEW_ADD_COLUMNS(table, columns);
    view_add_key_columns(table, BY_PROCESS);
    list_series(table, request, SERIES_RSS, put_memory, NULL);
    table_sort(table, 0, true);
}

struct battery {
    double
        capacity_mah; /* when full or, where that is unknown, the most that it was seen to hold */
    bool charging;    /* within the filter's time */
};

/* By the index of each supply's series of power. The caller frees it; NULL when memory runs out. */
static struct battery *find_batteries(const struct view_request *request)
{
    const struct trace_store *traces = &request->profile->traces;
    const struct view_times times = view_times(request);
    struct battery *batteries = calloc(traces->series.count + 1, sizeof *batteries);

    for (size_t i = 0; batteries && i < traces->readings.count; i++) {
        const struct reading *reading = &traces->readings.items[i];
        const struct series *series =
            reading->type == RECORD_POWER
                ? trace_store_find(request->profile, SERIES_POWER, ID_NONE, reading->power.supply)
                : NULL;
        if (!series)
            continue;
        struct battery *battery = &batteries[series - traces->series.items];
        battery->capacity_mah =
            fmax(battery->capacity_mah, fmax(reading_milli(reading->power.full_charge_uah),
                                             reading_milli(reading->power.charge_uah)));
        if (reading->time_ns <= times.from_ns)
            battery->charging = false;
        if (reading->time_ns < times.to_ns)
            battery->charging |= strcmp(reading->power.status, "Charging") == 0;
    }
    return batteries;
}

static void put_power(struct table *table, const struct view_request *request,
                      const struct series_row *row)
{
    const struct series *series = row->series;
    const struct series_summary power = row->summary;
    const struct battery *battery = (const struct battery *)row->context + row->index;
    /* The current of a battery that is charging says nothing of what the device draws. */
    const bool has_life = !battery->charging && battery->capacity_mah > 0;
    const double volts = summarise_sibling(request, series, SERIES_VOLTAGE).mean;
    const double measured_ma = fabs(summarise_sibling(request, series, SERIES_CURRENT).mean);
    const double drawn_ma = isnan(measured_ma) ? power.mean / volts : measured_ma;

    table_put_text(table, series->name);
    table_put_real(table, power.mean);
    table_put_real(table, power.min);
    table_put_real(table, power.max);
    table_put_real(table, power.variance);
    table_put_real(table, power.integral);
    table_put_real(table, power.integral / SECONDS_PER_HOUR);
    table_put_real(table, has_life ? battery->capacity_mah / drawn_ma : NAN);
    table_put_real(table, power.seconds);
}

void view_power_summary(struct table *table, const struct view_request *request)
{
    static const struct column columns[] = {
        { "supply", "Supply", COLUMN_TEXT, false },
        { "mean_mw", "Mean mW", COLUMN_REAL, false },
        { "min_mw", "Min mW", COLUMN_REAL, false },
        { "max_mw", "Max mW", COLUMN_REAL, false },
        { "variance_mw2", "Variance", COLUMN_REAL, false },
        { "energy_mj", "Energy mJ", COLUMN_REAL, false },
        { "energy_mwh", "Energy mWh", COLUMN_REAL, true },
        { "battery_life_h", "Battery life (h)", COLUMN_REAL, false },
        { "duration_s", "For (s)", COLUMN_SECONDS, true },
    };
    struct battery *batteries = find_batteries(request);

    VIEW_ADD_COLUMNS(table, columns);
    table->failed |= !batteries;
    if (batteries)
        list_series(table, request, SERIES_POWER, put_power, batteries);
    free(batteries);
}

static void put_counter(struct table *table, const struct view_request *request,
                        const struct series_row *row)
{
    const struct series *series = row->series;
    const struct series_summary summary = row->summary;

    (void)request;
    table_put_text(table, series->name);
    table_put_real(table, summary.mean);
    table_put_real(table, summary.min);
    table_put_real(table, summary.max);
    table_put_real(table, summary.last);
    table_put_text(table, series->unit);
    /* Summed over time, a rate gives a count; other units give nothing of use. */
    table_put_real(table, text_ends_with(series->unit, "/s") ? summary.integral : NAN);
}

void view_counter_summary(struct table *table, const struct view_request *request)
{
    static const struct column columns[] = {
        { "counter", "Counter", COLUMN_TEXT, false }, { "mean", "Mean", COLUMN_REAL, false },
        { "min", "Min", COLUMN_REAL, false },         { "max", "Max", COLUMN_REAL, false },
        { "last", "Last", COLUMN_REAL, false },       { "unit", "Unit", COLUMN_TEXT, false },
        { "sum", "Sum", COLUMN_REAL, false },
    };

    VIEW_ADD_COLUMNS(table, columns);
    list_series(table, request, SERIES_COUNTER, put_counter, NULL);
}

static uint64_t busy_ns_of(const struct profile *profile, const struct site *site)
{
    return site->thread == ID_IDLE ? 0 : store_period(profile, site->recording);
}

/* Threads share a stretch's energy by their CPU time. What they leave of one CPU is idle's. */
static void share_stretch(const struct profile *profile, struct span stretch, double power_mw,
                          double *energy_mj)
{
    const struct sample_set *set = &profile->samples[MEASURE_CPU];
    const size_t first = sample_set_find(set, stretch.from_ns);
    const size_t end = sample_set_find(set, stretch.to_ns);
    const uint64_t length_ns = stretch.to_ns - stretch.from_ns;
    uint64_t busy_ns = 0;

    for (size_t i = first; i < end; i++)
        busy_ns += busy_ns_of(profile, sample_set_owner(set, i));

    const uint64_t whole_ns = MAX_OF(busy_ns, length_ns);
    const double mj_per_ns = power_mw * (double)length_ns / NS_PER_S / (double)whole_ns;
    for (size_t i = first; i < end; i++) {
        const struct site *site = sample_set_owner(set, i);
        energy_mj[site->thread] += mj_per_ns * (double)busy_ns_of(profile, site);
    }
    energy_mj[ID_IDLE] += mj_per_ns * (double)(whole_ns - busy_ns);
}

static void share_energy(const struct view_request *request, const struct series *power,
                         double *energy_mj)
{
    const struct point *points = power->points.items;
    struct span range = { 0 };

    filter_times(request->filter, request->profile, &range.from_ns, &range.to_ns);
    for (size_t i = 0; i < power->points.count; i++) {
        const uint64_t next_ns = i + 1 < power->points.count ? points[i + 1].time_ns : range.to_ns;
        const struct span stretch = { MAX_OF(points[i].time_ns, range.from_ns),
                                      MIN_OF(next_ns, range.to_ns) };
        if (stretch.to_ns > stretch.from_ns && !isnan(points[i].value))
            share_stretch(request->profile, stretch, points[i].value, energy_mj);
    }
}

static void list_energy(struct table *table, const struct view_request *request,
                        const struct series *power)
{
    struct profile *profile = request->profile;
    struct matcher matcher = { .profile = profile, .filter = request->filter };
    double *energy_mj = calloc(profile->threads.count, sizeof *energy_mj);
    double total_mj = 0;

    if (!energy_mj) {
        table->failed = true;
        return;
    }
    share_energy(request, power, energy_mj);
    for (uint32_t thread = 0; thread < profile->threads.count; thread++) {
        if (!matcher_passes(&matcher, BY_THREAD, thread))
            energy_mj[thread] = 0;
        total_mj += energy_mj[thread];
    }
    for (uint32_t thread = 0; thread < profile->threads.count; thread++) {
        if (energy_mj[thread] <= 0)
            continue;
        table_add_row(table, thread);
        table_put_real(table, energy_mj[thread]);
        table_put_real(table, 100 * energy_mj[thread] / total_mj);
        table_put_text(table, power->name);
        view_put_key(table, profile, BY_PROCESS, profile_thread(profile, thread)->process);
        view_put_key(table, profile, BY_THREAD, thread);
    }
    matcher_deinit(&matcher);
    free(energy_mj);
}

void view_energy(struct table *table, const struct view_request *request)
{
    static const struct column columns[] = {
        { "estimated_energy_mj", "Estimated mJ", COLUMN_REAL, false },
        { "percent", "Share", COLUMN_PERCENT, false },
        { "supply", "Supply", COLUMN_TEXT, false },
    };

    VIEW_ADD_COLUMNS(table, columns);
    view_add_key_columns(table, BY_PROCESS);
    view_add_key_columns(table, BY_THREAD);
    for (size_t i = 0; i < profile_series_count(request->profile); i++) {
        if (profile_series(request->profile, i)->kind == SERIES_POWER)
            list_energy(table, request, profile_series(request->profile, i));
    }
    table_sort(table, 0, true);
}

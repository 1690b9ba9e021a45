#include "analyzer/model/time_account.h"

#include "base/clock.h"
#include "format/limits.h"

/* Spans that meet can be this far apart once their times and lengths have been rounded. */
#define SPAN_ROUNDING_NS (2 * NS_PER_US)

enum {
    THROTTLE_LOOK_BACK = 4096 /* samples */
};

/* The first span that ends at or after the time. */
static size_t find_span(const struct spans *spans, uint64_t time_ns)
{
    size_t first = 0;

    for (size_t end = spans->list.count; first < end;) {
        const size_t middle = first + (end - first) / 2;
        if (spans->list.items[middle].to_ns < time_ns)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

/* Widens `earlier` by a span that starts no sooner, if the two meet. */
static bool span_join(struct span *earlier, struct span later)
{
    if (later.from_ns > earlier->to_ns + SPAN_ROUNDING_NS)
        return false;
    earlier->to_ns = MAX_OF(earlier->to_ns, later.to_ns);
    return true;
}

static bool spans_add(struct spans *spans, struct span span)
{
    struct span *last = spans->list.count > 0 ? &spans->list.items[spans->list.count - 1] : NULL;

    if (last && span.from_ns < last->from_ns)
        spans->unsettled = true;
    else if (last && span_join(last, span))
        return true;

    struct span *added = ARRAY_PUSH(&spans->list);
    if (added)
        *added = span;
    return added != NULL;
}

static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left;
    const struct span *b = right;

    return a->from_ns < b->from_ns ? -1 : a->from_ns > b->from_ns;
}

static void spans_settle(struct spans *spans)
{
    size_t last = 0;

    if (!spans->unsettled)
        return;
    ARRAY_SORT(&spans->list, compare_spans);
    for (size_t i = 1; i < spans->list.count; i++) {
        if (!span_join(&spans->list.items[last], spans->list.items[i]))
            spans->list.items[++last] = spans->list.items[i];
    }
    spans->list.count = last + 1;
    spans->unsettled = false;
}

void time_account_add_span(struct profile *profile, uint32_t cpu, struct span span)
{
    struct stored_recording *recording = store_newest(profile);

    store_check(profile, spans_add(&recording->covered, span));
    if (cpu >= FORMAT_MAX_CPUS || !recording->has_idle_task)
        return;
    while (recording->cpu_time.count <= cpu) {
        if (!store_check(profile, ARRAY_PUSH(&recording->cpu_time) != NULL))
            return;
    }
    store_check(profile, spans_add(&recording->cpu_time.items[cpu], span));
    profile->totals.cpus = MAX_OF(profile->totals.cpus, cpu + 1);
}

/* How much of `range` the spans cover. */
static uint64_t spans_overlap(const struct spans *spans, struct span range)
{
    uint64_t sum = 0;

    for (size_t i = find_span(spans, range.from_ns);
         i < spans->list.count && spans->list.items[i].from_ns < range.to_ns; i++)
        sum += span_overlap(spans->list.items[i], range);
    return sum;
}

bool time_account_covers(const struct profile *profile, struct span range)
{
    for (size_t i = 0; i < profile->recordings.count; i++) {
        const struct stored_recording *recording = &profile->recordings.items[i];
        const struct span extent = { recording->facts.from_ns, recording->facts.to_ns };
        if (recording->covered.list.count > 0 ? spans_overlap(&recording->covered, range) > 0
                                              : span_overlap(extent, range) > 0)
            return true;
    }
    return false;
}

bool loss_is_of_samples(const struct loss *loss)
{
    return !loss->harmless &&
           (loss->kind == LOSS_RING || loss->kind == LOSS_QUEUE || loss->kind == LOSS_THROTTLED ||
            loss->kind == LOSS_OUTPUT || loss->kind == LOSS_MISSING);
}

/* The kernel counts samples from tick to tick, and a sleeping CPU has no ticks: so it throttles
 * CPUs that do nothing. Such a CPU's last sample is of the idle task. */
static bool throttled_while_idle(const struct profile *profile, const struct loss *loss)
{
    const struct sample_set *set = &profile->samples[MEASURE_CPU];
    const uint64_t slack_ns = store_period(profile, loss->recording) / 2;
    size_t at = sample_set_find(set, loss->time_ns + slack_ns);

    if (loss->kind != LOSS_THROTTLED || !profile->recordings.items[loss->recording].has_idle_task)
        return false;
    for (size_t steps = 0; at > 0 && steps < THROTTLE_LOOK_BACK; steps++) {
        const struct site *site = sample_set_owner(set, --at);
        if (site->cpu == loss->cpu)
            return site->thread == ID_IDLE;
    }
    return true;
}

static void judge_losses(struct profile *profile)
{
    for (; profile->judged_losses < profile->losses.count; profile->judged_losses++) {
        struct loss *loss = &profile->losses.items[profile->judged_losses];
        struct recording *facts = &profile->recordings.items[loss->recording].facts;

        loss->harmless = throttled_while_idle(profile, loss);
        if (loss->harmless || loss->kind >= COUNT_OF(facts->losses))
            continue;
        facts->losses[loss->kind] += loss->count;
        if (loss_is_of_samples(loss))
            facts->lost_samples += loss->count;
        if (loss->kind == LOSS_DAMAGED)
            facts->damaged_bytes += loss->count;
    }
}

void time_account_settle(struct profile *profile)
{
    struct stored_recording *recording = store_newest(profile);

    spans_settle(&recording->covered);
    for (size_t cpu = 0; cpu < recording->cpu_time.count; cpu++)
        spans_settle(&recording->cpu_time.items[cpu]);
    judge_losses(profile);
}

/* The part of a loss's samples that falls within the range. */
static double share_within(const struct loss *loss, struct span range)
{
    const struct span extent = { loss->time_ns, loss->time_ns + MAX_OF(loss->duration_ns, 1) };

    return (double)span_overlap(extent, range) / (double)(extent.to_ns - extent.from_ns);
}

void time_account_observed(const struct profile *profile, uint32_t recording, struct span range,
                           double *observed_ns)
{
    const struct stored_recording *stored = &profile->recordings.items[recording];
    const size_t cpus = stored->cpu_time.count;
    double lost_on_each_ns = 0;

    for (size_t cpu = 0; cpu < cpus; cpu++)
        observed_ns[cpu] = (double)spans_overlap(&stored->cpu_time.items[cpu], range);
    for (size_t i = 0; i < profile->losses.count; i++) {
        const struct loss *loss = &profile->losses.items[i];
        /* Segments that went missing took their spans with them. */
        const bool within_spans = loss->kind != LOSS_OUTPUT && loss->kind != LOSS_MISSING;
        if (loss->recording != recording || !loss_is_of_samples(loss) || !within_spans)
            continue;
        const double lost_ns = (double)loss->count * share_within(loss, range) *
                               (double)stored->facts.header.period_ns;
        if (loss->cpu < cpus)
            observed_ns[loss->cpu] -= lost_ns;
        else if (loss->cpu == CPU_UNKNOWN)
            lost_on_each_ns += lost_ns / stored->facts.header.cpus;
    }
    for (size_t cpu = 0; cpu < cpus; cpu++)
        observed_ns[cpu] = MAX_OF(observed_ns[cpu] - lost_on_each_ns, 0);
}

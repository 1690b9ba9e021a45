#include "device/sampler/preload/tick_rate.h"

#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "device/preload/counter.h"
#include "format/limits.h"

enum {
    TRIES = 4
};

/* Of a few tries, the one that was interrupted least. */
static struct tick_moment read_moment(void)
{
    struct tick_moment best = { 0 };
    uint64_t shortest_ns = UINT64_MAX;

    for (unsigned i = 0; i < TRIES; i++) {
        const uint64_t before_ns = clock_now_ns();
        const uint64_t ticks = counter_read();
        const uint64_t taken_ns = clock_now_ns() - before_ns;
        if (taken_ns < shortest_ns)
            best = (struct tick_moment){ ticks, before_ns + taken_ns / 2 };
        shortest_ns = MIN_OF(shortest_ns, taken_ns);
    }
    return best;
}

void tick_rate_init(struct tick_rate *rate)
{
    char source[64];

    *rate = (struct tick_rate){ 0 };
    if (file_read_text("/sys/devices/system/clocksource/clocksource0/current_clocksource", source,
                       sizeof source) <= 1 ||
        strcmp(text_trim(source), COUNTER_CLOCK_SOURCE) != 0)
        return;
    rate->has_counter = true;
    rate->first = rate->latest = read_moment();
}

void tick_rate_update(struct tick_rate *rate)
{
    if (rate->has_counter)
        rate->latest = read_moment();
}

static double tick_ns(const struct tick_rate *rate)
{
    if (rate->latest.ticks <= rate->first.ticks || rate->latest.ns <= rate->first.ns)
        return 1;
    return (double)(rate->latest.ns - rate->first.ns) /
           (double)(rate->latest.ticks - rate->first.ticks);
}

uint64_t tick_rate_duration_ns(const struct tick_rate *rate, uint64_t ticks)
{
    const double duration_ns = (double)ticks * tick_ns(rate);

    return (uint64_t)MIN_OF(duration_ns, (double)FORMAT_MAX_TIME_NS);
}

uint64_t tick_rate_ticks_at(const struct tick_rate *rate, uint64_t time_ns)
{
    const uint64_t ago_ns = rate->latest.ns - MIN_OF(time_ns, rate->latest.ns);

    if (!rate->has_counter)
        return time_ns;
    return rate->latest.ticks - (uint64_t)((double)ago_ns / tick_ns(rate));
}

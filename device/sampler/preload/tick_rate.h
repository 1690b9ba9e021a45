/* Relates the processor's counter to the monotonic clock. */
#ifndef DEVICE_SAMPLER_PRELOAD_TICK_RATE_H
#define DEVICE_SAMPLER_PRELOAD_TICK_RATE_H

#include <stdbool.h>
#include <stdint.h>

struct tick_moment {
    uint64_t ticks;
    uint64_t ns;
};

/* In a zeroed one, ticks are the clock's nanoseconds. */
struct tick_rate {
    bool has_counter;
    struct tick_moment first;
    struct tick_moment latest;
};

/* Takes the counter if the kernel's clock runs on it. */
void tick_rate_init(struct tick_rate *rate);
/* Measures the rate from the first moment until now. */
void tick_rate_update(struct tick_rate *rate);

uint64_t tick_rate_duration_ns(const struct tick_rate *rate, uint64_t ticks);
/* The counter at a monotonic time not long before the update. */
uint64_t tick_rate_ticks_at(const struct tick_rate *rate, uint64_t time_ns);

#endif

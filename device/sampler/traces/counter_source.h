/* The parts of the counters trace. Each is one file and one row in trace_counters.c. */
#ifndef DEVICE_SAMPLER_TRACES_COUNTER_SOURCE_H
#define DEVICE_SAMPLER_TRACES_COUNTER_SOURCE_H

#include "device/sampler/traces/counter_table.h"

struct counter_source {
    size_t state_size; /* the state starts zeroed */
    /* Returns 1 when there is something to read, 0 when not, and -1 with `err` filled for a
     * failure that should stop the recording from starting. */
    int (*open)(void *state, const struct trace_host *host, struct error *err);
    /* A rate is set at the start of the stretch that it covers, as a value holds until the next. */
    void (*read)(void *state, struct counter_table *table, uint64_t now_ns);
    /* Called whatever `open` returned. */
    void (*close)(void *state);
    /* Appends a few words. */
    void (*describe)(const void *state, char *out, size_t size);
};

extern const struct counter_source user_counters;
extern const struct counter_source sensor_counters;
extern const struct counter_source gpu_counters;
extern const struct counter_source interrupt_counters;

#endif

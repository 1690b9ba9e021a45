/* The interface of the optional traces. Each is one file that ends in a struct trace_ops, and one
 * row in traces.c. They run on the sampler's thread, so they must not block for long. */
#ifndef DEVICE_SAMPLER_TRACE_H
#define DEVICE_SAMPLER_TRACE_H

#include "base/clock.h"
#include "device/sampler/target.h"
#include "device/sampler/tasks.h"
#include "device/settings/settings.h"

/* A second is closed this long after its end, when the back end holds none of it back. */
#define CLOSING_DELAY_NS (2 * NS_PER_MS)

/* It outlives the traces. */
struct trace_host {
    const struct settings *settings;
    struct journal *journal;
    struct tasks *tasks; /* those being recorded, up to date whenever a trace is read */
    enum recording_scope scope;
    const char *root; /* what goes before /proc, /sys and /dev: "" but in tests */
    const struct preload_launch *launch; /* NULL where nothing is launched */
    const struct target *target;         /* NULL while a trace is only probed */
};

enum trace_moment {
    TRACE_FIRST,   /* the recording has begun */
    TRACE_DUE,     /* the time that it asked for has come, or its descriptor is readable */
    TRACE_RESTATE, /* a segment has begun that should have the whole state */
    TRACE_LAST,    /* the recording ends */
};

struct trace_ops {
    const char *name; /* as the header lists it */
    bool (*is_wanted)(const struct settings *settings);
    /* NULL with `err` filled when the device cannot supply the trace, which is reported while the
     * other traces go on. It sets `fatal` for a mistake of the user's, which fails the start. */
    void *(*open)(const struct trace_host *host, bool *fatal, struct error *err);
    /* What to wait on, fixed while it is open. May be NULL. */
    int (*descriptor)(const void *trace);
    /* Puts its records, and returns the monotonic time of its next reading, or TIME_NEVER. */
    uint64_t (*read)(void *trace, enum trace_moment moment, uint64_t now_ns);
    /* For a trace with events of its own: the tasks are now as they were at `time_ns`. `next` is
     * the task event that will change them, or NULL. May be NULL. */
    void (*keep_pace)(void *trace, uint64_t time_ns, const struct event *next);
    void (*close)(void *trace);
    /* Says in a few words what an open trace has found. Those without it are not probed. */
    void (*describe)(const void *trace, char *out, size_t size);
    /* When input comes faster than this, it is taken in batches this far apart. 0: always at once.
     */
    uint64_t batch_ns;
    /* It has an interval, which is stretched if it would take more than a tenth of a CPU. */
    bool is_paced;
};

extern const struct trace_ops count_trace;
extern const struct trace_ops priority_trace;
extern const struct trace_ops memory_trace;
extern const struct trace_ops power_trace;
extern const struct trace_ops buttons_trace;
extern const struct trace_ops heap_trace;
extern const struct trace_ops instrument_trace;
extern const struct trace_ops coverage_trace;
extern const struct trace_ops counters_trace;
extern const struct trace_ops log_trace;

/* Zeroed state for a trace's `open`; NULL with `fatal` and `err` set when memory runs out. */
void *trace_allocate(size_t size, bool *fatal, struct error *err);
/* The next multiple of the interval, counted so that all traces and the sampler wake together. */
uint64_t trace_next_ns(const struct trace_host *host, uint32_t interval_ms, uint64_t now_ns);
/* Whether a value that was just read is to be stored, and with which enum value_phase. */
bool trace_phase(enum trace_moment moment, bool is_new, bool has_changed, uint32_t *phase);
/* A rate over much less than its interval would be mostly noise. */
bool trace_rate_is_due(uint32_t interval_ms, uint64_t since_ns, uint64_t now_ns);
/* Counts events that the trace could not store. */
void trace_lose(const struct trace_host *host, uint64_t count, uint64_t now_ns);

#endif

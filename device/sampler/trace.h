/* The interface of the optional traces. Each is one file that ends in a struct trace_ops, and one
 * row in traces.c. They run on the sampler's thread, so they must not block for long. */
#ifndef DEVICE_SAMPLER_TRACE_H
#define DEVICE_SAMPLER_TRACE_H

#include "device/sampler/tasks.h"
#include "device/settings/settings.h"

/* It outlives the traces. */
struct trace_host {
    const struct settings *settings;
    struct journal *journal;
    const struct tasks *tasks; /* those being recorded, up to date whenever a trace is read */
    enum recording_scope scope;
    const char *root; /* what goes before /proc, /sys and /dev: "" but in tests */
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
    void (*close)(void *trace);
    /* Says in a few words what an open trace has found. Those without it are not probed. */
    void (*describe)(const void *trace, char *out, size_t size);
};

#endif

/* How a recording stands, as the engine tells the menu and the command line. */
#ifndef DEVICE_ENGINE_STATUS_H
#define DEVICE_ENGINE_STATUS_H

#include <limits.h>

#include "base/buffer.h"
#include "base/error.h"

enum engine_state {
    STATE_READY, /* nothing has been recorded since the device started */
    STATE_INITIALIZING,
    STATE_SAMPLING,
    STATE_STOPPING,
    STATE_FINISHED,
};

enum {
    STATUS_LOAD_SECONDS = 240
};

/* The latest snapshot of a flight recorder. */
struct snapshot_facts {
    uint64_t count; /* of all that were written */
    uint64_t samples;
    uint64_t lost_samples;
    uint64_t bytes;
    uint64_t duration_ns;
};

/* Plain data. A zeroed status is STATE_READY. Its texts are not cleaned. */
struct status {
    uint64_t state; /* enum engine_state */
    uint64_t engine_pid;
    uint64_t samples;
    uint64_t lost_samples;
    uint64_t bytes;
    uint64_t elapsed_ns;
    uint64_t recorder_cpu_ns;
    uint64_t sampled_cpu_ns; /* the time that the samples stand for, without idle time */
    uint64_t target_cpu_ns;  /* what the recorded processes used; 0 until the end, or unknown */
    uint64_t command_status; /* of a command whose end ended the recording */
    char file[PATH_MAX];     /* absolute; "" until there is one */
    char port[256];          /* where the recording goes instead of a file, or "" */
    uint64_t keep_ns;        /* above 0 for a flight recorder */
    struct snapshot_facts snapshot;
    char refusal[1024]; /* in the answer to a request that could not be met: why */
    char target[256];   /* "the whole system", "pid 412"... */
    char sampler[16];
    char reason[256];    /* why it ended; while initializing, what it waits for */
    char failure[1024];  /* what went wrong and the remedy; "" when nothing did */
    char notices[4096];  /* warnings, each ending with a newline */
    char settings[4096]; /* those that differ from their defaults, as a settings file */
    /* Of each of the last seconds, oldest first: 1 + the percent of all CPUs' time. */
    char load[STATUS_LOAD_SECONDS + 1];
};

/* "ready", "initializing", "sampling", "stopping" or "finished" */
const char *status_state_name(uint64_t state);
bool status_is_active(const struct status *status);

/* The form on the control socket: "key=value" strings, each ending with a NUL. Decoding passes
 * over what it does not know, so that an upgraded piprof can still stop a running engine. */
void status_encode(const struct status *status, struct buffer *out);
void status_decode(struct status *status, const void *bytes, size_t size);

#endif

/* The kernel's side of a perf recording: the rings, and the events that write to them. */
#ifndef DEVICE_SAMPLER_PERF_PERF_EVENTS_H
#define DEVICE_SAMPLER_PERF_PERF_EVENTS_H

#include "base/hash_map.h"
#include "device/sampler/backend.h"
#include "device/sampler/perf/perf_layout.h"

/* One stream of one CPU. Its ring belongs to an event of our own, and so outlives both the
 * recorded threads and the CPU's going offline. */
struct perf_channel {
    struct perf_ring ring;
    enum perf_stream stream;
    uint32_t cpu;
    int owner_fd;
    ARRAY(int) writers;
};

/* A zeroed set is empty. */
struct perf_events {
    struct perf_layout layout;
    ARRAY(struct perf_channel) channels; /* by CPU, then by stream */
    size_t channels_per_cpu;
    struct hash_map attachments; /* an event's id to the number of the thread that it was put on */
    uint32_t attached_threads;
};

/* Makes the rings, and attaches to the request's processes. Whole-system CPUs are attached one by
 * one afterwards. Deinit on failure too. */
int perf_events_init(struct perf_events *events, const struct backend_request *request,
                     enum backend_refusal *refusal, struct error *err);
void perf_events_deinit(struct perf_events *events);

/* For the whole system. `first` is the CPU's first channel. -1 with errno set on failure, and
 * ENODEV for a CPU that is offline. */
int perf_events_attach_cpu(struct perf_events *events, struct perf_channel *first);
void perf_events_detach_cpu(const struct perf_events *events, struct perf_channel *first);

void perf_events_disable(const struct perf_events *events);
/* Summed over the channel's events. */
struct perf_counts perf_channel_counts(const struct perf_channel *channel);

enum {
    PARANOIA_FOR_OWN_PROGRAMS = 2 /* above it, Debian's and Android's kernels deny users all */
};

/* kernel.perf_event_paranoid; INT_MIN where there is none. */
int perf_events_paranoia(void);
/* Fills `err` with the cause and the remedy, from the errno of a failed perf_layout_probe. */
int perf_events_explain_denial(struct error *err);
bool perf_events_may_sample_system(void);

#endif

/* The perf events of --count. Each hit of a tracepoint is a record in the ring of its CPU. */
#ifndef DEVICE_SAMPLER_TRACES_COUNT_EVENTS_H
#define DEVICE_SAMPLER_TRACES_COUNT_EVENTS_H

#include "device/sampler/perf/perf_ring.h"
#include "device/sampler/trace.h"
#include "device/sampler/traces/tracefs.h"

struct count_source {
    struct tracefs_event event; /* its field, where it has one, says what was hit */
    uint32_t number;            /* what was hit, where it has no field */
    bool is_syscall;
    const char *filter; /* in the kernel's syntax, or NULL */
};

struct count_hit {
    uint32_t pid, tid;
    uint64_t time_ns;
    uint32_t number;
    bool is_syscall;
    bool is_foreign; /* the program's word size is not piprof's */
};

struct count_ring {
    struct perf_ring ring;
    int32_t cpu;
    int owner_fd;
};

/* A zeroed set is empty. Fill in `sources`, then open it. */
struct count_events {
    ARRAY(struct count_source) sources;
    struct hash_map source_numbers; /* by tracepoint */
    ARRAY(struct count_ring) rings;
    ARRAY(int) writers;
    ARRAY(int) holders;
    bool lacks_word_size;
    uint64_t hits_seen, hits_lost;
    uint8_t scratch[PERF_RECORD_MOST_BYTES];
};

/* Deinit on failure too. */
int count_events_open(struct count_events *events, const struct trace_host *host,
                      struct error *err);
void count_events_deinit(struct count_events *events);

/* Visits the hits before a time, and adds to `hits_lost`. True when a ring was filling quickly. */
bool count_events_drain(struct count_events *events, uint64_t until_ns,
                        void (*visit)(void *context, const struct count_hit *hit), void *context);
void count_events_stop(const struct count_events *events);
/* After the last drain: the kernel tells of a loss only with its next record, so this asks. */
void count_events_settle_losses(struct count_events *events);

#endif

/* When the tracer stops a thread, and how many samples that stop is worth. Being runnable is not
 * running, so the clock only says when to look: the thread's own CPU time gives the weight. */
#ifndef DEVICE_SAMPLER_PTRACE_PTRACE_SAMPLING_H
#define DEVICE_SAMPLER_PTRACE_PTRACE_SAMPLING_H

#include "device/sampler/ptrace/ptrace_threads.h"

/* The tracer's own CPU time for one stop, which says how often a slow device can afford one. */
struct stop_cost {
    uint64_t mean_ns;
    uint64_t readings;
    uint64_t cpu_at_reading_ns;
    uint32_t stops; /* of any kind, since that reading */
    bool was_told;
};

struct ptrace_sampling {
    const struct backend_request *request;
    struct traced_threads table;
    struct ptrace_outbox outbox;
    uint64_t target_cpu_ns; /* that has been counted */
    uint32_t phase;
    struct stop_cost cost;
};

/* An event of the thread, as of now. */
struct event ptrace_sampling_event(const struct traced_thread *thread, enum event_kind kind);

/* The thread's CPU time counts from its birth or, without `is_new`, from now. */
void ptrace_sampling_begin(struct ptrace_sampling *sampling, struct traced_thread *thread,
                           bool is_new);
/* Interrupts the running threads that are due, and returns the time of the next look. */
uint64_t ptrace_sampling_look(struct ptrace_sampling *sampling);
/* Samples a thread that has stopped after its interruption. */
void ptrace_sampling_take(struct ptrace_sampling *sampling, struct traced_thread *thread,
                          const struct ptrace_stop *stop);
/* Gives the samples that the thread is still owed, and takes no more. */
void ptrace_sampling_end(struct ptrace_sampling *sampling, struct traced_thread *thread);

#endif

/* The address/thread trace: samples, losses, and the spans of time that were watched. */
#ifndef DEVICE_SAMPLER_ADDRESS_TRACE_H
#define DEVICE_SAMPLER_ADDRESS_TRACE_H

#include "device/sampler/backends.h"
#include "device/sampler/stacks.h"

struct traced_cpu {
    uint64_t unstated_from_ns; /* the start of the span that is still to be stated; 0 when off */
    uint32_t until_kept;       /* samples to pass over before the next one that is recorded */
    uint32_t last_exited_tid;
};

/* A zeroed one with its first five fields set is ready. */
struct address_trace {
    struct tasks *tasks;
    struct stacks *stacks;
    const struct backend *backend;
    enum recording_scope scope;
    bool with_callers;
    ARRAY(struct traced_cpu) cpus;
    uint64_t unstated_from_ns; /* outside SCOPE_SYSTEM there is one span for all CPUs */
    uint64_t samples;
    uint64_t busy_samples; /* those that are not of the idle task */
};

void address_trace_deinit(struct address_trace *trace);

/* The thread that a sample or a switch is of. NULL when the event is not to count. */
struct thread *address_trace_thread(struct address_trace *trace, const struct event *event);
/* Takes in an EVENT_SAMPLE, _LOSS, _CPU_ON or _CPU_OFF, and notes an _EXIT. */
void address_trace_apply(struct address_trace *trace, const struct event *event);
/* States that all samples before `time_ns` have been put. */
void address_trace_state_spans(struct address_trace *trace, uint64_t time_ns);

#endif

/* The off-CPU trace: the stack at each switch out, with the time until the thread runs again. */
#ifndef DEVICE_SAMPLER_OFF_CPU_H
#define DEVICE_SAMPLER_OFF_CPU_H

#include "device/sampler/stacks.h"

/* A zeroed one with its first two fields set is ready. */
struct off_cpu {
    struct tasks *tasks;
    struct stacks *stacks;
    struct object_map waits; /* by tid */
};

void off_cpu_deinit(struct off_cpu *trace);

/* Takes in an EVENT_WAIT_STACK, _SWITCH_OUT or _SWITCH_IN. */
void off_cpu_apply(struct off_cpu *trace, struct thread *thread, const struct event *event);
/* Stores every wait as far as `time_ns`, so that a segment holds the waiting of its own time, and
 * drops those of threads that have gone. */
void off_cpu_settle(struct off_cpu *trace, uint64_t time_ns);

#endif

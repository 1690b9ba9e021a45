/* What a trace keeps of a process, so that it can still name one that has left the task table. */
#ifndef DEVICE_SAMPLER_PROCESS_COPY_H
#define DEVICE_SAMPLER_PROCESS_COPY_H

#include "device/sampler/tasks.h"

/* It points into itself, so it must not move. */
struct process_copy {
    struct record_process record;
    char name[TASK_NAME_BYTES];
};

void process_copy_take(struct process_copy *copy, const struct process *process);
/* The process itself; NULL once it has exited or exec'd. */
const struct process *process_copy_find(const struct process_copy *copy, const struct tasks *tasks);
/* The monotonic time of that exit or exec; `now_ns` when the table no longer tells. */
uint64_t process_copy_end_ns(const struct process_copy *copy, const struct tasks *tasks,
                             uint64_t now_ns);

#endif

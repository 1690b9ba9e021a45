/* Turns a sample into frames: the kernel's chain joined to the unwound user stack, with each
 * address tied to its mapping. The copy of the stack goes no further than here. */
#ifndef DEVICE_SAMPLER_STACKS_H
#define DEVICE_SAMPLER_STACKS_H

#include "device/sampler/carried_names.h"
#include "device/settings/settings.h"

enum {
    STACK_MOST_FRAMES = 1024
};

struct stack_frame {
    uint64_t address;
    uint32_t mapping_id; /* of a user frame when the stack was taken; 0 for none */
    bool kernel;
    bool returns;
};

/* It points to nothing that events change, so it can be kept and recorded later. */
struct stack {
    struct stack_frame *frames; /* innermost first */
    size_t count;
    enum stack_end end;
};

/* `tasks` and `names` must outlive it. On failure, returns NULL and fills err. */
struct stacks *stacks_open(const struct settings *settings, struct tasks *tasks,
                           struct carried_names *names, struct error *err);
void stacks_close(struct stacks *stacks);

/* The stack of an EVENT_SAMPLE or EVENT_WAIT_STACK, borrowed until the next call. Without
 * `with_callers`, it is the sampled address alone. */
struct stack stacks_take(struct stacks *stacks, struct process *process, const struct event *event,
                         bool with_callers);
/* The stack as a record's frames, borrowed until the next call. */
const struct record_frame *stacks_link(struct stacks *stacks, const struct process *process,
                                       const struct stack *stack);

#endif

/* A thread's stack mostly repeats the one sampled before it. With a mirror on each side of a queue,
 * only the pieces that differ need to pass, and the rest stays in the processor's cache. */
#ifndef DEVICE_SAMPLER_STACK_MIRROR_H
#define DEVICE_SAMPLER_STACK_MIRROR_H

#include "device/sampler/event.h"

/* Two zeroed mirrors agree, and go on agreeing if the second gets all changes of the first. */
struct stack_mirror {
    uint8_t bytes[2 * EVENT_MOST_STACK_BYTES];
};

struct stack_changes {
    uint64_t pieces; /* one bit for each that differs */
    const uint8_t *bytes;
    size_t size;
};

/* Takes in the sample's stack. What differs goes to `room`, which has the size of the stack. */
struct stack_changes stack_mirror_compare(struct stack_mirror *mirror,
                                          const struct event_sample *sample, uint8_t *room);
/* Gives that sample's stack again, until the next call. */
const uint8_t *stack_mirror_apply(struct stack_mirror *mirror, const struct event_sample *sample,
                                  const struct stack_changes *changes);

#endif

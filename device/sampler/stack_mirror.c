#include "device/sampler/stack_mirror.h"

#include <string.h>

#include "base/array.h"

enum {
    PIECE_BYTES = EVENT_MOST_STACK_BYTES / 64
};

/* An address keeps its place, however deep the stack is at the moment. */
static uint8_t *place_of(struct stack_mirror *mirror, const struct event_sample *sample)
{
    return mirror->bytes + sample->registers->sp % EVENT_MOST_STACK_BYTES;
}

struct stack_changes stack_mirror_compare(struct stack_mirror *mirror,
                                          const struct event_sample *sample, uint8_t *room)
{
    struct stack_changes changes = { .bytes = room };
    uint8_t *known = place_of(mirror, sample);

    for (size_t at = 0; at < sample->stack_size; at += PIECE_BYTES) {
        const size_t size = MIN_OF(sample->stack_size - at, PIECE_BYTES);
        if (memcmp(known + at, sample->stack + at, size) == 0)
            continue;
        /* GCC makes a bounded memcpy a string instruction, which is slow for a few bytes. */
        memmove(known + at, sample->stack + at, size);
        memmove(room + changes.size, sample->stack + at, size);
        changes.size += size;
        changes.pieces |= UINT64_C(1) << (at / PIECE_BYTES);
    }
    return changes;
}

const uint8_t *stack_mirror_apply(struct stack_mirror *mirror, const struct event_sample *sample,
                                  const struct stack_changes *changes)
{
    uint8_t *known = place_of(mirror, sample);
    size_t used = 0;

    for (uint64_t left = changes->pieces; left != 0; left &= left - 1) {
        const size_t at = (size_t)__builtin_ctzll(left) * PIECE_BYTES;
        const size_t size = MIN_OF(changes->size - used, PIECE_BYTES);
        memmove(known + at, changes->bytes + used, size);
        used += size;
    }
    return known;
}

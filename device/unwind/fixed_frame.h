/* The usual rule of compiled code, in a form that is quick to apply: a frame of fixed size, which
 * keeps the return address and each saved register in a word of its own. */
#ifndef DEVICE_UNWIND_FIXED_FRAME_H
#define DEVICE_UNWIND_FIXED_FRAME_H

#include <stdbool.h>
#include <stdint.h>

#include "device/unwind/step.h"

/* Places count bytes down from the frame's top, which is the caller's sp. A zeroed one never
 * applies. */
struct fixed_frame {
    uint32_t needed;   /* the bits of `base` and of sp */
    uint32_t kept;     /* registers that stay known if they were */
    uint32_t restored; /* registers that have a place, which sp never has */
    uint32_t top;      /* above `base` */
    uint8_t base;
    uint8_t sp;
    uint8_t word_size;
    uint16_t deepest_place;
    uint16_t return_place;
    uint16_t places[RULE_MAX_SAVED]; /* in the order of the registers' numbers */
};

/* Zeroed for a rule of any other form. */
struct fixed_frame fixed_frame_of(const struct rule *rule, enum rule_machine machine);

/* Has the result of a step_apply with that rule which gives STEP_DONE. Otherwise returns false and
 * leaves `frame` as it is, for step_apply to judge. */
bool fixed_frame_leave(const struct fixed_frame *fixed, const struct step_stack *stack,
                       struct step_frame *frame);

#endif

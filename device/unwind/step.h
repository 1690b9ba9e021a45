/* Applies a rule: from the registers of one frame to those of its caller. It allocates nothing,
 * calls nothing and reads only the stack that it is given. */
#ifndef DEVICE_UNWIND_STEP_H
#define DEVICE_UNWIND_STEP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "symbols/elf/rule.h"

struct step_stack {
    const uint8_t *bytes;
    size_t size;
    uint64_t address; /* of the first byte */
};

struct step_frame {
    enum rule_machine machine;
    bool interrupted; /* `pc` is the next instruction to run, and no return address */
    uint32_t known;   /* one bit for each of `values`; an unknown sp is still a lower bound */
    uint64_t pc;      /* with any Thumb or authentication bits */
    uint64_t values[RULE_REGISTERS];
};

enum step_result {
    STEP_DONE,
    STEP_FAILED,      /* the rule needs what is not known, or leads no further up the stack */
    STEP_NEEDS_STACK, /* it needs more of the stack */
};

/* A word of 4 or 8 bytes in a copy of a stack. */
static inline uint64_t step_word_at(const uint8_t *bytes, size_t word_size)
{
    uint64_t wide;
    uint32_t narrow;

    if (word_size == sizeof(wide)) {
        memcpy(&wide, bytes, sizeof(wide));
        return wide;
    }
    memcpy(&narrow, bytes, sizeof(narrow));
    return narrow;
}

/* Turns `frame` into its caller, or leaves it as it is. */
enum step_result step_apply(const struct rule *rule, const struct step_stack *stack,
                            struct step_frame *frame);

/* Where the signal frame keeps a register, in words. */
size_t step_signal_slot(enum rule_machine machine, size_t number);

#endif

/* The registers and stack words along one path through a function, in terms of the registers at
 * the start of the path. */
#ifndef DEVICE_UNWIND_TRACE_STATE_H
#define DEVICE_UNWIND_TRACE_STATE_H

#include <stdbool.h>
#include <stdint.h>

#include "device/unwind/instruction.h"

enum {
    TRACE_MAX_SLOTS = 24
};

struct trace_slot {
    struct rule_value place;
    struct rule_value value;
};

struct trace_state {
    const struct rule_abi *abi;
    struct rule_value values[RULE_REGISTERS];
    struct trace_slot slots[TRACE_MAX_SLOTS];
    uint8_t slot_count;
    bool link_spent; /* the link register is as a call left it */
};

void trace_state_init(struct trace_state *state, const struct rule_abi *abi);

/* Applies all but the instruction's jump. False when the path has evidently run on into another
 * function, as it does after a call that never returns. */
bool trace_state_execute(struct trace_state *state, const struct instruction *instruction);
void trace_state_pass_call(struct trace_state *state);

/* The rule at the start of a path that ends with this jump. False when that is no return. */
bool trace_state_rule_of_jump(const struct trace_state *state, const struct instruction *jump,
                              struct rule *out);
/* The rule at the start of a path that ends where `known` holds. */
bool trace_state_rule_through(const struct trace_state *state, const struct rule *known,
                              struct rule *out);
/* The rule at the end of a path that starts at a function's entry. */
bool trace_state_rule_since_entry(const struct trace_state *state, struct rule *out);

#endif

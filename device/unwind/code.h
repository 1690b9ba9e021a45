/* What a look at the bytes around one address tells. Addresses are those of link time. */
#ifndef DEVICE_UNWIND_CODE_H
#define DEVICE_UNWIND_CODE_H

#include <stdbool.h>
#include <stdint.h>

#include "device/unwind/image.h"
#include "device/unwind/instruction.h"

/* A place in a binary where a frame stands. */
struct code_site {
    const struct image *image;
    const struct rule_span *code; /* the segment around it */
    uint64_t address;
    enum instruction_set set;
    bool returns; /* a return address, as opposed to the place of an interruption */
};

struct code_call {
    bool direct;
    uint64_t target; /* of a direct call */
    enum instruction_set target_set;
};

/* Whether the instruction before the site is a call. */
bool code_call_before(const struct code_site *site, struct code_call *out);

/* The rule at the code that returns from a signal handler or ends a thread. */
bool code_rule_of_landmark(const struct code_site *site, struct rule *out);

/* The rule at an x86-64 stub, program entry, return or start of a frame. */
bool code_rule_of_amd64(const struct code_site *site, struct rule *out);
/* Whether x86-64 code between two nearby addresses sets up a frame pointer. */
bool code_has_amd64_prologue(const struct rule_span *code, uint64_t start, uint64_t end);

/* Whether a linker's stub starts at the address, so that a call to it may lead anywhere. */
bool code_is_stub(const struct rule_span *code, enum instruction_set set, uint64_t address);

/* SET_ARM or SET_THUMB, judged by the code: a sample does not carry the processor's state. */
enum instruction_set code_arm_set_at(const struct rule_span *code, uint64_t address);
/* Whether constants, which the code before it loads, start at the address. */
bool code_is_arm_literal(const struct rule_span *code, enum instruction_set set, uint64_t address);
/* Whether a vpush or a vpop, in ARM or Thumb, ends at the address or has it in its middle. */
bool code_follows_float_stack_change(const struct rule_span *code, uint64_t address);
/* How many cases a FLOW_TABLE is certain to have, by the comparison that guards it. */
unsigned code_thumb_table_size(const struct rule_span *code, const struct instruction *jump);
/* False in the middle of a wide instruction. */
bool code_starts_thumb_instruction(const struct rule_span *code, uint64_t address);

#endif

/* What one ARM, Thumb or arm64 instruction does to the stack, the integer registers and the flow
 * of control. Nothing else about it matters for unwinding. */
#ifndef DEVICE_UNWIND_INSTRUCTION_H
#define DEVICE_UNWIND_INSTRUCTION_H

#include <stdbool.h>
#include <stdint.h>

#include "symbols/elf/rule.h"
#include "symbols/elf/rule_span.h"

enum instruction_set {
    SET_AMD64, /* not decoded */
    SET_ARM64,
    SET_ARM,
    SET_THUMB,
};

enum instruction_flow {
    FLOW_NEXT,
    FLOW_BRANCH,        /* to `target` */
    FLOW_BRANCH_OR_NOT, /* to `target` or to the next */
    FLOW_TABLE,         /* through the offsets of `table_width` bytes that follow */
    FLOW_CALL,          /* to `target` */
    FLOW_CALL_REGISTER,
    FLOW_JUMP, /* to the value of `jump_register`, taken after the other effects */
    FLOW_STUB, /* on to another function, as the linker's stubs do */
    FLOW_STOP, /* a trap, no instruction, or a jump that cannot be followed */
};

enum {
    CONDITION_ALWAYS = 14
};

/* Consecutive words, to or from memory at `base` + `offset`. */
struct instruction_transfer {
    bool loads;
    uint8_t base;
    uint8_t count;
    uint8_t registers[16]; /* RULE_NO_REGISTER for a word that does not matter */
    int32_t offset;
};

/* `to` = `from` + `amount`, which is also how a base register is written back. */
struct instruction_move {
    bool present;
    uint8_t to;
    uint8_t from;
    int32_t amount;
};

struct instruction {
    uint64_t address;
    uint64_t target;
    uint32_t clobbered; /* one bit for each register that gets some other value */
    uint8_t size;
    uint8_t flow;      /* enum instruction_flow */
    uint8_t condition; /* as ARM encodes it */
    uint8_t if_then;   /* the state that a Thumb IT instruction sets up, or 0 */
    uint8_t jump_register;
    uint8_t table_width;
    bool switches_set; /* the call's target is in the other of ARM and Thumb */
    struct instruction_transfer transfer;
    struct instruction_move move;
};

/* False when the address lies outside the code. */
bool instruction_decode(const struct rule_span *code, enum instruction_set set, uint64_t address,
                        struct instruction *out);

/* The rest is shared among the decoders. They find `out` set to an instruction that does nothing.
 */

void instruction_decode_arm64(uint32_t word, struct instruction *out);
void instruction_decode_arm(uint32_t word, struct instruction *out);
void instruction_decode_thumb16(uint32_t half, struct instruction *out);
void instruction_decode_thumb32(uint32_t word, struct instruction *out);

/* These have the same encoding in ARM and Thumb. */
void instruction_decode_arm_multiple(uint32_t word, struct instruction *out);
void instruction_decode_arm_coprocessor(uint32_t word, struct instruction *out);

struct instruction_access {
    bool loads;
    bool whole_words;  /* as opposed to parts of them, or other kinds of register */
    bool known_offset; /* as opposed to one in a register */
    bool offset_first; /* the offset counts for this access, and not just afterwards */
    bool writes_back;
    uint32_t base;
    int32_t offset;
    uint32_t first;
    uint32_t second; /* or RULE_NO_REGISTER */
};

/* A load or store of one or two registers. */
void instruction_set_access(struct instruction *out, const struct instruction_access *access);
/* The same on 32-bit ARM, where pc can be the base or the destination. */
void instruction_set_arm_access(struct instruction *out, struct instruction_access access);
/* A move on 32-bit ARM, where pc can be either side. */
void instruction_set_arm_move(struct instruction *out, uint32_t to, uint32_t from, int32_t amount);
void instruction_set_move(struct instruction *out, uint32_t to, uint32_t from, int32_t amount);
void instruction_set_branch(struct instruction *out, enum instruction_flow flow, int32_t distance);

static inline uint32_t bits_of(uint32_t word, unsigned lowest, unsigned count)
{
    return word >> lowest & ((UINT32_C(1) << count) - 1);
}

static inline int32_t signed_bits_of(uint32_t word, unsigned lowest, unsigned count)
{
    const int32_t sign = INT32_C(1) << (count - 1);

    return ((int32_t)bits_of(word, lowest, count) ^ sign) - sign;
}

static inline int32_t signed_if(bool negative, uint32_t amount)
{
    return (int32_t)(negative ? 0 - amount : amount);
}

static inline uint32_t rotate_right(uint32_t word, unsigned count)
{
    return word >> count | word << ((32 - count) & 31);
}

#endif

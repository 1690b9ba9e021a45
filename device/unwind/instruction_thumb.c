/* A wide instruction is handled as one word, with its first half on top. */
#include "device/unwind/instruction.h"

/* The wide forms of push and pop, less their registers. */
#define WIDE_PUSH UINT32_C(0xe92d0000)
#define WIDE_POP UINT32_C(0xe8bd0000)

enum {
    PC_AHEAD = 4
};

static void decode_low_arithmetic(uint32_t half, struct instruction *out)
{
    const uint32_t group = half >> 11;
    const uint32_t upper = bits_of(half, 8, 3);
    const uint32_t operation = bits_of(half, 6, 4);

    if (half >> 10 == 7) /* adds, subs with three bits */
        instruction_set_move(out, half & 7, bits_of(half, 3, 3),
                             signed_if(bits_of(half, 9, 1), bits_of(half, 6, 3)));
    else if (group == 4) /* movs */
        out->clobbered = rule_bit(upper);
    else if (group == 6 || group == 7) /* adds, subs with eight bits */
        instruction_set_move(out, upper, upper, signed_if(group == 7, half & 0xff));
    else if (group < 4 || (group == 8 && operation != 8 && operation != 10 && operation != 11))
        out->clobbered = rule_bit(half & 7); /* all but the comparisons */
}

static void decode_high_registers(uint32_t half, struct instruction *out)
{
    const uint32_t to = bits_of(half, 7, 1) << 3 | (half & 7);
    const uint32_t from = bits_of(half, 3, 4);

    if (half >> 8 == 0x44) { /* add */
        out->clobbered = rule_bit(to);
        out->flow = to == ARM_PC ? FLOW_STOP : FLOW_NEXT;
    } else if (half >> 8 == 0x46) {
        instruction_set_arm_move(out, to, from, 0);
    } else if (half >> 7 == 0x8f) { /* blx */
        out->flow = (half & 7) == 0 ? FLOW_CALL_REGISTER : FLOW_STOP;
    } else if (half >> 7 == 0x8e) { /* bx */
        out->flow = from == ARM_IP || from == ARM_PC ? FLOW_STUB : FLOW_JUMP;
        out->jump_register = (uint8_t)from;
    }
}

static void decode_narrow_access(uint32_t half, struct instruction *out)
{
    const bool loads = half >> 12 == 5 ? bits_of(half, 9, 3) >= 3 : bits_of(half, 11, 1);

    if (half >> 12 == 9) /* based on sp */
        instruction_set_arm_access(out, (struct instruction_access){
                                            .loads = loads,
                                            .whole_words = true,
                                            .known_offset = true,
                                            .offset_first = true,
                                            .base = ARM_SP,
                                            .offset = 4 * (int32_t)(half & 0xff),
                                            .first = bits_of(half, 8, 3),
                                            .second = RULE_NO_REGISTER,
                                        });
    else if (loads) /* a literal names its register in the upper field */
        out->clobbered = rule_bit(bits_of(half, half >> 12 == 4 ? 8 : 0, 3));
}

static void decode_narrow_miscellaneous(uint32_t half, struct instruction *out)
{
    const uint32_t operation = bits_of(half, 8, 4);

    if (operation == 0)
        instruction_set_move(out, ARM_SP, ARM_SP, signed_if(half & 0x80, 4 * (half & 0x7f)));
    else if ((operation & 5) == 1) /* cbz, cbnz */
        instruction_set_branch(out, FLOW_BRANCH_OR_NOT,
                               PC_AHEAD +
                                   (int32_t)(bits_of(half, 9, 1) << 6 | bits_of(half, 3, 5) << 1));
    else if ((operation & 7) == 2) /* extensions and reversals */
        out->clobbered = rule_bit(half & 7);
    else if (operation >> 1 == 2)
        instruction_decode_arm_multiple(WIDE_PUSH | (operation & 1) << ARM_LR | (half & 0xff), out);
    else if (operation >> 1 == 6)
        instruction_decode_arm_multiple(WIDE_POP | (operation & 1) << ARM_PC | (half & 0xff), out);
    else if (operation != 15)
        out->flow = FLOW_STOP;
    else if (half & 15)
        out->if_then = (uint8_t)half;
}

void instruction_decode_thumb16(uint32_t half, struct instruction *out)
{
    const uint32_t upper = bits_of(half, 8, 3);

    if (half < 0x4400)
        decode_low_arithmetic(half, out);
    else if (half < 0x4800)
        decode_high_registers(half, out);
    else if (half < 0xa000)
        decode_narrow_access(half, out);
    else if (half < 0xb000) /* adr, add to sp */
        instruction_set_arm_move(out, upper, half < 0xa800 ? ARM_PC : ARM_SP,
                                 4 * (int32_t)(half & 0xff));
    else if (half < 0xc000)
        decode_narrow_miscellaneous(half, out);
    else if (half < 0xd000) /* stm, ldm */
        out->clobbered = rule_bit(upper) | (half < 0xc800 ? 0 : half & 0xff);
    else if (half < 0xde00)
        instruction_set_branch(out, FLOW_BRANCH_OR_NOT, PC_AHEAD + 2 * signed_bits_of(half, 0, 8));
    else if (half < 0xdf00) /* udf */
        out->flow = FLOW_STOP;
    else if (half < 0xe000) /* svc */
        out->clobbered = rule_bit(0);
    else
        instruction_set_branch(out, FLOW_BRANCH, PC_AHEAD + 2 * signed_bits_of(half, 0, 11));
}

static void decode_dual_or_table(uint32_t word, struct instruction *out)
{
    const bool loads = bits_of(word, 20, 1);

    if (word & 0x01200000) { /* ldrd, strd */
        instruction_set_arm_access(
            out, (struct instruction_access){
                     .loads = loads,
                     .whole_words = true,
                     .known_offset = true,
                     .offset_first = bits_of(word, 24, 1),
                     .writes_back = bits_of(word, 21, 1),
                     .base = bits_of(word, 16, 4),
                     .offset = signed_if(!bits_of(word, 23, 1), 4 * (word & 0xff)),
                     .first = bits_of(word, 12, 4),
                     .second = bits_of(word, 8, 4),
                 });
    } else if ((word & 0xfff0ffe0) == 0xe8d0f000) { /* tbb, tbh */
        out->flow = bits_of(word, 16, 4) == ARM_PC ? FLOW_TABLE : FLOW_STOP;
        out->table_width = bits_of(word, 4, 1) ? 2 : 1;
    } else if (loads) { /* ldrex */
        out->clobbered = rule_bit(bits_of(word, 12, 4)) | rule_bit(bits_of(word, 8, 4));
    } else { /* the status of strex */
        out->clobbered = rule_bit(bits_of(word, bits_of(word, 23, 1) ? 0 : 8, 4));
    }
}

static void decode_wide_branch(uint32_t word, struct instruction *out)
{
    const uint32_t sign = bits_of(word, 26, 1);
    const uint32_t j1 = bits_of(word, 13, 1);
    const uint32_t j2 = bits_of(word, 11, 1);
    const uint32_t low = bits_of(word, 0, 11);

    if (word & 0x5000) {
        const uint32_t halves = sign << 23 | (j1 ^ sign ^ 1) << 22 | (j2 ^ sign ^ 1) << 21 |
                                bits_of(word, 16, 10) << 11 | low;
        instruction_set_branch(out, word & 0x4000 ? FLOW_CALL : FLOW_BRANCH,
                               PC_AHEAD + 2 * signed_bits_of(halves, 0, 24));
        out->switches_set = !(word & 0x1000);
        if (out->switches_set)
            out->target &= ~UINT64_C(3);
    } else if (bits_of(word, 22, 4) < CONDITION_ALWAYS) {
        const uint32_t halves = sign << 19 | j2 << 18 | j1 << 17 | bits_of(word, 16, 6) << 11 | low;
        instruction_set_branch(out, FLOW_BRANCH_OR_NOT,
                               PC_AHEAD + 2 * signed_bits_of(halves, 0, 20));
    } else if (sign) { /* udf; the rest are hints and barriers */
        out->flow = FLOW_STOP;
    }
}

static void decode_wide_immediate(uint32_t word, struct instruction *out)
{
    const uint32_t to = bits_of(word, 8, 4);
    const uint32_t from = bits_of(word, 16, 4);
    const uint32_t operation = bits_of(word, 21, 5);
    const uint32_t field = bits_of(word, 26, 1) << 11 | bits_of(word, 12, 3) << 8 | (word & 0xff);

    if (to == ARM_PC) /* a comparison */
        return;
    if (operation == 0x10 || operation == 0x15) { /* addw, subw */
        instruction_set_arm_move(out, to, from, signed_if(operation == 0x15, field));
    } else if ((operation == 0x08 || operation == 0x0d) && (field < 0x100 || field >= 0x400)) {
        const uint32_t amount =
            field < 0x100 ? field : rotate_right(0x80 | (field & 0x7f), field >> 7);
        instruction_set_arm_move(out, to, from, signed_if(operation == 0x0d, amount));
    } else {
        out->clobbered = rule_bit(to);
    }
}

static void decode_wide_access(uint32_t word, struct instruction *out)
{
    struct instruction_access access = {
        .loads = bits_of(word, 20, 1),
        .whole_words = bits_of(word, 21, 2) == 2,
        .known_offset = true,
        .offset_first = true,
        .base = bits_of(word, 16, 4),
        .first = bits_of(word, 12, 4),
        .second = RULE_NO_REGISTER,
    };

    if (bits_of(word, 23, 1) || access.base == ARM_PC) {
        access.offset = (int32_t)bits_of(word, 0, 12);
    } else if (bits_of(word, 11, 1)) {
        access.offset = signed_if(!bits_of(word, 9, 1), word & 0xff);
        access.offset_first = bits_of(word, 10, 1);
        access.writes_back = bits_of(word, 8, 1);
    } else {
        access.known_offset = false;
    }
    instruction_set_arm_access(out, access);
}

static void decode_wide_registers(uint32_t word, struct instruction *out)
{
    if ((word & 0xffef70f0) == 0xea4f0000) /* mov */
        instruction_set_arm_move(out, bits_of(word, 8, 4), word & 15, 0);
    else if (word >> 23 == 0x1f7) /* long multiplications */
        out->clobbered = rule_bit(bits_of(word, 8, 4)) | rule_bit(bits_of(word, 12, 4));
    else
        out->clobbered = rule_bit(bits_of(word, 8, 4));
}

void instruction_decode_thumb32(uint32_t word, struct instruction *out)
{
    if ((word & 0xfe400000) == 0xe8000000)
        instruction_decode_arm_multiple(word, out);
    else if ((word & 0xfe400000) == 0xe8400000)
        decode_dual_or_table(word, out);
    else if ((word & 0xec000000) == 0xec000000)
        instruction_decode_arm_coprocessor(word, out);
    else if ((word & 0xf8008000) == 0xf0008000)
        decode_wide_branch(word, out);
    else if ((word & 0xf8008000) == 0xf0000000)
        decode_wide_immediate(word, out);
    else if ((word & 0xff100000) == 0xf9000000) /* vld1, vst1 */
        out->clobbered = (word & 15) == ARM_PC ? 0 : rule_bit(bits_of(word, 16, 4));
    else if ((word & 0xfe000000) == 0xf8000000)
        decode_wide_access(word, out);
    else
        decode_wide_registers(word, out);
}

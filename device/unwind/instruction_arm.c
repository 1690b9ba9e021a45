#include "device/unwind/instruction.h"

enum {
    PC_AHEAD = 8,
    OP_SUB = 2,
    OP_ADD = 4,
    OP_TST = 8,
    OP_CMN = 11,
    OP_MOV = 13,
};

void instruction_decode_arm_multiple(uint32_t word, struct instruction *out)
{
    const bool before = bits_of(word, 24, 1);
    const bool up = bits_of(word, 23, 1);
    struct instruction_transfer *transfer = &out->transfer;

    transfer->loads = bits_of(word, 20, 1);
    transfer->base = (uint8_t)bits_of(word, 16, 4);
    for (unsigned number = 0; number <= ARM_PC; number++) {
        if (word & rule_bit(number))
            transfer->registers[transfer->count++] = (uint8_t)number;
    }
    const int32_t size = 4 * transfer->count;
    transfer->offset = (up ? 0 : -size) + (before == up ? 4 : 0);
    if (bits_of(word, 21, 1))
        instruction_set_move(out, transfer->base, transfer->base, up ? size : -size);
    if (transfer->loads && (word & rule_bit(ARM_PC))) {
        out->flow = FLOW_JUMP;
        out->jump_register = ARM_PC;
    }
}

void instruction_decode_arm_coprocessor(uint32_t word, struct instruction *out)
{
    const uint32_t base = bits_of(word, 16, 4);
    const uint32_t first = bits_of(word, 12, 4);

    if ((word & 0x0fe00000) == 0x0c400000) { /* two registers to or from it */
        if (bits_of(word, 20, 1))
            out->clobbered = rule_bit(first) | rule_bit(base);
    } else if ((word & 0x0e200000) == 0x0c200000) { /* vpush, vpop and their kin */
        instruction_set_move(out, base, base,
                             signed_if(!bits_of(word, 23, 1), 4 * bits_of(word, 0, 8)));
    } else if ((word & 0x0f100010) == 0x0e100010) { /* one register from it */
        out->clobbered = rule_bit(first);
    }
}

static struct instruction_access common_access(uint32_t word)
{
    return (struct instruction_access){
        .loads = bits_of(word, 20, 1),
        .offset_first = bits_of(word, 24, 1),
        .writes_back = !bits_of(word, 24, 1) || bits_of(word, 21, 1),
        .base = bits_of(word, 16, 4),
        .first = bits_of(word, 12, 4),
        .second = RULE_NO_REGISTER,
    };
}

static void decode_word_or_byte(uint32_t word, struct instruction *out)
{
    struct instruction_access access = common_access(word);

    access.whole_words = !bits_of(word, 22, 1);
    access.known_offset = !bits_of(word, 25, 1);
    access.offset = signed_if(!bits_of(word, 23, 1), bits_of(word, 0, 12));
    instruction_set_arm_access(out, access);
}

static void decode_half_or_double(uint32_t word, struct instruction *out)
{
    struct instruction_access access = common_access(word);

    access.known_offset = bits_of(word, 22, 1);
    access.offset = signed_if(!bits_of(word, 23, 1), bits_of(word, 8, 4) << 4 | (word & 15));
    if (!access.loads && bits_of(word, 6, 1)) { /* ldrd, strd */
        access.loads = !bits_of(word, 5, 1);
        access.whole_words = true;
        access.second = access.first + 1;
    }
    instruction_set_arm_access(out, access);
}

static void decode_miscellaneous(uint32_t word, struct instruction *out)
{
    const uint32_t target = word & 15;

    if ((word & 0x0ffffff0) == 0x012fff30) {
        out->flow = FLOW_CALL_REGISTER;
    } else if ((word & 0x0ffffff0) == 0x012fff10) { /* bx */
        out->flow = target == ARM_IP ? FLOW_STUB : FLOW_JUMP;
        out->jump_register = (uint8_t)target;
    } else if ((word & 0x02000080) == 0x80) { /* multiplications of halves */
        out->clobbered = rule_bit(bits_of(word, 16, 4));
    } else { /* movw, movt, clz; hints name pc */
        out->clobbered = rule_bit(bits_of(word, 12, 4));
    }
}

static void decode_arithmetic(uint32_t word, struct instruction *out)
{
    const uint32_t operation = bits_of(word, 21, 4);
    const uint32_t to = bits_of(word, 12, 4);
    const bool immediate = bits_of(word, 25, 1);

    if (operation >= OP_TST && operation <= OP_CMN) {
        if (!bits_of(word, 20, 1))
            decode_miscellaneous(word, out);
    } else if (immediate && (operation == OP_ADD || operation == OP_SUB)) {
        const uint32_t amount = rotate_right(word & 0xff, 2 * bits_of(word, 8, 4));
        instruction_set_arm_move(out, to, bits_of(word, 16, 4),
                                 signed_if(operation == OP_SUB, amount));
    } else if (!immediate && operation == OP_MOV && bits_of(word, 4, 8) == 0) {
        instruction_set_arm_move(out, to, word & 15, 0);
    } else if ((word & 0x0ffff000) == 0x008ff000) { /* add pc, pc: take the table's first entry */
        instruction_set_branch(out, FLOW_BRANCH, PC_AHEAD);
    } else if (to == ARM_PC) {
        out->flow = FLOW_STOP;
    } else {
        out->clobbered = rule_bit(to);
    }
}

static void decode_multiply_or_exclusive(uint32_t word, struct instruction *out)
{
    const uint32_t low = rule_bit(bits_of(word, 12, 4));
    const uint32_t high = rule_bit(bits_of(word, 16, 4));

    if (bits_of(word, 24, 1))
        out->clobbered = low;
    else
        out->clobbered = bits_of(word, 23, 1) ? low | high : high;
}

static void decode_media(uint32_t word, struct instruction *out)
{
    if ((word & 0x0ff000f0) == 0x07f000f0) /* udf */
        out->flow = FLOW_STOP;
    else /* multiplications and divisions name their result in the other field */
        out->clobbered = rule_bit(bits_of(word, bits_of(word, 23, 2) == 2 ? 16 : 12, 4));
}

static void decode_unconditional(uint32_t word, struct instruction *out)
{
    if (bits_of(word, 25, 3) == 5) { /* blx */
        instruction_set_branch(out, FLOW_CALL,
                               PC_AHEAD + 4 * signed_bits_of(word, 0, 24) +
                                   2 * (int32_t)bits_of(word, 24, 1));
        out->switches_set = true;
    } else if ((word & 0x0f100000) == 0x04000000 && (word & 15) != ARM_PC) { /* vld1, vst1 */
        out->clobbered = rule_bit(bits_of(word, 16, 4));
    }
}

void instruction_decode_arm(uint32_t word, struct instruction *out)
{
    const uint32_t group = bits_of(word, 25, 3);

    if (word >> 28 > CONDITION_ALWAYS) {
        decode_unconditional(word, out);
        return;
    }
    out->condition = (uint8_t)(word >> 28);
    if (group == 0 && (word & 0xf0) == 0x90)
        decode_multiply_or_exclusive(word, out);
    else if (group == 0 && (word & 0x90) == 0x90)
        decode_half_or_double(word, out);
    else if (group <= 1)
        decode_arithmetic(word, out);
    else if (group == 3 && bits_of(word, 4, 1))
        decode_media(word, out);
    else if (group <= 3)
        decode_word_or_byte(word, out);
    else if (group == 4)
        instruction_decode_arm_multiple(word, out);
    else if (group == 5)
        instruction_set_branch(out, bits_of(word, 24, 1) ? FLOW_CALL : FLOW_BRANCH,
                               PC_AHEAD + 4 * signed_bits_of(word, 0, 24));
    else if (bits_of(word, 24, 4) == 15) /* svc */
        out->clobbered = rule_bit(0);
    else
        instruction_decode_arm_coprocessor(word, out);
}

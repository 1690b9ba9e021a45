#include "device/unwind/instruction.h"

enum {
    FIRST_STUB_REGISTER = 16, /* x16 and x17 belong to the linker */
    SP_OR_ZERO = 31,
};

/* Number 31 is the zero register in most fields. */
static uint32_t data_register(uint32_t word, unsigned lowest)
{
    const uint32_t number = bits_of(word, lowest, 5);

    return number == SP_OR_ZERO ? RULE_NO_REGISTER : number;
}

static void decode_register_branch(uint32_t word, struct instruction *out)
{
    const uint32_t operation = bits_of(word, 21, 3);
    const uint32_t target = bits_of(word, 5, 5);

    if (operation == 1) {
        out->flow = FLOW_CALL_REGISTER;
    } else if (operation == 0 && (target & ~1U) == FIRST_STUB_REGISTER) {
        out->flow = FLOW_STUB;
    } else if (operation == 0 || operation == 2) {
        out->flow = FLOW_JUMP;
        out->jump_register = (uint8_t)(target == SP_OR_ZERO ? ARM64_LR : target); /* retaa */
    } else {
        out->flow = FLOW_STOP;
    }
}

static void decode_branch_or_system(uint32_t word, struct instruction *out)
{
    if ((word & 0x7c000000) == 0x14000000) /* b, bl */
        instruction_set_branch(out, word >> 31 ? FLOW_CALL : FLOW_BRANCH,
                               4 * signed_bits_of(word, 0, 26));
    else if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) /* b.cond, cbz */
        instruction_set_branch(out, FLOW_BRANCH_OR_NOT, 4 * signed_bits_of(word, 5, 19));
    else if ((word & 0x7e000000) == 0x36000000) /* tbz */
        instruction_set_branch(out, FLOW_BRANCH_OR_NOT, 4 * signed_bits_of(word, 5, 14));
    else if ((word & 0xfe000000) == 0xd6000000)
        decode_register_branch(word, out);
    else if ((word & 0xffe0001f) == 0xd4000001) /* svc */
        out->clobbered = rule_bit(0);
    else if (word >> 24 != 0xd5)
        out->flow = FLOW_STOP;
    else if (bits_of(word, 21, 1)) /* mrs */
        out->clobbered = rule_bit(data_register(word, 0));
}

static void decode_access(uint32_t word, struct instruction *out)
{
    const bool vector = bits_of(word, 26, 1);
    const uint32_t size = word >> 30;
    struct instruction_access access = {
        .loads = bits_of(word, 22, 2) != 0,
        .whole_words = !vector && size == 3 && !bits_of(word, 23, 1),
        .known_offset = true,
        .offset_first = true,
        .base = bits_of(word, 5, 5),
        .first = vector ? RULE_NO_REGISTER : data_register(word, 0),
        .second = RULE_NO_REGISTER,
    };

    if ((word & 0x3a000000) == 0x28000000) { /* ldp, stp */
        access.loads = bits_of(word, 22, 1);
        access.whole_words = !vector && size == 2;
        access.second = vector ? RULE_NO_REGISTER : data_register(word, 10);
        access.offset = signed_bits_of(word, 15, 7) * (4 << (vector ? size : size / 2));
        access.offset_first = bits_of(word, 23, 2) != 1;
        access.writes_back = bits_of(word, 23, 1);
    } else if ((word & 0x3b000000) == 0x39000000) { /* a scaled offset */
        access.offset = (int32_t)(bits_of(word, 10, 12) << size);
    } else if ((word & 0x3b200000) == 0x38000000) { /* an offset of nine bits */
        access.offset = signed_bits_of(word, 12, 9);
        access.offset_first = bits_of(word, 10, 2) != 1;
        access.writes_back = bits_of(word, 10, 1);
    } else { /* literals, register offsets and atomics: assume that they load */
        access.loads = true;
        access.known_offset = false;
    }
    instruction_set_access(out, &access);
}

static void decode_arithmetic(uint32_t word, struct instruction *out)
{
    const uint32_t to = bits_of(word, 0, 5);
    const bool adds_extended = (word & 0x3fe00000) == 0x0b200000;
    const bool masks = (word & 0x1f800000) == 0x12000000 && bits_of(word, 29, 2) != 3;

    if ((word & 0xbf800000) == 0x91000000) { /* add, sub */
        const uint32_t amount = bits_of(word, 10, 12) << (12 * bits_of(word, 22, 1));
        instruction_set_move(out, to, bits_of(word, 5, 5), signed_if(bits_of(word, 30, 1), amount));
    } else if ((word & 0xffe0ffe0) == 0xaa0003e0 && to != SP_OR_ZERO &&
               bits_of(word, 16, 5) != SP_OR_ZERO) { /* mov */
        instruction_set_move(out, to, bits_of(word, 16, 5), 0);
    } else if (to != SP_OR_ZERO || adds_extended || masks) {
        out->clobbered = rule_bit(to);
    }
}

void instruction_decode_arm64(uint32_t word, struct instruction *out)
{
    if ((word & 0x1c000000) == 0x14000000)
        decode_branch_or_system(word, out);
    else if ((word & 0x0a000000) == 0x08000000)
        decode_access(word, out);
    else if ((word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000)
        decode_arithmetic(word, out);
    else if ((word & 0x1e000000) == 0) /* udf */
        out->flow = FLOW_STOP;
    else if ((word & 0xffa0f800) == 0x04205000) /* addvl, addpl */
        out->clobbered = rule_bit(bits_of(word, 0, 5));
}

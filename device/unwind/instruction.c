#include "device/unwind/instruction.h"

enum {
    THUMB_FIRST_WIDE = 0xe800
};

static bool decode_thumb(const struct rule_span *code, struct instruction *out)
{
    uint32_t first;
    uint32_t second;

    if (!rule_span_number_at(code, out->address, 2, &first))
        return false;
    if (first < THUMB_FIRST_WIDE) {
        out->size = 2;
        instruction_decode_thumb16(first, out);
        return true;
    }
    if (!rule_span_number_at(code, out->address + 2, 2, &second))
        return false;
    instruction_decode_thumb32(first << 16 | second, out);
    return true;
}

bool instruction_decode(const struct rule_span *code, enum instruction_set set, uint64_t address,
                        struct instruction *out)
{
    uint32_t word;

    *out = (struct instruction){ .address = address, .size = 4, .condition = CONDITION_ALWAYS };
    if (set == SET_THUMB)
        return decode_thumb(code, out);
    if (set == SET_AMD64 || address % 4 != 0 || !rule_span_number_at(code, address, 4, &word))
        return false;
    if (set == SET_ARM64)
        instruction_decode_arm64(word, out);
    else
        instruction_decode_arm(word, out);
    return true;
}

void instruction_set_move(struct instruction *out, uint32_t to, uint32_t from, int32_t amount)
{
    out->move = (struct instruction_move){
        .present = true, .to = (uint8_t)to, .from = (uint8_t)from, .amount = amount
    };
}

void instruction_set_arm_move(struct instruction *out, uint32_t to, uint32_t from, int32_t amount)
{
    if (to == ARM_PC) {
        out->flow = amount == 0 && from != ARM_PC ? FLOW_JUMP : FLOW_STOP;
        out->jump_register = (uint8_t)from;
    } else if (from == ARM_PC) {
        out->clobbered |= rule_bit(to);
    } else {
        instruction_set_move(out, to, from, amount);
    }
}

void instruction_set_branch(struct instruction *out, enum instruction_flow flow, int32_t distance)
{
    out->flow = (uint8_t)flow;
    out->target = out->address + (uint64_t)(int64_t)distance;
}

void instruction_set_access(struct instruction *out, const struct instruction_access *access)
{
    if (access->whole_words && access->known_offset) {
        out->transfer = (struct instruction_transfer){
            .loads = access->loads,
            .base = (uint8_t)access->base,
            .count = 2,
            .registers = { (uint8_t)access->first, (uint8_t)access->second },
            .offset = access->offset_first ? access->offset : 0,
        };
    } else if (access->loads) {
        out->clobbered |= rule_bit(access->first) | rule_bit(access->second);
    }
    if (access->writes_back && access->known_offset)
        instruction_set_move(out, access->base, access->base, access->offset);
    else if (access->writes_back)
        out->clobbered |= rule_bit(access->base);
}

void instruction_set_arm_access(struct instruction *out, struct instruction_access access)
{
    if (access.loads && access.whole_words && access.first == ARM_PC) {
        const bool in_stub = access.base == ARM_PC || (access.base == ARM_IP && access.writes_back);
        out->jump_register = ARM_PC;
        if (access.known_offset && access.base == ARM_SP)
            out->flow = FLOW_JUMP;
        else
            out->flow = access.known_offset && in_stub ? FLOW_STUB : FLOW_STOP;
    }
    if (access.base == ARM_PC)
        access.known_offset = false;
    instruction_set_access(out, &access);
}

#include "device/unwind/fixed_frame.h"

#include "base/array.h"

/* 0 unless the value is a whole word below the frame's top. */
static uint16_t place_of(const struct rule *rule, struct rule_value value, unsigned word_size)
{
    const int64_t place = (value.base == RULE_CFA ? 0 : (int64_t)rule->cfa.offset) - value.offset;

    if (value.kind != RULE_LOAD || value.addend != 0 ||
        (value.base != RULE_CFA && value.base != rule->cfa.base))
        return 0;
    return place >= word_size && place <= UINT16_MAX ? (uint16_t)place : 0;
}

static bool place_registers(const struct rule *rule, struct fixed_frame *fixed)
{
    uint16_t places[RULE_REGISTERS] = { 0 };
    size_t count = 0;

    for (size_t i = 0; i < rule->count; i++) {
        const unsigned target = rule->targets[i];
        places[target] = place_of(rule, rule->saved[i], fixed->word_size);
        if (places[target] == 0 || target == fixed->sp)
            return false;
        fixed->restored |= rule_bit(target);
        fixed->deepest_place = MAX_OF(fixed->deepest_place, places[target]);
    }
    for (uint32_t left = fixed->restored; left; left &= left - 1)
        fixed->places[count++] = places[__builtin_ctz(left)];
    return true;
}

struct fixed_frame fixed_frame_of(const struct rule *rule, enum rule_machine machine)
{
    const struct rule_abi *abi = rule_abi_of(machine);
    const uint16_t return_place = place_of(rule, rule->return_address, abi->word_size);
    struct fixed_frame fixed = {
        .needed = rule_bit(rule->cfa.base) | rule_bit(abi->sp),
        .kept = abi->preserved | rule_bit(abi->sp),
        .top = (uint32_t)rule->cfa.offset,
        .base = rule->cfa.base,
        .sp = abi->sp,
        .word_size = abi->word_size,
        .deepest_place = return_place,
        .return_place = return_place,
    };
    const bool is_fixed = (rule->kind == RULE_TRUSTED || rule->kind == RULE_CHECKED) &&
                          rule->cfa.kind == RULE_SUM && rule->cfa.base < RULE_REGISTERS &&
                          rule->cfa.offset >= 0 && return_place != 0 &&
                          place_registers(rule, &fixed);

    return is_fixed ? fixed : (struct fixed_frame){ 0 };
}

bool fixed_frame_leave(const struct fixed_frame *fixed, const struct step_stack *stack,
                       struct step_frame *frame)
{
    const size_t word_size = fixed->word_size;
    const uint64_t top = frame->values[fixed->base] + fixed->top;
    const uint64_t sp = frame->values[fixed->sp];

    if (fixed->needed == 0 || (frame->known & fixed->needed) != fixed->needed)
        return false;
    /* Every place lies between sp and the top, and both of those lie within the copy. */
    if (sp < stack->address || top < sp || top - sp < fixed->deepest_place ||
        top - stack->address > stack->size || (word_size == 4 && top > UINT32_MAX))
        return false;

    const uint8_t *bytes = stack->bytes + (top - stack->address);
    const uint16_t *place = fixed->places;
    for (uint32_t left = fixed->restored; left; left &= left - 1)
        frame->values[__builtin_ctz(left)] = step_word_at(bytes - *place++, word_size);
    frame->values[fixed->sp] = top;
    frame->known = (frame->known & fixed->kept) | fixed->restored;
    frame->pc = step_word_at(bytes - fixed->return_place, word_size);
    frame->interrupted = false;
    return true;
}

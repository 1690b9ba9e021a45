#include "device/sampler/preload/place_rule.h"

#include "device/unwind/step.h"

enum {
    AMD64_RBX = 3,
    ARM64_X19 = 19,
    ARM_R7 = 7,
};

static const uint8_t followed[RULE_MACHINE_COUNT][PLACE_CFA] = {
    [RULE_MACHINE_AMD64] = { AMD64_SP, AMD64_FP, AMD64_RBX, RULE_NO_REGISTER },
    [RULE_MACHINE_ARM64] = { ARM64_SP, ARM64_FP, ARM64_X19, ARM64_LR },
    [RULE_MACHINE_ARM] = { ARM_SP, ARM_FP, ARM_R7, ARM_LR },
};

static const struct place_value unknown = { .base = PLACE_ZERO };

static struct place_value convert(struct rule_value value, enum rule_machine machine)
{
    uint8_t base = value.base == RULE_CFA ? PLACE_CFA : PLACE_ZERO;

    for (size_t i = 0; i < PLACE_CFA; i++) {
        if (followed[machine][i] == value.base)
            base = (uint8_t)i;
    }
    if (value.kind == RULE_UNKNOWN || base == PLACE_ZERO)
        return unknown;
    return (struct place_value){ base, value.kind == RULE_LOAD, value.addend, value.offset };
}

static struct place_value in_signal_frame(enum rule_machine machine, unsigned number)
{
    const size_t offset = step_signal_slot(machine, number) * rule_abi_of(machine)->word_size;

    return (struct place_value){ .base = PLACE_CFA, .is_loaded = 1, .offset = (int32_t)offset };
}

static void convert_signal(enum rule_machine machine, struct preload_place *place)
{
    static const uint8_t pc_numbers[RULE_MACHINE_COUNT] = { [RULE_MACHINE_AMD64] = AMD64_PC,
                                                            [RULE_MACHINE_ARM64] = RULE_REGISTERS,
                                                            [RULE_MACHINE_ARM] = ARM_PC };

    place->flags |= PLACE_IS_SIGNAL;
    place->pc = in_signal_frame(machine, pc_numbers[machine]);
    for (size_t i = 0; i < PLACE_CFA; i++) {
        const unsigned number = followed[machine][i];
        place->registers[i] =
            number == RULE_NO_REGISTER ? unknown : in_signal_frame(machine, number);
    }
}

static void convert_call(const struct rule *rule, enum rule_machine machine,
                         struct preload_place *place)
{
    place->flags |= PLACE_IS_PLAIN;
    place->pc = convert(rule->return_address, machine);
    place->registers[PLACE_FP] = (struct place_value){ .base = PLACE_FP };
    place->registers[PLACE_OTHER_FP] = (struct place_value){ .base = PLACE_OTHER_FP };
    place->registers[PLACE_LR] = unknown;
    for (size_t i = 0; i < rule->count; i++) {
        for (size_t j = 0; j < PLACE_LR; j++) {
            if (followed[machine][j] == rule->targets[i])
                place->registers[j] = convert(rule->saved[i], machine);
        }
        if (rule->targets[i] == followed[machine][PLACE_SP])
            place->flags &= ~(uint32_t)PLACE_IS_PLAIN;
    }
}

void place_rule_convert(const struct rule *rule, enum rule_machine machine,
                        struct preload_place *place)
{
    if (rule->kind == RULE_ROOT)
        place->flags |= PLACE_IS_ROOT;
    if (rule->kind == RULE_ROOT || rule->kind == RULE_NONE)
        return;
    place->flags |= PLACE_HAS_RULE;
    place->cfa = convert(rule->cfa, machine);
    if (rule->kind == RULE_SIGNAL)
        convert_signal(machine, place);
    else
        convert_call(rule, machine, place);
}

void place_rule_of_frame_pointer(enum rule_machine machine, struct preload_place *place)
{
    const struct rule_value record = rule_register(AMD64_FP);
    struct rule rule = { .kind = RULE_CHECKED,
                         .cfa = rule_value_plus(record, 2 * sizeof(uint64_t)),
                         .return_address =
                             rule_value_load(rule_value_plus(record, sizeof(uint64_t))) };

    /* Elsewhere, a frame record does not tell the caller's stack pointer. */
    if (machine != RULE_MACHINE_AMD64)
        return;
    rule_save(&rule, AMD64_FP, rule_value_load(record));
    rule_save(&rule, AMD64_RBX, (struct rule_value){ .kind = RULE_UNKNOWN });
    place_rule_convert(&rule, machine, place);
}

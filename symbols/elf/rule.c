#include "symbols/elf/rule.h"

#include <elf.h>

static const struct rule_abi abis[RULE_MACHINE_COUNT] = {
    [RULE_MACHINE_AMD64] = { EM_X86_64, 8, AMD64_SP, AMD64_FP, RULE_NO_REGISTER, 0xf048 },
    [RULE_MACHINE_ARM64] = { EM_AARCH64, 8, ARM64_SP, ARM64_FP, ARM64_LR, 0x3ff80000 },
    [RULE_MACHINE_ARM] = { EM_ARM, 4, ARM_SP, ARM_FP, ARM_LR, 0x0ff0 },
};

const struct rule_abi *rule_abi_of(enum rule_machine machine)
{
    return &abis[machine];
}

enum rule_machine rule_machine_of(unsigned elf_machine, unsigned elf_class, unsigned elf_data)
{
    for (unsigned machine = RULE_MACHINE_AMD64; machine < RULE_MACHINE_COUNT; machine++) {
        const unsigned wanted_class = abis[machine].word_size == 8 ? ELFCLASS64 : ELFCLASS32;
        if (abis[machine].elf_machine == elf_machine && elf_class == wanted_class &&
            elf_data == ELFDATA2LSB)
            return (enum rule_machine)machine;
    }
    return RULE_MACHINE_NONE;
}

struct rule_value rule_value_plus(struct rule_value value, int64_t amount)
{
    if (value.kind == RULE_SUM && !__builtin_add_overflow(value.offset, amount, &value.offset))
        return value;
    if (value.kind == RULE_LOAD && !__builtin_add_overflow(value.addend, amount, &value.addend))
        return value;
    return (struct rule_value){ 0 };
}

struct rule_value rule_value_load(struct rule_value address)
{
    if (address.kind != RULE_SUM)
        return (struct rule_value){ 0 };
    address.kind = RULE_LOAD;
    return address;
}

void rule_save(struct rule *rule, unsigned target, struct rule_value value)
{
    if (rule_value_is_register(value, target) || rule->count == RULE_MAX_SAVED)
        return;
    rule->targets[rule->count] = (uint8_t)target;
    rule->saved[rule->count] = value;
    rule->count++;
}

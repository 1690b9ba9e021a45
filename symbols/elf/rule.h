/* Unwind rules: how to get from the registers at one address to those of the caller. */
#ifndef SYMBOLS_ELF_RULE_H
#define SYMBOLS_ELF_RULE_H

enum rule_machine {
    RULE_MACHINE_NONE,
    RULE_MACHINE_AMD64,
    RULE_MACHINE_ARM64,
    RULE_MACHINE_ARM,
    RULE_MACHINE_COUNT,
};

/* Registers go by their DWARF numbers. */
enum {
    RULE_REGISTERS = 32,
    AMD64_SP = 7,
    ARM64_SP = 31,
    ARM_SP = 13,
    ARM_PC = 15,
};

#endif

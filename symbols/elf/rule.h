/* Unwind rules: how to get from the registers at one address to those of the caller. A rule is
 * plain data without pointers or padding, whichever table or code it came from. */
#ifndef SYMBOLS_ELF_RULE_H
#define SYMBOLS_ELF_RULE_H

#include <stdbool.h>
#include <stdint.h>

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
    RULE_CFA = 32, /* as a base: the value of the rule's own `cfa` */
    RULE_NO_REGISTER = 33,

    AMD64_FP = 6,
    AMD64_SP = 7,
    AMD64_PC = 16,
    ARM64_FP = 29,
    ARM64_LR = 30,
    ARM64_SP = 31,
    ARM_FP = 11,
    ARM_IP = 12,
    ARM_SP = 13,
    ARM_LR = 14,
    ARM_PC = 15,
};

/* A processor's calling convention. */
struct rule_abi {
    uint16_t elf_machine;
    uint8_t word_size;
    uint8_t sp;
    uint8_t fp;
    uint8_t lr;         /* or RULE_NO_REGISTER */
    uint32_t preserved; /* one bit for each register, other than sp, that a call leaves alone */
};

enum rule_value_kind {
    RULE_UNKNOWN,
    RULE_SUM,  /* base + offset */
    RULE_LOAD, /* the word at base + offset, plus addend */
};

/* A value in terms of the registers at the rule's address. */
struct rule_value {
    uint8_t kind; /* enum rule_value_kind */
    uint8_t base;
    int16_t addend;
    int32_t offset;
};

enum rule_kind {
    RULE_NONE,
    RULE_ROOT,    /* there is no caller */
    RULE_SIGNAL,  /* the interrupted registers lie at `cfa`, in the kernel's order */
    RULE_TRUSTED, /* from a table that holds at every instruction */
    RULE_CHECKED, /* to be believed only if the return address follows a call */
};

enum {
    RULE_MAX_SAVED = 14
};

struct rule {
    uint8_t kind; /* enum rule_kind */
    uint8_t count;
    uint8_t targets[RULE_MAX_SAVED]; /* preserved registers that are not listed are unchanged */
    struct rule_value saved[RULE_MAX_SAVED];
    struct rule_value cfa; /* the caller's sp, unless that is among the targets */
    struct rule_value return_address;
};

const struct rule_abi *rule_abi_of(enum rule_machine machine);
/* RULE_MACHINE_NONE for what cannot be unwound, such as big-endian code or x32. */
enum rule_machine rule_machine_of(unsigned elf_machine, unsigned elf_class, unsigned elf_data);

static inline uint32_t rule_bit(unsigned number)
{
    return number < RULE_REGISTERS ? UINT32_C(1) << number : 0;
}

static inline struct rule_value rule_register(unsigned number)
{
    return (struct rule_value){ .kind = RULE_SUM, .base = (uint8_t)number };
}

static inline bool rule_value_is_register(struct rule_value value, unsigned number)
{
    return value.kind == RULE_SUM && value.base == number && value.offset == 0;
}

/* Both give RULE_UNKNOWN when the result has no form of its own. */
struct rule_value rule_value_plus(struct rule_value value, int64_t amount);
struct rule_value rule_value_load(struct rule_value address);

/* Notes the caller's value of a register, unless it is the unchanged register. */
void rule_save(struct rule *rule, unsigned target, struct rule_value value);

#endif

/* Rules from DWARF call-frame information. */
#ifndef DEVICE_UNWIND_CFI_H
#define DEVICE_UNWIND_CFI_H

#include <stdbool.h>
#include <stdint.h>

#include "symbols/elf/rule.h"
#include "symbols/elf/rule_frames.h"

enum {
    CFI_CACHE_SLOTS = 512,
    CFI_CACHE_PROGRAM_BYTES = 104,
};

struct cfi_answer {
    uint8_t machine;
    uint8_t size; /* 0: the slot is free */
    uint8_t program[CFI_CACHE_PROGRAM_BYTES];
    struct rule rule;
};

/* libdw's answers, by the instructions that it was given: most functions have the same few
 * prologues. It can serve all binaries. A zeroed cache is empty. */
struct cfi_cache {
    struct cfi_answer slots[CFI_CACHE_SLOTS];
};

/* The rule at a link-time address. False when the table has none that can be used. `cache` may be
 * NULL. */
bool cfi_rule_at(const struct rule_frames *frames, struct cfi_cache *cache,
                 enum rule_machine machine, uint64_t address, struct rule *out);

#endif

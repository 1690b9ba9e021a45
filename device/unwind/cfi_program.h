/* A program is all that decides the rule at one address: a head, then those of the common
 * call-frame instructions and of the function's own that are in force there. None of them moves on
 * in the code or remembers a state, so many addresses of many functions have the same program. */
#ifndef DEVICE_UNWIND_CFI_PROGRAM_H
#define DEVICE_UNWIND_CFI_PROGRAM_H

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "device/unwind/cfi_cache.h"
#include "symbols/elf/rule_frames.h"

struct cfi_program_head {
    uint32_t common_bytes;
    uint16_t machine;       /* enum rule_machine */
    uint8_t data_alignment; /* as a signed varint */
    uint8_t return_register;
};

/* Fills the empty buffer `program`, and the bounds of the row that holds `address`. False for
 * instructions that are damaged, or for which libdw would take much memory. */
bool cfi_program_at(const struct rule_description *description, enum rule_machine machine,
                    uint64_t address, struct buffer *program, struct cfi_row *row);

#endif

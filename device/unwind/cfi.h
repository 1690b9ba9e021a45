/* Rules from DWARF call-frame information. */
#ifndef DEVICE_UNWIND_CFI_H
#define DEVICE_UNWIND_CFI_H

#include <stdbool.h>
#include <stdint.h>

#include "device/unwind/cfi_cache.h"
#include "symbols/elf/rule.h"
#include "symbols/elf/rule_frames.h"

/* The rule at a link-time address. False when the table has none that can be used. `cache` may be
 * NULL. */
bool cfi_rule_at(const struct rule_frames *frames, struct cfi_cache *cache,
                 enum rule_machine machine, uint64_t address, struct rule *out);

#endif

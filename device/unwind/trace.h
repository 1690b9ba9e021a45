/* Rules from the machine code of ARM, Thumb and arm64 functions, for where no table holds. The
 * code is run on symbols in place of values, along its branches and for a bounded number of steps.
 * All of the rules are RULE_CHECKED. */
#ifndef DEVICE_UNWIND_TRACE_H
#define DEVICE_UNWIND_TRACE_H

#include <stdbool.h>
#include <stdint.h>

#include "device/unwind/code.h"

/* Follows the code from the site to the function's return, or to a call that .ARM.exidx covers. */
bool trace_to_return(const struct code_site *site, struct rule *out);

/* Follows the code from a function's entry to the site. False when it does not lead there. */
bool trace_from_entry(const struct code_site *site, uint64_t entry, struct rule *out);

/* The same from the nearest prologue before the site, for functions that never return. */
bool trace_from_prologue(const struct code_site *site, struct rule *out);

/* Whether the site belongs to the code at the binary's entry point. */
bool trace_is_program_entry(const struct code_site *site);

#endif

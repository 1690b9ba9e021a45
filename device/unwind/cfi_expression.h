/* Reduces the DWARF expressions of call-frame information to rule values, once for each address.
 * That covers PLT stubs and realigned stacks; what does not reduce gives RULE_UNKNOWN. */
#ifndef DEVICE_UNWIND_CFI_EXPRESSION_H
#define DEVICE_UNWIND_CFI_EXPRESSION_H

#include <elfutils/libdw.h>
#include <stddef.h>
#include <stdint.h>

#include "symbols/elf/rule.h"

struct cfi_place {
    enum rule_machine machine;
    uint64_t address; /* at link time; loading keeps its low bits, which is all that stubs use */
    bool address_was_used; /* set by an expression whose value holds only there */
};

/* What the expression computes. */
struct rule_value cfi_expression_value(const Dwarf_Op *ops, size_t count, struct cfi_place *place);
/* What is kept in the location that the expression describes. `count` is at least 1. */
struct rule_value cfi_expression_location(const Dwarf_Op *ops, size_t count,
                                          struct cfi_place *place);

#endif

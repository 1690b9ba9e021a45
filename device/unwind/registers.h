/* A thread's user registers, in one form for all processors, and how to get them from the kernel.
 */
#ifndef DEVICE_UNWIND_REGISTERS_H
#define DEVICE_UNWIND_REGISTERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "symbols/elf/rule.h"

enum {
    UNWIND_PRSTATUS_MAX_BYTES = 34 * 8 /* room for any NT_PRSTATUS register set that we read */
};

struct unwind_registers {
    uint8_t machine; /* enum rule_machine; with RULE_MACHINE_NONE only `pc` and `sp` hold */
    uint64_t pc;
    uint64_t sp;
    uint64_t values[RULE_REGISTERS]; /* by DWARF number */
};

/* False in a build for a processor that the unwinder does not know. */
bool unwind_supported(void);

/* What to put in perf_event_attr.sample_regs_user; 0 where unwinding is unsupported. A sample then
 * has one 64-bit word for each bit that is set. */
uint64_t unwind_perf_register_mask(void);

/* Converts the ABI and the words of PERF_SAMPLE_REGS_USER, which need no alignment. False when the
 * sample has no user side, as in a kernel thread. */
bool unwind_registers_from_perf(uint64_t abi, const void *words, size_t word_count,
                                struct unwind_registers *out);

/* Converts the result of PTRACE_GETREGSET with NT_PRSTATUS; `size` is the length that the kernel
 * gave back, which tells 32-bit programs from 64-bit ones. False for an unknown layout. */
bool unwind_registers_from_prstatus(const void *bytes, size_t size, struct unwind_registers *out);

/* unwind_registers_from_perf as a build for `host` does it. */
bool unwind_registers_from_perf_of(enum rule_machine host, uint64_t abi, const void *words,
                                   size_t word_count, struct unwind_registers *out);

#endif

#include "device/unwind/registers.h"

#include <linux/perf_event.h>
#include <string.h>

#include "base/array.h"

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#define HOST_MACHINE RULE_MACHINE_NONE
#elif defined(__x86_64__)
#define HOST_MACHINE RULE_MACHINE_AMD64
#elif defined(__aarch64__)
#define HOST_MACHINE RULE_MACHINE_ARM64
#elif defined(__arm__)
#define HOST_MACHINE RULE_MACHINE_ARM
#else
#define HOST_MACHINE RULE_MACHINE_NONE
#endif

enum {
    PERF_AMD64_WORDS = 17,
    PERF_AMD64_PC = 8,
    PERF_ARM64_WORDS = 33,
    PERF_ARM_WORDS = 16,
    ARM64_PC_WORD = 32, /* in both of the kernel's layouts */

    PRSTATUS_AMD64_BYTES = 27 * 8,
    PRSTATUS_AMD64_PC = 16,
    PRSTATUS_ARM64_BYTES = 34 * 8,
    PRSTATUS_ARM_BYTES = 18 * 4,
    PRSTATUS_I386_BYTES = 17 * 4,
    PRSTATUS_I386_PC = 12,
    PRSTATUS_I386_SP = 15,
};

/* Where the kernel puts rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp and r8 to r15. */
static const uint8_t perf_amd64_order[] = { 0, 3, 2, 1, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16 };
static const uint8_t prstatus_amd64_order[] = {
    10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0
};

bool unwind_supported(void)
{
    return unwind_perf_register_mask() != 0;
}

uint64_t unwind_perf_register_mask(void)
{
    static const uint64_t masks[RULE_MACHINE_COUNT] = {
        [RULE_MACHINE_AMD64] = 0xff01ff, /* without the flags and the segment registers */
        [RULE_MACHINE_ARM64] = (UINT64_C(1) << PERF_ARM64_WORDS) - 1,
        [RULE_MACHINE_ARM] = (UINT64_C(1) << PERF_ARM_WORDS) - 1,
    };

    return masks[HOST_MACHINE];
}

static uint64_t word_at(const void *words, size_t width, size_t index)
{
    uint64_t word = 0;

    memcpy(&word, (const uint8_t *)words + index * width, width);
    return word;
}

static void take_amd64(const void *words, const uint8_t *order, size_t pc_word,
                       struct unwind_registers *out)
{
    *out = (struct unwind_registers){ .machine = RULE_MACHINE_AMD64 };
    for (size_t i = 0; i < COUNT_OF(perf_amd64_order); i++)
        out->values[i] = word_at(words, 8, order[i]);
    out->pc = word_at(words, 8, pc_word);
    out->sp = out->values[AMD64_SP];
}

static void take_arm64(const void *words, struct unwind_registers *out)
{
    *out = (struct unwind_registers){ .machine = RULE_MACHINE_ARM64 };
    for (size_t i = 0; i <= ARM64_SP; i++)
        out->values[i] = word_at(words, 8, i);
    out->pc = word_at(words, 8, ARM64_PC_WORD);
    out->sp = out->values[ARM64_SP];
}

static void take_arm(const void *words, size_t width, size_t pc_word, struct unwind_registers *out)
{
    *out = (struct unwind_registers){ .machine = RULE_MACHINE_ARM };
    for (size_t i = 0; i < ARM_PC; i++)
        out->values[i] = (uint32_t)word_at(words, width, i);
    out->pc = (uint32_t)word_at(words, width, pc_word) & ~UINT32_C(1);
    out->sp = out->values[ARM_SP];
}

bool unwind_registers_from_perf_of(enum rule_machine host, uint64_t abi, const void *words,
                                   size_t word_count, struct unwind_registers *out)
{
    const bool narrow = abi == PERF_SAMPLE_REGS_ABI_32;

    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return false;
    if (host == RULE_MACHINE_AMD64 && word_count == PERF_AMD64_WORDS) {
        take_amd64(words, perf_amd64_order, PERF_AMD64_PC, out);
        if (narrow)
            out->machine = RULE_MACHINE_NONE;
    } else if (host == RULE_MACHINE_ARM64 && word_count == PERF_ARM64_WORDS) {
        if (narrow)
            take_arm(words, 8, ARM64_PC_WORD, out);
        else
            take_arm64(words, out);
    } else if (host == RULE_MACHINE_ARM && word_count == PERF_ARM_WORDS) {
        /* A 32-bit recorder on an arm64 kernel gets too few registers of a 64-bit program. */
        if (!narrow)
            return false;
        take_arm(words, 8, ARM_PC, out);
    } else {
        return false;
    }
    return true;
}

bool unwind_registers_from_perf(uint64_t abi, const void *words, size_t word_count,
                                struct unwind_registers *out)
{
    return unwind_registers_from_perf_of(HOST_MACHINE, abi, words, word_count, out);
}

bool unwind_registers_from_prstatus(const void *bytes, size_t size, struct unwind_registers *out)
{
    if (!unwind_supported())
        return false;
    switch (size) {
    case PRSTATUS_AMD64_BYTES:
        take_amd64(bytes, prstatus_amd64_order, PRSTATUS_AMD64_PC, out);
        return true;
    case PRSTATUS_ARM64_BYTES:
        take_arm64(bytes, out);
        return true;
    case PRSTATUS_ARM_BYTES:
        take_arm(bytes, 4, ARM_PC, out);
        return true;
    case PRSTATUS_I386_BYTES:
        *out = (struct unwind_registers){ .pc = word_at(bytes, 4, PRSTATUS_I386_PC),
                                          .sp = word_at(bytes, 4, PRSTATUS_I386_SP) };
        return true;
    default:
        return false;
    }
}

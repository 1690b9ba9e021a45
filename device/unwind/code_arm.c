/* Tells ARM from Thumb, and both from the constants that lie between functions. */
#include "device/unwind/code.h"

#include <stdlib.h>

#include "base/array.h"

enum {
    WORDS_JUDGED = 24,
    CLEAR_EVIDENCE = 8,
    LITERAL_REACH_BYTES = 4096 + 8,
    THUMB_NOP = 0xbf00,
};

#define ARM_NOP UINT32_C(0xe320f000)

static bool is_arm_exit(uint32_t word)
{
    return word == 0xe12fff1e || (word & 0xffff8000) == 0xe8bd8000 || word == 0xe49df004 ||
           (word & 0xfffff000) == 0xe5bcf000;
}

static bool is_thumb_exit(uint32_t word)
{
    const uint32_t low = word & 0xffff;
    const uint32_t high = word >> 16;

    if (high == 0x4770 || high >> 8 == 0xbd || (low == 0xe8bd && high >= 0x8000))
        return true;
    return word >> 28 != 0xe && (low == 0x4770 || low >> 8 == 0xbd);
}

static bool is_near_arm_branch(uint32_t word)
{
    const uint32_t reach = bits_of(word, 16, 8);

    return word >> 28 != 15 && bits_of(word, 25, 3) == 5 && (reach == 0 || reach == 0xff);
}

/* Roughly the logarithm of how much more often the word occurs in ARM code than in Thumb code.
 * Most ARM instructions start with the condition "always". */
static int arm_evidence(uint32_t word)
{
    const uint32_t top = word >> 24;

    if (is_arm_exit(word))
        return CLEAR_EVIDENCE;
    if (is_thumb_exit(word))
        return -CLEAR_EVIDENCE;
    if ((top >= 0xe0 && top <= 0xe5) || (word & 0xfd70f000) == 0xf550f000) /* pld */
        return 3;
    if (is_near_arm_branch(word))
        return top >> 4 == 0xe ? 2 : 3;
    if (top >= 0xe6 && top <= 0xee)
        return 0;
    if (top >= 0xf2 && top <= 0xf4) /* NEON in ARM, wide immediates in Thumb */
        return 0;
    return -2;
}

/* Sums the evidence in one direction, up to where another function may lie. */
static int weigh_words(const struct rule_span *code, uint64_t address, bool forwards)
{
    int evidence = 0;

    for (uint64_t i = 0; i < WORDS_JUDGED; i++) {
        uint32_t word;
        if (!rule_span_number_at(code, forwards ? address + 4 * i : address - 4 * i - 4, 4, &word))
            break;
        const bool leaves = is_arm_exit(word) || is_thumb_exit(word) ||
                            (word >> 24 == 0xea && is_near_arm_branch(word));
        if (leaves && !forwards)
            break;
        evidence += arm_evidence(word);
        if (leaves || abs(evidence) >= 2 * CLEAR_EVIDENCE)
            break;
    }
    return evidence;
}

enum instruction_set code_arm_set_at(const struct rule_span *code, uint64_t address)
{
    if (address % 4 != 0)
        return SET_THUMB;
    int evidence = weigh_words(code, address, true);
    if (abs(evidence) < CLEAR_EVIDENCE)
        evidence += weigh_words(code, address, false);
    return evidence > 0 ? SET_ARM : SET_THUMB;
}

/* How far past its pc the instruction takes a constant from, or -1. */
static int32_t literal_distance(enum instruction_set set, const uint8_t *bytes)
{
    const uint32_t low = bytes[0] | (uint32_t)bytes[1] << 8;
    const uint32_t high = bytes[2] | (uint32_t)bytes[3] << 8;
    const uint32_t word = set == SET_THUMB ? low << 16 | high : high << 16 | low;

    if ((word & 0x0fbf0e00) == 0x0d9f0a00) /* vldr */
        return 4 * (int32_t)(word & 0xff);
    if (set == SET_ARM)
        return (word & 0x0fff0000) == 0x059f0000 ? (int32_t)(word & 0xfff) : -1;
    if (low >> 11 == 0x09 || low >> 11 == 0x14) /* ldr, adr */
        return 4 * (int32_t)(low & 0xff);
    return low == 0xf8df ? (int32_t)(high & 0xfff) : -1;
}

static uint64_t skip_padding(const struct rule_span *code, enum instruction_set set,
                             uint64_t address)
{
    uint32_t word;

    if (address % 4 != 0)
        address += 2;
    if (rule_span_number_at(code, address, 4, &word) &&
        word == (set == SET_THUMB ? 0x8000f3af : ARM_NOP))
        address += 4;
    return address;
}

bool code_is_arm_literal(const struct rule_span *code, enum instruction_set set, uint64_t address)
{
    const uint64_t step = set == SET_THUMB ? 2 : 4;
    uint8_t bytes[LITERAL_REACH_BYTES];
    uint32_t half;

    if (address % 4 != 0 && (!rule_span_number_at(code, address, 2, &half) ||
                             (half != THUMB_NOP && half != 0x46c0 && half != 0)))
        return false;
    address = skip_padding(code, set, address);

    const size_t size = (size_t)MIN_OF(address - code->address, sizeof(bytes)) & ~(size_t)3;
    const uint64_t start = address - size;
    if (!rule_span_read(code, start - code->address, bytes, size))
        return false;
    for (size_t i = 0; i + 4 <= size; i += (size_t)step) {
        const int32_t distance = literal_distance(set, bytes + i);
        const uint64_t pc = (start + i + 2 * step) & ~UINT64_C(3);
        if (distance >= 0 && pc + (uint64_t)distance == address)
            return true;
    }
    return false;
}

/* Tells ARM from Thumb, and both from the constants that lie between functions. */
#include "device/unwind/code.h"

#include <stdlib.h>

#include "base/array.h"

enum {
    WORDS_JUDGED = 24,
    FAINT_EVIDENCE = 3,
    CLEAR_EVIDENCE = 8,
    LITERAL_REACH_BYTES = 4096 + 8,
    THUMB_NOP = 0xbf00,
};

#define ARM_NOP UINT32_C(0xe320f000)

/* A word of code, and the half that follows it. */
struct window {
    uint32_t word;
    uint32_t next_half;
};

static bool is_wide_thumb_exit(uint32_t first, uint32_t second)
{
    return (first == 0xe8bd && second >> 13 == 4) || (first == 0xf85d && second == 0xfb04) ||
           (first == 0xe8df && (second & 0xffe0) == 0xf000); /* pop, ldr pc, tbb */
}

static bool is_narrow_thumb_exit(uint32_t half)
{
    return half == 0x4770 || half == 0x4778 || half >> 8 == 0xbd; /* bx lr, bx pc, pop */
}

static bool is_thumb_exit(struct window window)
{
    const uint32_t low = window.word & 0xffff;
    const uint32_t high = window.word >> 16;
    const bool like_arm = high >> 12 == 0xe && high != 0xe7fd && high != 0xe8bd && high != 0xe92d;

    return is_narrow_thumb_exit(high) || is_wide_thumb_exit(low, high) ||
           (is_narrow_thumb_exit(low) && !like_arm) ||
           (is_wide_thumb_exit(high, window.next_half) && low >> 12 != 8);
}

static bool is_arm_exit(uint32_t word)
{
    return word == 0xe12fff1e || word >> 12 == 0xe8bd8 || word == 0xe49df004 ||
           word >> 12 == 0xe5bcf; /* bx lr, pop, the end of a stub */
}

static bool is_near_arm_branch(uint32_t word)
{
    const uint32_t reach = bits_of(word, 16, 8);

    return word >> 28 != 15 && bits_of(word, 25, 3) == 5 && (reach == 0 || reach == 0xff);
}

/* Roughly the logarithm of how much more often the word occurs in ARM code than in Thumb code.
 * Most ARM instructions start with the condition "always". */
static int arm_evidence(struct window window)
{
    const uint32_t word = window.word;
    const uint32_t top = word >> 24;

    if (is_arm_exit(word)) { /* or the start of a wide Thumb pop of pc or lr */
        const uint32_t popped = window.next_half >> 13;
        return word >> 16 == 0xe8bd && (popped == 2 || popped == 4) ? 0 : CLEAR_EVIDENCE;
    }
    if (is_thumb_exit(window))
        return -CLEAR_EVIDENCE;
    if ((word & 0x0e00fc00) == 0x0a00ec00 && top >> 4 != 0xe) /* floating point in Thumb */
        return -2;
    if (is_near_arm_branch(word) || (word & 0xfd70f000) == 0xf550f000) /* or pld */
        return 3;
    if (top >= 0xe0 && top <= 0xe5) /* in Thumb, a short branch forwards */
        return top == 0xe0 || top == 0xe4 ? 1 : 3;
    if (top >= 0xe6 && top <= 0xee) /* wide Thumb instructions start like these */
        return 0;
    if (top >= 0xf2 && top <= 0xf4) /* NEON in ARM, wide immediates in Thumb */
        return 0;
    if (bits_of(word, 21, 7) == 0x0d || bits_of(word, 21, 7) == 0x1d) /* a conditional move */
        return 1;
    return top < 0x20 && (top & 15) >= 1 && (top & 15) <= 5 ? -1 : -2;
}

/* Sums the evidence in one direction, up to where another function may lie. */
static int weigh_words(const struct rule_span *code, uint64_t address, bool forwards)
{
    int evidence = 0;

    for (uint64_t i = 0; i < WORDS_JUDGED; i++) {
        const uint64_t place = forwards ? address + 4 * i : address - 4 * i - 4;
        struct window window;
        if (!rule_span_number_at(code, place, 4, &window.word))
            break;
        rule_span_number_at(code, place + 4, 2, &window.next_half);
        const bool leaves = is_arm_exit(window.word) || is_thumb_exit(window) ||
                            (window.word >> 24 == 0xea && is_near_arm_branch(window.word));
        if (leaves && !forwards)
            break;
        evidence += arm_evidence(window);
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
    if (abs(evidence) < FAINT_EVIDENCE)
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

unsigned code_thumb_table_size(const struct rule_span *code, const struct instruction *jump)
{
    enum {
        HALVES_SEARCHED = 5
    };
    uint32_t index;
    uint32_t word;

    if (!rule_span_number_at(code, jump->address + 2, 2, &index))
        return 0;
    index &= 15;
    for (uint64_t back = 2; back <= HALVES_SEARCHED; back++) {
        if (!rule_span_number_at(code, jump->address - 2 * back, 4, &word))
            break;
        if (index < 8 && bits_of(word, 8, 8) == (0x28 | index)) /* cmp */
            return bits_of(word, 0, 8) + 1;
        if ((word & 0xff00ffff) == (0x0f00f1b0 | index))
            return bits_of(word, 16, 8) + 1;
    }
    return 1;
}

bool code_starts_thumb_instruction(const struct rule_span *code, uint64_t address)
{
    enum {
        HALVES_SEARCHED = 32,
        FIRST_WIDE = 0xe800,
        SMALL_NEGATIVE = 0xffc0, /* more likely the top of a constant */
    };
    uint64_t run = 0;
    uint32_t half;

    /* Whatever cannot start a wide instruction ends one, and from there on they come in pairs. */
    while (run < HALVES_SEARCHED && rule_span_number_at(code, address - 2 * run - 2, 2, &half) &&
           half >= FIRST_WIDE && half < SMALL_NEGATIVE)
        run++;
    return run % 2 == 0;
}

bool code_follows_float_stack_change(const struct rule_span *code, uint64_t address)
{
    /* The half that tells is the second in ARM, and the first in Thumb. */
    for (uint64_t back = 2; back <= 4; back += 2) {
        uint32_t half = 0;
        if (rule_span_number_at(code, address - back, 2, &half) &&
            ((half & 0xffbf) == 0xed2d || (half & 0xffbf) == 0xecbd))
            return true;
    }
    return false;
}

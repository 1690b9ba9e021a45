#include "device/unwind/code.h"

#include <string.h>

#include "base/array.h"

struct pattern {
    const char *bytes;
    size_t size;
};

#define PATTERN(text)                                                                              \
    {                                                                                              \
        (text), sizeof(text) - 1                                                                   \
    }

enum {
    MAX_PATTERN_BYTES = 12,
    AMD64_ENTRY_BYTES = 72, /* the dynamic loader's entry code is the longest */
    AMD64_LONGEST_CALL = 7,

    /* How far above sp the kernel's signal frames keep the first register. */
    AMD64_SIGNAL_REGISTERS = 40,
    ARM64_SIGNAL_REGISTERS = 312,
    ARM_SIGNAL_REGISTERS = 32,
    ARM_RT_SIGNAL_REGISTERS = 160,
};

/* Code that is known by its bytes, since tables describe it badly or not at all. */
static const struct landmark {
    enum instruction_set set;
    struct pattern pattern;
    uint8_t second;           /* where its second instruction starts */
    int32_t signal_registers; /* 0 for the end of a thread */
} landmarks[] = {
    /* The system calls rt_sigreturn and sigreturn. */
    { SET_AMD64, PATTERN("\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"), 7, AMD64_SIGNAL_REGISTERS },
    { SET_AMD64, PATTERN("\xb8\x0f\x00\x00\x00\x0f\x05"), 5, AMD64_SIGNAL_REGISTERS },
    { SET_ARM64, PATTERN("\x68\x11\x80\xd2\x01\x00\x00\xd4"), 4, ARM64_SIGNAL_REGISTERS },
    { SET_ARM, PATTERN("\x77\x70\xa0\xe3\x00\x00\x00\xef"), 4, ARM_SIGNAL_REGISTERS },
    { SET_ARM, PATTERN("\xad\x70\xa0\xe3\x00\x00\x00\xef"), 4, ARM_RT_SIGNAL_REGISTERS },
    { SET_THUMB, PATTERN("\x4f\xf0\x77\x07\x00\xdf"), 4, ARM_SIGNAL_REGISTERS },
    { SET_THUMB, PATTERN("\x4f\xf0\xad\x07\x00\xdf"), 4, ARM_RT_SIGNAL_REGISTERS },
    { SET_THUMB, PATTERN("\x77\x27\x00\xdf"), 2, ARM_SIGNAL_REGISTERS },
    { SET_THUMB, PATTERN("\xad\x27\x00\xdf"), 2, ARM_RT_SIGNAL_REGISTERS },
    /* The system call exit, to which clone has a thread's function return. */
    { SET_AMD64, PATTERN("\x48\x89\xc7\xb8\x3c\x00\x00\x00\x0f\x05"), 3, 0 },
    { SET_AMD64, PATTERN("\x89\xc7\x31\xc0\xb0\x3c\x0f\x05"), 2, 0 },
    { SET_ARM64, PATTERN("\xa8\x0b\x80\xd2\x01\x00\x00\xd4"), 4, 0 },
    { SET_ARM, PATTERN("\x01\x70\xa0\xe3\x00\x00\x00\xef"), 4, 0 },
    { SET_THUMB, PATTERN("\x4f\xf0\x01\x07\x00\xdf"), 4, 0 },
    { SET_THUMB, PATTERN("\x01\x27\x00\xdf"), 2, 0 },
    /* Where glibc's makecontext has a coroutine's function return. */
    { SET_AMD64, PATTERN("\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff"), 3, 0 },
};

static const struct pattern amd64_landing_pad = PATTERN("\xf3\x0f\x1e\xfa"); /* endbr64 */
static const struct pattern amd64_prologue = PATTERN("\x55\x48\x89\xe5");
static const struct pattern amd64_return = PATTERN("\xc3");
static const struct pattern amd64_stubs[] = { PATTERN("\xff\x25"), PATTERN("\xf2\xff\x25") };
/* Programs start by clearing rbp, and the dynamic loader by passing sp on. */
static const struct pattern amd64_entries[] = { PATTERN("\x31\xed"), PATTERN("\x48\x31\xed"),
                                                PATTERN("\x48\x89\xe7") };

static bool matches(const struct rule_span *code, uint64_t address, const struct pattern *pattern)
{
    uint8_t found[MAX_PATTERN_BYTES];

    return rule_span_read(code, address - code->address, found, pattern->size) &&
           memcmp(found, pattern->bytes, pattern->size) == 0;
}

/* Looks past a landing pad. */
static bool amd64_starts_with(const struct rule_span *code, uint64_t address,
                              const struct pattern *patterns, size_t count)
{
    if (matches(code, address, &amd64_landing_pad))
        address += amd64_landing_pad.size;
    for (size_t i = 0; i < count; i++) {
        if (matches(code, address, &patterns[i]))
            return true;
    }
    return false;
}

/* The length of the indirect call whose ModRM and SIB bytes are given, or 0. */
static size_t amd64_indirect_call_size(unsigned modrm, unsigned sib)
{
    const unsigned mode = modrm >> 6;
    const bool has_sib = mode != 3 && (modrm & 7) == 4;
    const size_t size = has_sib ? 3 : 2;

    if ((modrm >> 3 & 7) != 2)
        return 0;
    if (mode == 2 || (mode == 0 && ((has_sib ? sib : modrm) & 7) == 5))
        return size + 4;
    return mode == 1 ? size + 1 : size;
}

static bool amd64_call_before(const struct code_site *site, struct code_call *out)
{
    const uint64_t position = site->address - site->code->address;
    const size_t count = (size_t)MIN_OF(position, AMD64_LONGEST_CALL);
    uint8_t bytes[AMD64_LONGEST_CALL + 1] = { 0 };
    const uint8_t *end = bytes + AMD64_LONGEST_CALL;

    if (!rule_span_read(site->code, position - count, bytes + AMD64_LONGEST_CALL - count, count))
        return false;
    if (end[-5] == 0xe8) {
        struct cursor distance = cursor_over(end - 4, 4);
        out->target = site->address + (uint64_t)(int64_t)(int32_t)cursor_le32(&distance);
        out->direct = image_segment_at_address(site->image, out->target) != NULL;
    }
    for (const uint8_t *start = bytes; start <= end - 2 && !out->direct; start++) {
        if (start[0] == 0xff && start + amd64_indirect_call_size(start[1], start[2]) == end)
            return true;
    }
    return out->direct;
}

bool code_call_before(const struct code_site *site, struct code_call *out)
{
    *out = (struct code_call){ .target_set = site->set };
    if (site->set == SET_AMD64)
        return amd64_call_before(site, out);
    for (unsigned size = 4; size >= (site->set == SET_THUMB ? 2U : 4U); size -= 2) {
        struct instruction call;
        if (!instruction_decode(site->code, site->set, site->address - size, &call) ||
            call.size != size || (call.flow != FLOW_CALL && call.flow != FLOW_CALL_REGISTER))
            continue;
        out->direct = call.flow == FLOW_CALL;
        out->target = call.target;
        if (call.switches_set)
            out->target_set = site->set == SET_ARM ? SET_THUMB : SET_ARM;
        return true;
    }
    return false;
}

/* The code on both sides of a site, as far as a pattern can reach. */
struct surroundings {
    uint8_t bytes[2 * MAX_PATTERN_BYTES];
    size_t size;
    size_t before;
};

static bool shows(const struct surroundings *code, size_t back, const struct pattern *pattern)
{
    const size_t start = code->before - back;

    return back <= code->before && start + pattern->size <= code->size &&
           code->bytes[start] == (uint8_t)pattern->bytes[0] &&
           memcmp(code->bytes + start, pattern->bytes, pattern->size) == 0;
}

bool code_rule_of_landmark(const struct code_site *site, struct rule *out)
{
    const uint64_t position = site->address - site->code->address;
    const size_t before = site->returns ? 0 : (size_t)MIN_OF(position, MAX_PATTERN_BYTES);
    struct surroundings code = { .before = before };

    code.size =
        rule_span_peek(site->code, position - before, code.bytes, before + MAX_PATTERN_BYTES).left;
    for (size_t i = 0; i < COUNT_OF(landmarks); i++) {
        const struct landmark *landmark = &landmarks[i];
        if (landmark->set != site->set)
            continue;
        if (!shows(&code, 0, &landmark->pattern) &&
            !shows(&code, landmark->second, &landmark->pattern))
            continue;
        *out = (struct rule){ .kind = landmark->signal_registers ? RULE_SIGNAL : RULE_ROOT };
        out->cfa = rule_value_plus(rule_register(rule_abi_of(site->image->machine)->sp),
                                   landmark->signal_registers);
        return true;
    }
    return false;
}

/* The return address lies above `pushed` bytes, and no register has changed. */
static bool set_frameless_rule(struct rule *out, int32_t pushed)
{
    const struct rule_value place = rule_value_plus(rule_register(AMD64_SP), pushed);

    *out = (struct rule){ .kind = RULE_CHECKED,
                          .cfa = rule_value_plus(place, 8),
                          .return_address = rule_value_load(place) };
    return true;
}

bool code_rule_of_amd64(const struct code_site *site, struct rule *out)
{
    const uint64_t entry = site->image->entry;

    if (site->address - entry < AMD64_ENTRY_BYTES &&
        amd64_starts_with(site->code, entry, amd64_entries, COUNT_OF(amd64_entries))) {
        *out = (struct rule){ .kind = RULE_ROOT };
        return true;
    }
    if (site->returns)
        return false;
    if (code_is_stub(site->code, SET_AMD64, site->address) ||
        matches(site->code, site->address, &amd64_return) ||
        amd64_starts_with(site->code, site->address, &amd64_prologue, 1))
        return set_frameless_rule(out, 0);
    return matches(site->code, site->address - 1, &amd64_prologue) && set_frameless_rule(out, 8);
}

bool code_has_amd64_prologue(const struct rule_span *code, uint64_t start, uint64_t end)
{
    for (uint64_t address = start; address < end; address++) {
        if (matches(code, address, &amd64_prologue))
            return true;
    }
    return false;
}

bool code_is_stub(const struct rule_span *code, enum instruction_set set, uint64_t address)
{
    enum {
        MAX_STUB_INSTRUCTIONS = 6
    };
    struct instruction instruction;

    if (set == SET_AMD64)
        return amd64_starts_with(code, address, amd64_stubs, COUNT_OF(amd64_stubs));
    for (unsigned i = 0; i < MAX_STUB_INSTRUCTIONS; i++, address += instruction.size) {
        if (!instruction_decode(code, set, address, &instruction))
            return false;
        if (instruction.flow != FLOW_NEXT)
            return instruction.flow == FLOW_STUB;
    }
    return false;
}

#include "device/unwind/rule_search.h"

#include "device/unwind/cfi.h"
#include "device/unwind/exidx.h"
#include "device/unwind/trace.h"

bool rule_search_site(const struct image *image, uint64_t offset, enum site_kind kind,
                      struct code_site *out)
{
    const bool returns = kind != SITE_INTERRUPTED;
    /* A call can be the last instruction of its segment. */
    const struct rule_span *code = image_segment_at_offset(image, offset - returns);

    if (!code)
        return false;
    *out = (struct code_site){ .image = image,
                               .code = code,
                               .address = offset - code->offset + code->address,
                               .returns = returns };
    if (image->machine != RULE_MACHINE_ARM)
        out->set = image->machine == RULE_MACHINE_AMD64 ? SET_AMD64 : SET_ARM64;
    else if (returns)
        out->set = kind == SITE_RETURN_THUMB ? SET_THUMB : SET_ARM;
    else
        out->set = code_arm_set_at(code, out->address);
    return true;
}

static bool search_frames(const struct image *image, uint64_t address, struct rule *out)
{
    return cfi_rule_at(&image->eh_frame, image->cfi_cache, image->machine, address, out) ||
           cfi_rule_at(&image->debug_frame, image->cfi_cache, image->machine, address, out);
}

/* An entry for a function that keeps nothing on the stack holds at all of its instructions. */
static bool search_frameless_exidx(const struct code_site *site, struct rule *out)
{
    return !site->returns && exidx_rule_at(site->image, site->address, out) &&
           rule_value_is_register(out->cfa, ARM_SP);
}

static bool search_code(const struct code_site *site, struct rule *out)
{
    if (site->set == SET_AMD64)
        return code_rule_of_amd64(site, out);
    if (site->returns && exidx_rule_at(site->image, site->address - 1, out) &&
        out->return_address.kind == RULE_LOAD)
        return true;
    if (trace_to_return(site, out))
        return true;
    if (trace_is_program_entry(site)) {
        *out = (struct rule){ .kind = RULE_ROOT };
        return true;
    }
    return trace_from_prologue(site, out) || search_frameless_exidx(site, out);
}

/* The dynamic loader on arm64 describes its entry as a function that keeps its link register. */
static bool is_misdescribed_entry(const struct code_site *site, const struct rule *rule)
{
    struct rule traced;

    return rule_value_is_register(rule->return_address, rule_abi_of(site->image->machine)->lr) &&
           trace_is_program_entry(site) && !trace_to_return(site, &traced);
}

/* The address whose row of a table holds at the site. What follows a call that never returns
 * belongs to something else. The state at an arm64 nop or bti is that after it, and the lazy binder
 * of glibc starts with one whose own row is wrong. */
static uint64_t described_address(const struct code_site *site)
{
    static const uint32_t nop = 0xd503201f;
    static const uint32_t bti_c = 0xd503245f;
    uint32_t word = 0;

    if (site->returns)
        return site->address - 1;
    if (site->set == SET_ARM64 && rule_span_number_at(site->code, site->address, 4, &word) &&
        (word == nop || word == bti_c))
        return site->address + 4;
    return site->address;
}

/* No landmark on x86-64 has pushed a register, so this code need not be read from its file. */
static bool is_surely_no_landmark(const struct code_site *site, const struct rule *described)
{
    return site->set == SET_AMD64 && described->kind == RULE_TRUSTED && described->count > 0 &&
           described->cfa.kind == RULE_SUM && described->cfa.base == AMD64_SP;
}

static bool search(const struct code_site *site, bool follows_call, struct rule *out)
{
    /* An address that was planted on the stack can be a root, but nothing called from there. */
    if (site->returns && !follows_call)
        return code_rule_of_landmark(site, out) ||
               (search_frames(site->image, site->address, out) && out->kind == RULE_ROOT);
    if (!search_frames(site->image, described_address(site), out))
        return code_rule_of_landmark(site, out) || search_code(site, out);
    if (!site->returns && is_surely_no_landmark(site, out))
        return true;
    if (!code_rule_of_landmark(site, out) && is_misdescribed_entry(site, out))
        *out = (struct rule){ .kind = RULE_ROOT };
    return true;
}

bool rule_search(const struct code_site *site, struct rule *out)
{
    struct code_call call;
    const bool follows_call = site->returns && code_call_before(site, &call);

    if (!search(site, follows_call, out))
        *out = (struct rule){ .kind = RULE_NONE };
    return follows_call;
}

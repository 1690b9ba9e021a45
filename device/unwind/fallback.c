#include "device/unwind/fallback.h"

#include "device/unwind/trace.h"

enum {
    MAX_FRAMELESS_BYTES = 2048, /* of an x86-64 function that pushes nothing */
    MAX_FUNCTION_BYTES = 64 << 10,
};

/* A caller that has yet to be believed. */
struct candidate {
    struct step_frame frame;
    struct walk_place place;
};

enum call_verdict {
    CALL_ANYWHERE, /* indirect, through a stub, or in code that cannot be seen */
    CALL_NEARBY,   /* to at most a function's length before the callee's place */
    CALL_ELSEWHERE,
};

static bool try_rule(struct walk *walk, const struct rule *rule, const struct step_frame *frame,
                     struct candidate *out)
{
    out->frame = *frame;
    return step_apply(rule, &walk->stack, &out->frame) == STEP_DONE &&
           walk_locate(walk, out->frame.pc, false, &out->place) &&
           walk_is_plausible_caller(&out->place);
}

/* With CALL_NEARBY, gives the callee's site and the call's target. */
static enum call_verdict judge_call(struct walk *walk, const struct walk_place *caller,
                                    const struct walk_place *callee, struct code_site *site,
                                    uint64_t *target)
{
    struct code_call call;

    if (!walk_site(walk, caller, site) || !code_call_before(site, &call) || !call.direct ||
        code_is_stub(site->code, call.target_set, call.target))
        return CALL_ANYWHERE;
    if (!callee->mapping.binary) /* a runtime enters generated code through a jump of its own */
        return CALL_ANYWHERE;
    if (caller->key.binary != callee->key.binary || !walk_site(walk, callee, site) ||
        site->address - call.target > MAX_FUNCTION_BYTES)
        return CALL_ELSEWHERE;
    site->set = call.target_set;
    *target = call.target;
    return CALL_NEARBY;
}

/* The link register names the caller if the code leads from that call's target to here. What the
 * way there does to the stack is a rule, which is kept. */
static bool try_link_register(struct walk *walk, const struct step_frame *frame,
                              const struct walk_place *place, struct candidate *out)
{
    const unsigned lr = walk->abi->lr;
    struct code_site site;
    struct rule rule;
    uint64_t target;

    if (!walk_locate(walk, frame->values[lr], false, &out->place) || !out->place.follows_call ||
        judge_call(walk, &out->place, place, &site, &target) != CALL_NEARBY ||
        !trace_from_entry(&site, target, &rule))
        return false;
    rule_cache_put(walk->cache, place->key, walk->machine, &rule, false);
    return try_rule(walk, &rule, frame, out);
}

enum top_word {
    TOP_IS_CALLER,
    TOP_IS_NO_CALLER,
    TOP_IS_DOUBTFUL, /* the frame pointer might then pass over the true caller */
};

/* x86-64 has the top of the stack for a link register. */
static enum top_word try_top_word(struct walk *walk, const struct step_frame *frame,
                                  const struct walk_place *place, struct candidate *out)
{
    const struct rule_value sp = rule_register(AMD64_SP);
    const struct rule rule = { .kind = RULE_CHECKED,
                               .cfa = rule_value_plus(sp, 8),
                               .return_address = rule_value_load(sp) };
    struct code_site site;
    uint64_t target;

    if (!place->readable || !try_rule(walk, &rule, frame, out))
        return TOP_IS_NO_CALLER;
    const enum call_verdict verdict = judge_call(walk, &out->place, place, &site, &target);
    if (verdict == CALL_NEARBY && site.address - target <= MAX_FRAMELESS_BYTES &&
        !code_has_amd64_prologue(site.code, target, site.address))
        return TOP_IS_CALLER;
    /* Calls are made with sp on a multiple of 16, so a frameless function has it off by 8. */
    return frame->values[AMD64_SP] % 16 == 8 ? TOP_IS_DOUBTFUL : TOP_IS_NO_CALLER;
}

static bool try_frame_pointer(struct walk *walk, const struct step_frame *frame,
                              const struct walk_place *place, struct candidate *out)
{
    const struct rule_abi *abi = walk->abi;
    const struct rule_value record = rule_register(abi->fp);
    const uint64_t fp = frame->values[abi->fp];
    struct rule rule = { .kind = RULE_CHECKED,
                         .cfa = rule_value_plus(record, (int64_t)2 * abi->word_size),
                         .return_address =
                             rule_value_load(rule_value_plus(record, abi->word_size)) };
    struct code_site site;
    uint64_t target;

    /* Compilers for 32-bit ARM do not agree on a frame record; their code is traced instead. */
    if (fp < frame->values[abi->sp] || fp % abi->word_size != 0 ||
        (walk->machine == RULE_MACHINE_ARM && place->mapping.binary))
        return false;
    rule_save(&rule, abi->fp, rule_value_load(record));
    if (!try_rule(walk, &rule, frame, out) ||
        judge_call(walk, &out->place, place, &site, &target) == CALL_ELSEWHERE)
        return false;
    out->frame.known &=
        rule_bit(abi->fp) | (walk->machine == RULE_MACHINE_ARM64 ? 0 : rule_bit(abi->sp));
    return true;
}

static bool find_caller(struct walk *walk, const struct step_frame *frame,
                        const struct walk_place *place, struct candidate *out)
{
    if (frame->interrupted && walk->machine == RULE_MACHINE_AMD64) {
        const enum top_word top = try_top_word(walk, frame, place, out);
        if (top != TOP_IS_NO_CALLER)
            return top == TOP_IS_CALLER;
    } else if (frame->interrupted && try_link_register(walk, frame, place, out)) {
        return true;
    }
    return try_frame_pointer(walk, frame, place, out);
}

bool fallback_step(struct walk *walk, struct step_frame *frame, struct walk_place *place)
{
    struct candidate caller;

    /* Nothing says that a file which cannot be read keeps frame pointers. */
    if (place->mapping.binary && !place->readable)
        return false;
    if (!find_caller(walk, frame, place, &caller))
        return false;
    *frame = caller.frame;
    *place = caller.place;
    return true;
}

void fallback_recover_sp(const struct rule *rule, struct step_frame *frame)
{
    if (!(frame->known & rule_bit(ARM64_FP)) || rule->cfa.kind != RULE_SUM ||
        rule->cfa.base != ARM64_SP)
        return;
    for (size_t i = 0; i < rule->count; i++) {
        const struct rule_value slot = rule->saved[i];
        if (rule->targets[i] != ARM64_FP || slot.kind != RULE_LOAD ||
            (slot.base != RULE_CFA && slot.base != ARM64_SP))
            continue;
        const int64_t height =
            (int64_t)slot.offset + (slot.base == RULE_CFA ? rule->cfa.offset : 0);
        const uint64_t sp = frame->values[ARM64_FP] - (uint64_t)height;
        if (sp >= frame->values[ARM64_SP]) {
            frame->values[ARM64_SP] = sp;
            frame->known |= rule_bit(ARM64_SP);
        }
    }
}

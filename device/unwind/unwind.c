#include "device/unwind/unwind.h"

#include <stdlib.h>
#include <string.h>

#include "device/unwind/binaries.h"
#include "device/unwind/fallback.h"
#include "device/unwind/walk.h"

struct unwinder {
    struct unwind_host host;
    struct binaries *binaries;
    struct rule_cache cache;
};

struct unwinder *unwind_open(const struct unwind_host *host, const char *rule_dir,
                             struct error *err)
{
    struct unwinder *unwinder = calloc(1, sizeof(*unwinder));

    if (unwinder) {
        unwinder->host = *host;
        unwinder->binaries = binaries_open(host, rule_dir);
        if (unwinder->binaries)
            return unwinder;
    }
    unwind_close(unwinder);
    error_no_memory(err);
    return NULL;
}

void unwind_close(struct unwinder *unwinder)
{
    if (unwinder)
        binaries_close(unwinder->binaries);
    free(unwinder);
}

void unwind_forget_binary(struct unwinder *unwinder, uint32_t binary)
{
    binaries_forget(unwinder->binaries, binary);
}

static enum unwind_end end_of(enum step_result result)
{
    return result == STEP_NEEDS_STACK ? UNWIND_CUT_STACK : UNWIND_CUT_NO_RULE;
}

/* A table may also lead to a root that nothing called, or into code that cannot be looked at. */
static bool can_be_caller(const struct walk_place *place, bool is_from_table)
{
    return walk_is_plausible_caller(place) ||
           (is_from_table && (place->rule->kind == RULE_ROOT || !place->readable));
}

/* Moves `frame` and `place` on to the caller, or returns false and says why not. */
static bool climb(struct walk *walk, struct step_frame *frame, struct walk_place *place,
                  enum unwind_end *end)
{
    const unsigned sp = walk->abi->sp;
    const uint64_t callee_sp = frame->values[sp];
    const bool in_call = !frame->interrupted;
    uint8_t kind = place->rule->kind;

    if (kind == RULE_NONE) {
        *end = UNWIND_CUT_NO_RULE;
        return fallback_step(walk, frame, place);
    }
    if (!(frame->known & rule_bit(sp))) {
        fallback_recover_sp(place->rule, frame);
        kind = RULE_CHECKED;
    }
    const enum step_result result = fixed_frame_leave(place->fixed, &walk->stack, frame)
                                        ? STEP_DONE
                                        : step_apply(place->rule, &walk->stack, frame);
    *end = end_of(result);
    if (result != STEP_DONE)
        return false;
    /* A thread that is started with a return address of 0 has no other mark of its root. */
    if (kind == RULE_TRUSTED && in_call && frame->pc == 0) {
        *end = UNWIND_WHOLE;
        return false;
    }
    /* A handler that runs on a stack of its own leaves the interrupted one out of reach. */
    if (frame->interrupted && frame->values[sp] <= callee_sp)
        walk->stack = (struct step_stack){ 0 };
    if (!walk_locate(walk, frame->pc, frame->interrupted, place))
        return false;
    return frame->interrupted || can_be_caller(place, kind == RULE_TRUSTED);
}

/* Signal trampolines and planted roots are entered at their address, with no call before it. */
static struct unwind_frame frame_at(const struct walk_place *place, bool interrupted)
{
    return (struct unwind_frame){ .address = place->address,
                                  .handle = place->mapping.handle,
                                  .returns = !interrupted && place->rule->kind != RULE_SIGNAL &&
                                             (place->follows_call || !place->readable) };
}

static struct walk start_walk(struct unwinder *unwinder, void *process, enum rule_machine machine)
{
    return (struct walk){
        .host = &unwinder->host,
        .binaries = unwinder->binaries,
        .cache = &unwinder->cache,
        .process = process,
        .machine = machine,
        .abi = rule_abi_of(machine),
    };
}

bool unwind_describe(struct unwinder *unwinder, void *process, enum rule_machine machine,
                     uint64_t pc, bool interrupted, struct unwind_place *out)
{
    struct walk walk = start_walk(unwinder, process, machine);
    struct walk_place place;

    if (!walk_locate(&walk, pc, interrupted, &place))
        return false;
    *out = (struct unwind_place){ frame_at(&place, interrupted), *place.rule };
    return interrupted || can_be_caller(&place, true);
}

static struct step_frame first_frame(const struct unwind_registers *registers)
{
    static const uint32_t sampled[RULE_MACHINE_COUNT] = {
        [RULE_MACHINE_AMD64] = 0xffff,
        [RULE_MACHINE_ARM64] = UINT32_MAX,
        [RULE_MACHINE_ARM] = 0x7fff,
    };
    struct step_frame frame = { .machine = (enum rule_machine)registers->machine,
                                .interrupted = true,
                                .known = sampled[registers->machine],
                                .pc = registers->pc };

    memcpy(frame.values, registers->values, sizeof(frame.values));
    return frame;
}

/* 32-bit ARM turns floating point on at its first use. During that trap the saved pc lies past an
 * instruction that has not run yet, and if that one moves sp, nobody can tell which rule holds. */
static bool may_be_in_float_trap(struct walk *walk, const struct walk_place *place)
{
    struct code_site site;

    return walk->machine == RULE_MACHINE_ARM && walk_site(walk, place, &site) &&
           code_follows_float_stack_change(site.code, site.address);
}

struct unwind_result unwind_stack(struct unwinder *unwinder, const struct unwind_sample *sample,
                                  struct unwind_frame *frames, size_t capacity)
{
    struct step_frame frame = first_frame(sample->registers);
    struct walk walk = start_walk(unwinder, sample->process, frame.machine);
    struct unwind_result result = { .end = UNWIND_CUT_NO_RULE };
    struct walk_place place;

    walk.stack = (struct step_stack){ sample->stack, sample->stack_size, sample->registers->sp };
    if (!walk_locate(&walk, frame.pc, true, &place)) {
        frames[result.count++] = (struct unwind_frame){ .address = frame.pc };
        return result;
    }
    if (sample->in_kernel && may_be_in_float_trap(&walk, &place)) {
        frames[result.count++] = frame_at(&place, true);
        return result;
    }
    do {
        if (result.count == capacity) {
            result.end = UNWIND_CUT_DEPTH;
            break;
        }
        frames[result.count++] = frame_at(&place, frame.interrupted);
        if (place.rule->kind == RULE_ROOT) {
            result.end = UNWIND_WHOLE;
            break;
        }
    } while (walk.machine != RULE_MACHINE_NONE && climb(&walk, &frame, &place, &result.end));
    return result;
}

#include "device/preload/walker.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "device/preload/frames.h"
#include "device/preload/session.h"
#include "device/preload/store.h"
#include "device/preload/table.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

enum {
    PROBE_BYTES = 4096,
    MOST_PROBED_BYTES = 1 << 20,
    KERNEL_SIGNAL_SET_BYTES = 8,
    MOST_STEPS = 2 * WALKER_MOST_FRAMES,
};

/* The linker's marks of this library's code. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

static struct table places;

/* The part of its stack that a thread has found readable. */
static THREAD_LOCAL struct {
    uintptr_t low;
    uintptr_t size;
} window;

/* Places */

static const struct place *ask_for_place(uintptr_t pc, bool was_interrupted, uint64_t hash)
{
    struct place *place = table_get(&places, hash);
    struct preload_reply reply;

    if (place && !place->is_stale)
        return place;
    if (session_ask(was_interrupted ? REQUEST_INTERRUPTED_PLACE : REQUEST_RETURN_PLACE, pc,
                    &reply) != LINK_GRANTED)
        return NULL;
    place = store_take(sizeof *place);
    if (!place)
        return NULL;
    place->facts = reply.place;
    place->is_ours = pc >= (uintptr_t)__ehdr_start && pc < (uintptr_t)__etext;
    return table_put(&places, hash, place) ? place : NULL;
}

static __attribute__((noinline)) const struct place *learn_place(uintptr_t pc, bool was_interrupted,
                                                                 uint64_t hash)
{
    struct session_hold hold;

    if (session_thread.is_locking)
        return ask_for_place(pc, was_interrupted, hash);
    session_lock(&hold);
    const struct place *place = ask_for_place(pc, was_interrupted, hash);
    session_unlock(&hold);
    return place;
}

/* NULL unless the address could be that of a frame. */
static ALWAYS_INLINE const struct place *locate(uintptr_t pc, bool was_interrupted)
{
    const uint64_t hash = table_hash(was_interrupted ? TABLE_SEED : 0, pc);
    const struct place *place = table_get(&places, hash);

    if (!place || __atomic_load_n(&place->is_stale, __ATOMIC_RELAXED))
        place = pc ? learn_place(pc, was_interrupted, hash) : NULL;
    return place && place->facts.flags & PLACE_IS_CALLER ? place : NULL;
}

void walker_forget_code(uintptr_t start, uintptr_t end)
{
    for (size_t i = 0; places.body && i <= places.body->mask; i++) {
        struct place *place = places.body->slots[i].object;
        if (place && place->facts.address >= start && place->facts.address <= end)
            __atomic_store_n(&place->is_stale, true, __ATOMIC_RELAXED);
    }
}

/* Reading the stack */

/* The kernel reads the signal set before it finds the operation invalid. */
static bool is_readable(uintptr_t page)
{
    const int cause = errno;
    const long result = syscall(SYS_rt_sigprocmask, -1, page, NULL, KERNEL_SIGNAL_SET_BYTES);
    const bool was_read = page != 0 && result < 0 && errno == EINVAL;

    errno = cause;
    return was_read;
}

static bool are_readable(uintptr_t low, uintptr_t high)
{
    if (high - low > MOST_PROBED_BYTES)
        return false;
    while (low < high && is_readable(low))
        low += PROBE_BYTES;
    return low >= high;
}

/* The window widens to take in the address, or else moves there, as to another stack. */
static __attribute__((noinline)) bool move_window(uintptr_t address)
{
    const uintptr_t page = address / PROBE_BYTES * PROBE_BYTES;
    uintptr_t low = window.low;
    uintptr_t high = low + window.size;

    if (!is_readable(page))
        return false;
    if (page < low && are_readable(page + PROBE_BYTES, low)) {
        low = page;
    } else {
        if (page < high || !are_readable(high, page))
            low = page;
        high = page + PROBE_BYTES;
    }
    window.low = low;
    window.size = high - low;
    return true;
}

/* 0 for a value that cannot be had. */
static ALWAYS_INLINE uintptr_t evaluate(const struct walker *walker, struct place_value value)
{
    const uintptr_t sum = walker->registers[value.base] + (uintptr_t)value.offset;

    if (!value.is_loaded)
        return sum;
    if (sum < walker->registers[PLACE_SP] || sum % sizeof sum != 0 ||
        (sum - window.low >= window.size && !move_window(sum)))
        return 0;

    const intptr_t addend = value.addend;
    return *(const uintptr_t *)sum + (uintptr_t)addend;
}

/* Turns the walker into its caller. */
static ALWAYS_INLINE bool step(struct walker *walker, const struct preload_place *facts)
{
    uintptr_t *registers = walker->registers;
    uintptr_t sp = 0;
    uintptr_t lr = 0;

    if (!(facts->flags & PLACE_HAS_RULE))
        return false;
    sp = registers[PLACE_CFA] = evaluate(walker, facts->cfa);

    const uintptr_t pc = evaluate(walker, facts->pc);
    const uintptr_t fp = evaluate(walker, facts->registers[PLACE_FP]);
    const uintptr_t other_fp = evaluate(walker, facts->registers[PLACE_OTHER_FP]);
    if (!(facts->flags & PLACE_IS_PLAIN)) {
        sp = evaluate(walker, facts->registers[PLACE_SP]);
        lr = evaluate(walker, facts->registers[PLACE_LR]);
    }
    /* Only a signal leads to another stack. */
    if (sp < registers[PLACE_SP] && !(facts->flags & PLACE_IS_SIGNAL))
        return false;
    registers[PLACE_SP] = sp;
    registers[PLACE_FP] = fp;
    registers[PLACE_OTHER_FP] = other_fp;
    registers[PLACE_LR] = lr;
    walker->pc = processor_unsign(pc);
    return true;
}

/* The place of the caller, or NULL. */
static ALWAYS_INLINE const struct place *climb(struct walker *walker, const struct place *place)
{
    if (!step(walker, &place->facts))
        return NULL;
    return locate(walker->pc, place->facts.flags & PLACE_IS_SIGNAL);
}

/* Walks */

struct walked_stack walker_take_stack(const struct walker *start, const struct place **out)
{
    struct walker walker = *start;
    struct walked_stack stack = { .hash = TABLE_SEED };
    const struct place *place = locate(walker.pc, false);

    for (unsigned steps = 0; place && steps < MOST_STEPS; steps++) {
        const uint32_t flags = place->facts.flags;
        if (!place->is_ours && (stack.count > 0 || !(flags & PLACE_IS_OPERATOR))) {
            if (stack.count == WALKER_MOST_FRAMES)
                break;
            if (out)
                out[stack.count] = place;
            stack.count++;
            stack.hash = table_hash(stack.hash, (uintptr_t)place);
        }
        stack.is_whole = flags & PLACE_IS_ROOT;
        place = climb(&walker, place);
    }
    stack.hash = table_hash(stack.hash, stack.is_whole);
    return stack;
}

uintptr_t walker_caller_sp(const struct walker *start)
{
    struct walker walker = *start;
    const struct place *place = locate(walker.pc, false);

    for (unsigned steps = 0; place && place->is_ours && steps < MOST_STEPS; steps++)
        place = climb(&walker, place);
    return place && step(&walker, &place->facts) ? walker.registers[PLACE_SP] : 0;
}

uintptr_t walker_entry_sp(const struct walker *start, uintptr_t libc)
{
    const uint32_t libc_mapping = frames_mapping_of(libc);
    struct walker walker = *start;
    const struct place *place = locate(walker.pc, false);

    for (unsigned steps = 0; place && steps < MOST_STEPS; steps++) {
        if (frames_mapping_of((uintptr_t)place->facts.address) != libc_mapping && !place->is_ours)
            return place->facts.flags & PLACE_IS_ROOT ? walker.registers[PLACE_SP] : 0;
        place = climb(&walker, place);
    }
    return 0;
}

#include "device/preload/calls.h"

#include "device/preload/lane.h"
#include "device/preload/session.h"
#include "device/preload/walker.h"

enum {
    MOST_NESTED_LANES = 8
};

static THREAD_LOCAL struct lane *first_lane;

/* Lanes */

static void mark_hook(struct lane *lane, uintptr_t sp)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    lane->hook_sp = sp;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/* Gives the time so far to the innermost call, and goes on at another depth. */
static inline void change_depth(struct lane *lane, size_t depth, uint64_t now)
{
    struct shared_lane *shared = lane->shared;

    /* The counter is read out of order, and on whichever CPU. */
    if (lane->depth > 0 && now > shared->since)
        lane->calls[lane->depth - 1].node->totals->shallow_ticks += now - shared->since;
    shared->since = now;
    shared->call = depth > 0 ? lane->calls[depth - 1].node->number : 0;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    lane->depth = depth;
}

static void abandon(struct lane *lane)
{
    for (; lane; lane = lane->inner) {
        change_depth(lane, 0, session_ticks());
        mark_hook(lane, 0);
    }
}

static void open_lane(struct lane **link)
{
    struct session_hold hold;

    session_lock(&hold);
    if (!*link)
        *link = lane_open(NULL);
    session_unlock(&hold);
}

static __attribute__((noinline)) struct lane *find_idle_lane(uintptr_t sp)
{
    struct lane **link = &first_lane;

    for (unsigned i = 0; i < MOST_NESTED_LANES; i++, link = &(*link)->inner) {
        if (!*link)
            open_lane(link);
        if (!*link || (*link)->hook_sp == 0)
            return *link;
        if (session_hook_was_left((*link)->hook_sp, sp)) {
            abandon((*link)->inner);
            return *link;
        }
    }
    return NULL;
}

/* The lane for a hook, which ends with mark_hook(lane, 0). NULL when there is no room for one. */
static inline struct lane *begin_hook(uintptr_t sp)
{
    struct lane *lane = first_lane;

    if (!lane || lane->hook_sp != 0)
        lane = find_idle_lane(sp);
    if (lane)
        mark_hook(lane, sp);
    return lane;
}

void calls_end_thread(void)
{
    struct lane *lane = first_lane;
    struct session_hold hold;

    if (!lane)
        return;
    session_lock(&hold);
    abandon(lane);
    if (!session_thread.is_named) {
        lane_put_by(lane);
        first_lane = NULL;
    }
    session_unlock(&hold);
}

/* Calls that were left by longjmp, or by an exception where the compiler adds no hook for that */

static inline bool may_have_ended(const struct call *outer, const struct call *call)
{
    return outer->sp < call->sp ||
           (outer->sp == call->sp && outer->hook_return == call->hook_return);
}

static bool has_ended(const struct call *outer, const struct call *call, uintptr_t caller_sp)
{
    const bool shares_its_frame =
        outer->site == call->site && outer->hook_return != call->hook_return;

    return may_have_ended(outer, call) || (outer->sp < caller_sp && !shares_its_frame);
}

static size_t live_depth(const struct lane *lane, const struct call *call)
{
    struct walker walker;
    uintptr_t low = 0;
    uintptr_t high = 0;
    const bool is_on_signal_stack = session_is_on_signal_stack(&low, &high);
    size_t depth = lane->depth;

    WALKER_BEGIN(&walker);
    const uintptr_t caller_sp = depth > 0 ? walker_caller_sp(&walker) : 0;
    /* Within one frame, a hook that is called again has been left, with all that it led to. */
    for (size_t i = depth; i > 0 && lane->calls[i - 1].sp <= call->sp; i--) {
        if (lane->calls[i - 1].sp == call->sp && may_have_ended(&lane->calls[i - 1], call))
            depth = i - 1;
    }
    for (; depth > 0; depth--) {
        const struct call *outer = &lane->calls[depth - 1];
        const bool was_on_signal_stack = outer->sp >= low && outer->sp < high;
        if (was_on_signal_stack == is_on_signal_stack ? !has_ended(outer, call, caller_sp)
                                                      : is_on_signal_stack)
            break;
    }
    return depth;
}

/* The hooks */

static void note_missed(void)
{
    __atomic_fetch_add(&session.header->missed_calls, 1, __ATOMIC_RELAXED);
}

/* A call that seems new is the sign that outer ones may have ended unseen. The time spent here,
 * which may be a wait for the recorder, counts for no function. */
static __attribute__((noinline)) const struct call_node *learn_call(struct lane *lane,
                                                                    const struct call *call)
{
    struct session_hold hold;
    const uint64_t now = session_ticks();

    session_lock(&hold);
    change_depth(lane, live_depth(lane, call), now);
    const struct call_node *node =
        lane_reserve(lane) ? lane_find_node(lane, call->function, call->site) : NULL;
    lane->shared->since = session_ticks();
    session_unlock(&hold);
    return node;
}

static inline void time_call(struct lane *lane, struct call call)
{
    if (lane->depth < lane->capacity &&
        (lane->depth == 0 || !may_have_ended(&lane->calls[lane->depth - 1], &call)))
        call.node = table_get(&lane->by_hook, lane_hash(lane_path(lane), call.function, call.site));
    if (!call.node)
        call.node = learn_call(lane, &call);
    if (!call.node) {
        note_missed();
        return;
    }
    call.node->totals->count++;
    lane->calls[lane->depth] = call;
    change_depth(lane, lane->depth + 1, session_ticks());
}

static __attribute__((noinline)) const struct call_node *learn_function(struct lane *lane,
                                                                        uintptr_t function)
{
    struct session_hold hold;

    session_lock(&hold);
    const struct call_node *node = lane_find_node(lane, function, 0);
    session_unlock(&hold);
    return node;
}

static inline void count_call(struct lane *lane, uintptr_t function)
{
    const struct call_node *node = table_get(&lane->by_hook, lane_hash(NULL, function, 0));

    if (!node)
        node = learn_function(lane, function);
    if (node)
        node->totals->count++;
    else
        note_missed();
}

EXPORTED void __cyg_profile_func_enter(void *function, void *site)
{
    const uint32_t traces = session_traces();

    if (!(traces & (SHARED_INSTRUMENT | SHARED_COVERAGE)))
        return;

    struct lane *lane = begin_hook(CALLER_SP());
    if (!lane) {
        note_missed();
        return;
    }
    if (traces & SHARED_INSTRUMENT)
        time_call(lane, (struct call){ .function = (uintptr_t)function,
                                       .site = (uintptr_t)site,
                                       .sp = CALLER_SP(),
                                       .hook_return = CALLER_PC() });
    else
        count_call(lane, (uintptr_t)function);
    mark_hook(lane, 0);
}

EXPORTED void __cyg_profile_func_exit(void *function, void *site)
{
    struct lane *lane = session_traces() & SHARED_INSTRUMENT ? begin_hook(CALLER_SP()) : NULL;

    (void)site;
    if (!lane)
        return;

    size_t depth = lane->depth;
    while (depth > 0 && lane->calls[depth - 1].function != (uintptr_t)function)
        depth--;
    if (depth > 0)
        change_depth(lane, depth - 1, session_ticks());
    mark_hook(lane, 0);
}

void calls_adopt_inherited(void)
{
    if (first_lane)
        first_lane = lane_open(first_lane);
}

void calls_note_heap_change(uint64_t bytes)
{
    struct lane *lane = first_lane;

    while (lane && lane->hook_sp != 0)
        lane = lane->inner;
    if (lane && lane->depth > 0)
        lane->calls[lane->depth - 1].node->totals->shallow_bytes += bytes;
}

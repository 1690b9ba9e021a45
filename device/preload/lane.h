/* One stack of instrumented calls, with the entries that count them. Only one thread uses a lane
 * at a time, so counting takes no lock. A signal handler that interrupts a hook gets another. */
#ifndef DEVICE_PRELOAD_LANE_H
#define DEVICE_PRELOAD_LANE_H

#include "device/preload/call_tree.h"
#include "device/preload/table.h"

/* A call as the hook sees it. A function that was inlined has its host's `site` and `sp`. */
struct call {
    uintptr_t function;
    uintptr_t site;
    uintptr_t sp;
    uintptr_t hook_return;
    const struct call_node *node;
};

struct lane {
    uintptr_t hook_sp; /* of the hook that is under way, or 0 */
    struct shared_lane *shared;
    struct call *calls; /* the outermost first */
    size_t depth;
    size_t capacity;
    struct table by_hook; /* nodes by lane_hash */
    struct table by_path;
    struct lane *inner; /* for signal handlers */
    struct lane *next_spare;
};

/* Changes whenever code is unloaded, after which an address may mean another function. */
extern uint32_t lane_generation;

static inline const struct frame *lane_path(const struct lane *lane)
{
    return lane->depth > 0 ? lane->calls[lane->depth - 1].node->path : NULL;
}

static inline uint64_t lane_hash(const struct frame *caller, uintptr_t function, uintptr_t site)
{
    const uint64_t generation = __atomic_load_n(&lane_generation, __ATOMIC_RELAXED);

    return table_hash(table_hash(table_hash(generation << 48, (uintptr_t)caller), function), site);
}

/* These need the session's lock, and give NULL or false when there is no room. */

/* A lane for the present thread, which goes on with the calls of `inherited` unless it is NULL. */
struct lane *lane_open(const struct lane *inherited);
/* Keeps the empty lane of a thread without a name for the next such thread. */
void lane_put_by(struct lane *lane);
/* The node of a call from the innermost one. With a `site` of 0, it is just the function's. */
const struct call_node *lane_find_node(struct lane *lane, uintptr_t function, uintptr_t site);
/* Makes room for one more call. */
bool lane_reserve(struct lane *lane);
void lane_restart(void);

#endif

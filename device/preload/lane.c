#include "device/preload/lane.h"

#include <string.h>

#include "device/preload/processor.h"
#include "device/preload/session.h"
#include "device/preload/store.h"

enum {
    FIRST_CAPACITY = 64
};

uint32_t lane_generation;
static struct lane *spare_lanes;

void lane_restart(void)
{
    spare_lanes = NULL;
}

void lane_put_by(struct lane *lane)
{
    lane->next_spare = spare_lanes;
    spare_lanes = lane;
}

bool lane_reserve(struct lane *lane)
{
    const size_t capacity = lane->capacity ? 2 * lane->capacity : FIRST_CAPACITY;

    if (lane->depth < lane->capacity)
        return true;

    struct call *larger = store_take(capacity * sizeof *larger);
    if (!larger)
        return false;
    if (lane->depth > 0)
        memcpy(larger, lane->calls, lane->depth * sizeof *larger);
    lane->calls = larger;
    lane->capacity = capacity;
    return true;
}

/* Several keys of a hook lead to one node where paths are folded or cut. */
static struct call_node *find_by_path(struct lane *lane, const struct frame *path,
                                      const struct frame *site)
{
    const uint64_t hash = table_hash(0, (uint64_t)path->number << 32 | (site ? site->number : 0));
    struct call_node *node = table_get(&lane->by_path, hash);

    if (node)
        return node;
    node = call_tree_add(path, site);
    return node && table_put(&lane->by_path, hash, node) ? node : NULL;
}

const struct call_node *lane_find_node(struct lane *lane, uintptr_t function, uintptr_t site)
{
    const uint64_t hash = lane_hash(lane_path(lane), function, site);
    const uintptr_t address = processor_code_address(function);
    struct call_node *node = table_get(&lane->by_hook, hash);

    if (node)
        return node;

    const struct frame *path = site ? call_tree_path(lane_path(lane), address)
                                    : frames_find(NULL, address, false, SHARED_STACK_NONE);
    const struct frame *site_frame =
        site ? frames_find(NULL, processor_code_address(site), true, SHARED_STACK_NONE) : NULL;
    node = path ? find_by_path(lane, path, site_frame) : NULL;
    if (node)
        table_put(&lane->by_hook, hash, node);
    return node;
}

static void go_on_with(struct lane *lane, const struct lane *inherited)
{
    for (size_t i = 0; i < inherited->depth; i++) {
        struct call call = inherited->calls[i];
        call.node = lane_find_node(lane, call.function, call.site);
        if (!call.node || !lane_reserve(lane))
            break;
        lane->calls[lane->depth++] = call;
    }
    lane->shared->since = session_ticks();
    lane->shared->call = lane->depth > 0 ? lane->calls[lane->depth - 1].node->number : 0;
}

struct lane *lane_open(const struct lane *inherited)
{
    struct lane *lane = session_thread.is_named ? NULL : spare_lanes;
    uint32_t number = 0;

    if (lane) {
        spare_lanes = lane->next_spare;
        return lane;
    }
    if (session_thread.number == 0)
        return NULL;

    struct shared_lane *entry =
        session_append(&(struct shared_lane){ .kind = ENTRY_LANE }, sizeof *entry, &number);
    lane = entry ? store_take(sizeof *lane) : NULL;
    if (!lane)
        return NULL;
    lane->shared = entry;
    if (inherited)
        go_on_with(lane, inherited);
    return lane;
}

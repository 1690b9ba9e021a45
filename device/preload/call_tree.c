#include "device/preload/call_tree.h"

#include "device/preload/session.h"
#include "device/preload/store.h"

enum {
    UNFOLDED_DEPTH = 64,
    MOST_DEPTH = 1000,
};

/* An outer path that ends in the function, and has all the functions of the caller's path. */
static const struct frame *fold(const struct frame *caller, uintptr_t function)
{
    for (const struct frame *outer = caller; outer && outer->functions == caller->functions;
         outer = outer->caller) {
        if (outer->address == function)
            return outer;
    }
    return NULL;
}

const struct frame *call_tree_path(const struct frame *caller, uintptr_t function)
{
    if (!caller)
        return frames_find(NULL, function, false, SHARED_STACK_WHOLE);

    const struct frame *folded = caller->depth >= UNFOLDED_DEPTH ? fold(caller, function) : NULL;
    if (folded)
        return folded;
    if (caller->end == SHARED_STACK_CUT || caller->depth >= MOST_DEPTH ||
        session_is_short_of_room())
        caller = frames_find(NULL, caller->address, false, SHARED_STACK_CUT);
    return caller ? frames_find(caller, function, false, SHARED_STACK_CUT) : NULL;
}

struct call_node *call_tree_add(const struct frame *path, const struct frame *site)
{
    const struct shared_call fresh = { .kind = ENTRY_CALL,
                                       .thread = session_thread.number,
                                       .frame = path->number,
                                       .site = site ? site->number : 0 };
    uint32_t number = 0;
    struct shared_call *entry = session_append(&fresh, sizeof fresh, &number);
    struct call_node *node = entry ? store_take(sizeof *node) : NULL;

    if (node)
        *node = (struct call_node){ &entry->totals, path, number };
    return node;
}

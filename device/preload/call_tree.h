/* Finds the entry that counts a call. All of it needs the session's lock. */
#ifndef DEVICE_PRELOAD_CALL_TREE_H
#define DEVICE_PRELOAD_CALL_TREE_H

#include "device/preload/frames.h"

struct call_node {
    struct shared_call_totals *totals;
    const struct frame *path;
    uint32_t number;
};

/* The path of a call from `caller`, which is NULL at the root. NULL when there is no room. */
const struct frame *call_tree_path(const struct frame *caller, uintptr_t function);
/* A new entry of the present thread, or NULL. `site` may be NULL. */
struct call_node *call_tree_add(const struct frame *path, const struct frame *site);

#endif

/* The sites that blocks are counted at: one for each thread, stack and power of two of size. */
#ifndef DEVICE_PRELOAD_SITES_H
#define DEVICE_PRELOAD_SITES_H

#include "device/preload/frames.h"
#include "device/preload/walker.h"

struct site {
    struct shared_site_totals *totals;
    struct shared_level *owner;
    uint32_t label; /* unlike its number, it differs from those of the process's ancestors */
};

/* `caller` is the hook's return address, for when the stack cannot be walked. NULL without room. */
const struct site *sites_find(const struct walker *walker, uintptr_t caller, size_t size);
/* NULL for the label of a block that came through a fork. */
const struct site *sites_by_label(uint32_t label);

/* These need the session's lock. */
/* The innermost frame of a stack, or NULL without room. */
const struct frame *sites_frame_of(const struct walker *walker, uintptr_t caller);
void sites_restart(void);

#endif

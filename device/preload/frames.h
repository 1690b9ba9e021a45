/* The frames of all stacks so far, as a tree, each tied to the mapping that held its address when
 * it was first seen. All of it needs the session's lock. */
#ifndef DEVICE_PRELOAD_FRAMES_H
#define DEVICE_PRELOAD_FRAMES_H

#include <stdbool.h>
#include <stdint.h>

#include "device/preload/shared.h"

struct frame {
    const struct frame *caller;
    uintptr_t address;
    uint32_t number;
    uint16_t depth;     /* 1 in the outermost frame */
    uint16_t functions; /* the distinct addresses from here outwards; not kept for returns */
    uint8_t end;        /* enum shared_stack_end, of the whole stack */
};

/* `end` counts where there is no caller. NULL when there is no room. */
const struct frame *frames_find(const struct frame *caller, uintptr_t address, bool returns,
                                enum shared_stack_end end);
/* The recorder's number for the mapping that holds an address, or 0. */
uint32_t frames_mapping_of(uintptr_t address);

void frames_forget_code(uintptr_t start, uintptr_t end);
void frames_restart(void);

#endif

/* Chooses the memory whose pointers keep blocks alive: all that the process may have written, but
 * for the allocator's free space, the dead parts of stacks, devices and the library's own. */
#ifndef DEVICE_SAMPLER_PRELOAD_ROOTS_H
#define DEVICE_SAMPLER_PRELOAD_ROOTS_H

#include "device/preload/shared.h"
#include "device/sampler/preload/freeze.h"
#include "device/sampler/preload/marker.h"

/* `exit_sp` is where the live stack of the exiting thread starts, or 0. */
void roots_read(struct marker *marker, const struct freeze *freeze,
                const struct shared_header *header, uint64_t exit_sp);

#endif

/* Counts blocks as they come and go. `caller` is always the hook's return address. */
#ifndef DEVICE_PRELOAD_HEAP_H
#define DEVICE_PRELOAD_HEAP_H

#include "device/preload/shared.h"
#include "device/preload/walker.h"

/* True when the hook should count, and then call heap_leave. `sp` is that of the hook's caller. */
bool heap_enter(uintptr_t sp);
void heap_leave(void);

/* After the allocator has given a block. */
void heap_note_allocation(const struct walker *walker, uintptr_t address, size_t size,
                          uintptr_t caller);
/* For a block whose content is indeterminate: clears the pointers that earlier blocks and the
 * allocator left in it, which would hide leaks. */
void heap_clear_stale_pointers(void *block, size_t size);
/* Before the allocator gets it back, and with it the right to give its address to another. */
void heap_note_free(uintptr_t address, uintptr_t caller);

/* Around a realloc. Between the two, the block is in no table, and no search for leaks is made.
 * The first gives zeroes for an address that is no block's. */
struct block heap_begin_move(uintptr_t address, uintptr_t caller);
void heap_count_moved(const struct block *block, bool was_freed);
void heap_end_move(void);

/* It needs the session's lock. With `has_unknown_blocks`, no free is reported as invalid. */
void heap_restart(bool has_unknown_blocks);

#endif

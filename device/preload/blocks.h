/* The live blocks by address. Nothing is kept in or beside a block, so the program's heap is laid
 * out as it would be without us. All of it needs the heap's lock.
 *
 * A fork takes no lock, which could deadlock with another library's. The child may therefore
 * inherit a half-made change, and each is ordered so that the table stays usable. */
#ifndef DEVICE_PRELOAD_BLOCKS_H
#define DEVICE_PRELOAD_BLOCKS_H

#include <stdbool.h>

#include "device/preload/shared.h"

/* Starts to fetch the address's slot into the cache. It needs no lock. */
void blocks_expect(uintptr_t address);
/* Gives in `displaced` the block that had this address, or zeroes. False when memory runs out. */
bool blocks_put(struct block block, struct block *displaced);
/* Removes a block. False when there is none at this address. */
bool blocks_take(uintptr_t address, struct block *out);

/* Keeps the label of a freed block, among the last few thousand. */
void blocks_note_freed(const struct block *block);
bool blocks_was_freed(uintptr_t address, uint32_t *label);

/* Tells a new session's header where the table is. */
void blocks_publish(void);
void blocks_clear_labels(void);

#endif

/* The library's private memory, which comes straight from the kernel and never from the heap. */
#ifndef DEVICE_PRELOAD_STORE_H
#define DEVICE_PRELOAD_STORE_H

#include <stddef.h>

/* Zeroed memory aligned to 16 bytes, or NULL. Both keep errno. */
void *store_map(size_t size);
void store_unmap(void *memory);

/* The same for things that are never freed. It needs the session's lock. */
void *store_take(size_t size);
/* After a fork, which another thread may have been taking memory during. */
void store_restart(void);

#endif

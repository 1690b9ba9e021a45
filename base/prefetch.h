/* Hints for threads that wake to cold caches. */
#ifndef BASE_PREFETCH_H
#define BASE_PREFETCH_H

#include <stddef.h>
#include <stdint.h>

enum {
    CACHE_LINE_BYTES = 64 /* on most processors; another size only makes a hint less useful */
};

/* Starts to fetch bytes that will be read soon, so that other work hides the wait. */
static inline void prefetch_bytes(const uint8_t *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += CACHE_LINE_BYTES)
        __builtin_prefetch(bytes + at);
}

#endif

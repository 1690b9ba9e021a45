/* Many small allocations that never move and are freed together. A zeroed arena is empty. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include <stddef.h>

struct arena {
    struct arena_block *newest;
    size_t used; /* bytes handed out from the newest block */
};

/* Zeroed storage aligned to 8 bytes, or NULL when memory runs out. */
void *arena_alloc(struct arena *arena, size_t size);
/* A copy of `length` bytes with a terminating NUL added, or NULL when memory runs out. */
char *arena_text(struct arena *arena, const void *text, size_t length);
/* Frees everything; the arena can be used again. */
void arena_deinit(struct arena *arena);

#endif

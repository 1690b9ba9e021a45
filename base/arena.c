#include "base/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

enum {
    BLOCK_BYTES = 32 * 1024,
    ALIGNMENT = 8
};

struct arena_block {
    struct arena_block *older;
    size_t size;
    _Alignas(ALIGNMENT) uint8_t bytes[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;

    if (!arena->newest || arena->newest->size - arena->used < size) {
        const size_t block_size = MAX_OF(size, (size_t)BLOCK_BYTES);
        struct arena_block *block = malloc(sizeof *block + block_size);
        if (!block)
            return NULL;
        block->older = arena->newest;
        block->size = block_size;
        arena->newest = block;
        arena->used = 0;
    }

    void *storage = arena->newest->bytes + arena->used;
    arena->used += size;
    return memset(storage, 0, size);
}

char *arena_text(struct arena *arena, const void *text, size_t length)
{
    char *copy = arena_alloc(arena, length + 1);

    if (copy && length > 0)
        memcpy(copy, text, length);
    return copy;
}

void arena_deinit(struct arena *arena)
{
    while (arena->newest) {
        struct arena_block *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
    arena->used = 0;
}

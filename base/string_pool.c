#include "base/string_pool.h"

#include <string.h>

void string_pool_deinit(struct string_pool *pool)
{
    arena_deinit(&pool->storage);
    hash_map_deinit(&pool->numbers);
    ARRAY_DEINIT(&pool->strings);
}

/* Strings with equal hashes take subkeys 0, 1, 2...; `subkey` ends at the first unused one. */
static uint32_t look_up(const struct string_pool *pool, const char *text, uint64_t hash,
                        uint32_t *subkey)
{
    for (*subkey = 0;; ++*subkey) {
        const uint32_t number = hash_map_get(&pool->numbers, hash, *subkey);
        if (number == 0 || strcmp(string_pool_text(pool, number), text) == 0)
            return number;
    }
}

uint32_t string_pool_add(struct string_pool *pool, const char *text)
{
    const size_t length = strlen(text);
    const uint64_t hash = hash_bytes(text, length);
    uint32_t subkey = 0;
    const uint32_t known = look_up(pool, text, hash, &subkey);

    if (known != 0)
        return known;

    const char *copy = arena_text(&pool->storage, text, length);
    const uint32_t number = (uint32_t)pool->strings.count + 1;
    if (!copy || !ARRAY_RESERVE(&pool->strings, number))
        return 0;
    if (!hash_map_put(&pool->numbers, hash, subkey, number))
        return 0;
    pool->strings.items[pool->strings.count++] = copy;
    return number;
}

uint32_t string_pool_find(const struct string_pool *pool, const char *text)
{
    uint32_t subkey = 0;

    return look_up(pool, text, hash_bytes(text, strlen(text)), &subkey);
}

const char *string_pool_text(const struct string_pool *pool, uint32_t number)
{
    return number == 0 ? "" : pool->strings.items[number - 1];
}

/* Keeps one copy of each distinct string and numbers them from 1. A zeroed pool is empty. */
#ifndef BASE_STRING_POOL_H
#define BASE_STRING_POOL_H

#include "base/arena.h"
#include "base/array.h"
#include "base/hash_map.h"

struct string_pool {
    struct arena storage;
    struct hash_map numbers;
    ARRAY(const char *) strings;
};

void string_pool_deinit(struct string_pool *pool);

/* The string's number, the same for equal strings. 0 when memory runs out. */
uint32_t string_pool_add(struct string_pool *pool, const char *text);
/* 0 when the string was never added. */
uint32_t string_pool_find(const struct string_pool *pool, const char *text);
/* Borrowed until string_pool_deinit. Number 0 gives "". */
const char *string_pool_text(const struct string_pool *pool, uint32_t number);

#endif

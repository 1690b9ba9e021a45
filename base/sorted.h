/* Sorting and searching items whose first member is a uint64_t key, such as an address. */
#ifndef BASE_SORTED_H
#define BASE_SORTED_H

#include <stddef.h>
#include <stdint.h>

/* The number of an ARRAY's items whose key is at most `key`. */
#define SORTED_RANK(array, key)                                                                    \
    sorted_rank((array)->items, (array)->count, ARRAY_ITEM_SIZE(array), (key))

size_t sorted_rank(const void *items, size_t count, size_t item_size, uint64_t key);
/* For ARRAY_SORT: by rising key. */
int sorted_compare(const void *left, const void *right);

#endif

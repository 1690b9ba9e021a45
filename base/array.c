#include "base/array.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 8
};

/* The member has some other pointer type, so it is copied rather than aliased. */
static void *load_items(const void *items_address)
{
    void *items = NULL;

    memcpy(&items, items_address, sizeof items);
    return items;
}

bool array_reserve(void *items_address, size_t *capacity, size_t wanted, size_t item_size)
{
    if (wanted <= *capacity)
        return true;
    if (wanted > SIZE_MAX / 2 / item_size)
        return false;

    const size_t grown = MAX_OF(wanted, *capacity + *capacity / 2 + FIRST_CAPACITY);
    void *items = realloc(load_items(items_address), grown * item_size);
    if (!items)
        return false;
    memcpy(items_address, &items, sizeof items);
    *capacity = grown;
    return true;
}

void *array_push(void *items_address, size_t *count, size_t *capacity, size_t item_size)
{
    if (!array_reserve(items_address, capacity, *count + 1, item_size))
        return NULL;

    uint8_t *item = (uint8_t *)load_items(items_address) + *count * item_size;
    memset(item, 0, item_size);
    ++*count;
    return item;
}

void array_sort(void *items, size_t count, size_t item_size,
                int (*compare)(const void *, const void *))
{
    /* qsort must not see the NULL of an empty array. */
    if (count > 1)
        qsort(items, count, item_size, compare);
}

void array_deinit(void *items_address, size_t *count, size_t *capacity)
{
    const void *none = NULL;

    free(load_items(items_address));
    memcpy(items_address, &none, sizeof none);
    *count = 0;
    *capacity = 0;
}

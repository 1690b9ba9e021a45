#include "base/sorted.h"

#include <string.h>

static uint64_t key_of(const void *item)
{
    uint64_t key;

    memcpy(&key, item, sizeof key);
    return key;
}

size_t sorted_rank(const void *items, size_t count, size_t item_size, uint64_t key)
{
    size_t low = 0;
    size_t high = count;

    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (key_of((const char *)items + middle * item_size) <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int sorted_compare(const void *left, const void *right)
{
    return (key_of(left) > key_of(right)) - (key_of(left) < key_of(right));
}

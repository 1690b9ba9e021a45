/* Growable arrays. A zeroed ARRAY is empty; growing moves its items. */
#ifndef BASE_ARRAY_H
#define BASE_ARRAY_H

#include <stdbool.h>
#include <stddef.h>

#define COUNT_OF(fixed_array) (sizeof(fixed_array) / sizeof((fixed_array)[0]))
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

#define ARRAY_ITEM_SIZE(array) sizeof(__typeof__(*(array)->items))

/* Makes room for `wanted` items in all. False when memory runs out; the array is then unchanged. */
#define ARRAY_RESERVE(array, wanted)                                                               \
    array_reserve(&(array)->items, &(array)->capacity, (wanted), ARRAY_ITEM_SIZE(array))

/* Appends a zeroed item and gives its address, or NULL when memory runs out. */
#define ARRAY_PUSH(array)                                                                          \
    ((__typeof__((array)->items))array_push(&(array)->items, &(array)->count, &(array)->capacity,  \
                                            ARRAY_ITEM_SIZE(array)))

#define ARRAY_SORT(array, compare)                                                                 \
    array_sort((array)->items, (array)->count, ARRAY_ITEM_SIZE(array), (compare))

/* Frees the storage and leaves the array empty. */
#define ARRAY_DEINIT(array) array_deinit(&(array)->items, &(array)->count, &(array)->capacity)

/* The macros' workers. `items_address` points at the array's `items` member. */
bool array_reserve(void *items_address, size_t *capacity, size_t wanted, size_t item_size);
void *array_push(void *items_address, size_t *count, size_t *capacity, size_t item_size);
void array_sort(void *items, size_t count, size_t item_size,
                int (*compare)(const void *, const void *));
void array_deinit(void *items_address, size_t *count, size_t *capacity);

#endif

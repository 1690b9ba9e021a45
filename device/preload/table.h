/* Objects found by a 64-bit hash, which stands for the whole key. Reading takes no lock, and is
 * safe beside one writer, who holds the session's. A zeroed table is empty. */
#ifndef DEVICE_PRELOAD_TABLE_H
#define DEVICE_PRELOAD_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table_slot {
    uint64_t hash;
    void *object; /* NULL: the slot is free */
};

struct table_body {
    size_t mask;
    size_t count;
    struct table_slot slots[];
};

struct table {
    struct table_body *body;
};

/* Adds a value to a hash, which may start from any number. With one hash, two values never give
 * the same result. */
static inline uint64_t table_hash(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ (hash >> 32);
}

#define TABLE_SEED UINT64_C(0xc2b2ae3d27d4eb4f)

static inline void *table_get(const struct table *table, uint64_t hash)
{
    const struct table_body *body = __atomic_load_n(&table->body, __ATOMIC_ACQUIRE);

    if (!body)
        return NULL;
    for (size_t i = (size_t)hash;; i++) {
        const struct table_slot *slot = &body->slots[i & body->mask];
        void *object = __atomic_load_n(&slot->object, __ATOMIC_ACQUIRE);
        if (!object || slot->hash == hash)
            return object;
    }
}

/* Adds or replaces. False when memory runs out. */
bool table_put(struct table *table, uint64_t hash, void *object);

#endif

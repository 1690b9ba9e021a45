#include "device/preload/table.h"

#include "device/preload/store.h"

enum {
    FIRST_CAPACITY = 64
};

static void put(struct table_body *body, uint64_t hash, void *object)
{
    size_t i = (size_t)hash & body->mask;

    while (body->slots[i].object && body->slots[i].hash != hash)
        i = (i + 1) & body->mask;
    if (!body->slots[i].object) {
        body->count++;
        body->slots[i].hash = hash;
    }
    __atomic_store_n(&body->slots[i].object, object, __ATOMIC_RELEASE);
}

/* The old body stays, as a reader may be in it. */
static bool grow(struct table *table)
{
    const struct table_body *old = table->body;
    const size_t capacity = old ? 2 * (old->mask + 1) : FIRST_CAPACITY;
    struct table_body *body = store_take(sizeof *body + capacity * sizeof body->slots[0]);

    if (!body)
        return false;
    body->mask = capacity - 1;
    for (size_t i = 0; old && i <= old->mask; i++) {
        if (old->slots[i].object)
            put(body, old->slots[i].hash, old->slots[i].object);
    }
    __atomic_store_n(&table->body, body, __ATOMIC_RELEASE);
    return true;
}

bool table_put(struct table *table, uint64_t hash, void *object)
{
    const bool is_full = !table->body || table->body->count > table->body->mask / 2;

    if (is_full && !grow(table))
        return false;
    put(table->body, hash, object);
    return true;
}

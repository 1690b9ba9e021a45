/* A map from a pair of numbers to a non-zero number, usually an array index plus one.
 * A zeroed map is empty. Callers with one key pass 0 as the second. */
#ifndef BASE_HASH_MAP_H
#define BASE_HASH_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct hash_slot {
    uint64_t key;
    uint32_t subkey;
    uint32_t value; /* 0: the slot is free */
};

/* To visit every entry, walk `slots` up to `capacity` and skip the free ones. */
struct hash_map {
    struct hash_slot *slots;
    size_t capacity;
    size_t count;
};

void hash_map_deinit(struct hash_map *map);
/* Empties the map and keeps its storage. */
void hash_map_clear(struct hash_map *map);

/* 0 when the key is absent. */
uint32_t hash_map_get(const struct hash_map *map, uint64_t key, uint32_t subkey);
/* Starts to fetch the key's memory, so that several look-ups to come can wait for theirs at once.
 */
void hash_map_prefetch(const struct hash_map *map, uint64_t key, uint32_t subkey);
/* Adds or replaces; `value` must not be 0. False when memory runs out. */
bool hash_map_put(struct hash_map *map, uint64_t key, uint32_t subkey, uint32_t value);
void hash_map_remove(struct hash_map *map, uint64_t key, uint32_t subkey);

/* A 64-bit hash of any bytes. Not for secrets or for storage. */
uint64_t hash_bytes(const void *bytes, size_t size);

#endif

#include "base/hash_map.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 16
};

static uint64_t mix(uint64_t value)
{
    value ^= value >> 32;
    value *= UINT64_C(0x9e3779b97f4a7c15);
    return value ^ value >> 29;
}

static size_t home_of(const struct hash_map *map, uint64_t key, uint32_t subkey)
{
    return (size_t)mix(mix(key) + subkey) & (map->capacity - 1);
}

/* The key's slot, or the free one where it belongs. The map must have storage. */
static struct hash_slot *probe(const struct hash_map *map, uint64_t key, uint32_t subkey)
{
    for (size_t at = home_of(map, key, subkey);; at = (at + 1) & (map->capacity - 1)) {
        struct hash_slot *slot = &map->slots[at];
        if (slot->value == 0 || (slot->key == key && slot->subkey == subkey))
            return slot;
    }
}

static bool grow(struct hash_map *map)
{
    struct hash_map grown = {
        .capacity = map->capacity ? map->capacity * 2 : FIRST_CAPACITY,
        .count = map->count,
    };

    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < map->capacity; i++) {
        const struct hash_slot *slot = &map->slots[i];
        if (slot->value != 0)
            *probe(&grown, slot->key, slot->subkey) = *slot;
    }
    free(map->slots);
    *map = grown;
    return true;
}

void hash_map_deinit(struct hash_map *map)
{
    free(map->slots);
    *map = (struct hash_map){ 0 };
}

void hash_map_clear(struct hash_map *map)
{
    if (map->count > 0)
        memset(map->slots, 0, map->capacity * sizeof *map->slots);
    map->count = 0;
}

uint32_t hash_map_get(const struct hash_map *map, uint64_t key, uint32_t subkey)
{
    return map->count > 0 ? probe(map, key, subkey)->value : 0;
}

void hash_map_prefetch(const struct hash_map *map, uint64_t key, uint32_t subkey)
{
    if (map->count > 0)
        __builtin_prefetch(&map->slots[home_of(map, key, subkey)]);
}

bool hash_map_put(struct hash_map *map, uint64_t key, uint32_t subkey, uint32_t value)
{
    if (map->count >= map->capacity / 4 * 3 && !grow(map))
        return false;

    struct hash_slot *slot = probe(map, key, subkey);
    if (slot->value == 0)
        map->count++;
    *slot = (struct hash_slot){ .key = key, .subkey = subkey, .value = value };
    return true;
}

void hash_map_remove(struct hash_map *map, uint64_t key, uint32_t subkey)
{
    if (hash_map_get(map, key, subkey) == 0)
        return;

    /* Later members of the run move up, so that no tombstones pile up. */
    const size_t mask = map->capacity - 1;
    size_t hole = (size_t)(probe(map, key, subkey) - map->slots);
    for (size_t at = (hole + 1) & mask; map->slots[at].value != 0; at = (at + 1) & mask) {
        const size_t home = home_of(map, map->slots[at].key, map->slots[at].subkey);
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole].value = 0;
    map->count--;
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
    const uint8_t *at = bytes;
    uint64_t hash = mix(size);
    uint64_t word = 0;

    for (; size >= sizeof word; size -= sizeof word, at += sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = mix(mix(hash) ^ word);
    }
    if (size == 0)
        return hash;
    word = 0;
    memcpy(&word, at, size);
    return mix(mix(hash) ^ word);
}

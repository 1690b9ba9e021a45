/* Objects found by a number. The map owns none of them. A zeroed map is empty. */
#ifndef BASE_OBJECT_MAP_H
#define BASE_OBJECT_MAP_H

#include "base/array.h"
#include "base/hash_map.h"

struct object_entry {
    uint64_t key;
    void *object;
};

/* Removing moves the last entry into the hole, so a loop that removes walks `entries` backwards. */
struct object_map {
    ARRAY(struct object_entry) entries;
    struct hash_map positions;
};

void object_map_deinit(struct object_map *map);

/* NULL when the key is absent. */
void *object_map_get(const struct object_map *map, uint64_t key);
/* The key must be absent. False when memory runs out. */
bool object_map_add(struct object_map *map, uint64_t key, void *object);
void object_map_remove(struct object_map *map, uint64_t key);

#endif

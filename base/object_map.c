#include "base/object_map.h"

void object_map_deinit(struct object_map *map)
{
    ARRAY_DEINIT(&map->entries);
    hash_map_deinit(&map->positions);
}

void *object_map_get(const struct object_map *map, uint64_t key)
{
    const uint32_t position = hash_map_get(&map->positions, key, 0);

    return position ? map->entries.items[position - 1].object : NULL;
}

bool object_map_add(struct object_map *map, uint64_t key, void *object)
{
    const size_t position = map->entries.count + 1;

    if (!ARRAY_RESERVE(&map->entries, position) ||
        !hash_map_put(&map->positions, key, 0, (uint32_t)position))
        return false;
    map->entries.items[map->entries.count++] = (struct object_entry){ key, object };
    return true;
}

void object_map_remove(struct object_map *map, uint64_t key)
{
    const uint32_t position = hash_map_get(&map->positions, key, 0);

    if (position == 0)
        return;
    hash_map_remove(&map->positions, key, 0);

    /* The removal left room, so this put cannot fail. */
    const struct object_entry last = map->entries.items[--map->entries.count];
    if (last.key != key) {
        map->entries.items[position - 1] = last;
        hash_map_put(&map->positions, last.key, 0, position);
    }
}

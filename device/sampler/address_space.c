#include "device/sampler/address_space.h"

#include <string.h>

void address_space_deinit(struct address_space *space)
{
    for (size_t i = 0; i < space->mappings.count; i++)
        binary_release(space->mappings.items[i].binary);
    ARRAY_DEINIT(&space->mappings);
}

static size_t first_ending_above(const struct address_space *space, uint64_t address)
{
    size_t low = 0;
    size_t high = space->mappings.count;

    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (space->mappings.items[middle].to <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct mapping *address_space_next(const struct address_space *space, uint64_t address)
{
    const size_t index = first_ending_above(space, address);

    return index < space->mappings.count ? &space->mappings.items[index] : NULL;
}

struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
    struct mapping *mapping = address_space_next(space, address);

    return mapping && mapping->from <= address ? mapping : NULL;
}

bool address_space_insert(struct address_space *space, const struct mapping *mapping)
{
    struct mapping pieces[3];
    size_t piece_count = 0;

    if (!ARRAY_RESERVE(&space->mappings, space->mappings.count + 2))
        return false;

    struct mapping *items = space->mappings.items;
    const size_t first = first_ending_above(space, mapping->from);
    size_t end = first;
    while (end < space->mappings.count && items[end].from < mapping->to)
        end++;

    /* What sticks out on either side stays. */
    if (first < end && items[first].from < mapping->from) {
        pieces[piece_count] = items[first];
        pieces[piece_count++].to = mapping->from;
    }
    pieces[piece_count++] = *mapping;
    if (first < end && items[end - 1].to > mapping->to) {
        pieces[piece_count] = items[end - 1];
        pieces[piece_count++].from = mapping->to;
    }

    for (size_t i = 0; i < piece_count; i++)
        binary_use(pieces[i].binary);
    for (size_t i = first; i < end; i++)
        binary_release(items[i].binary);
    memmove(items + first + piece_count, items + end,
            (space->mappings.count - end) * sizeof *items);
    memcpy(items + first, pieces, piece_count * sizeof *items);
    space->mappings.count = space->mappings.count - (end - first) + piece_count;
    return true;
}

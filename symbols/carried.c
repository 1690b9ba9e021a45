#include "symbols/carried.h"

#include <stdlib.h>

#include "base/sorted.h"

void carried_deinit(struct carried *carried)
{
    ARRAY_DEINIT(&carried->names);
    hash_map_deinit(&carried->name_numbers);
    ARRAY_DEINIT(&carried->pieces);
    symbol_table_deinit(&carried->visible);
    ARRAY_DEINIT(&carried->lines);
    hash_map_deinit(&carried->line_numbers);
}

bool carried_add_name(struct carried *carried, uint64_t offset, uint64_t size, const char *name)
{
    size = MIN_OF(size, UINT64_MAX - offset);
    if (size == 0)
        return true;
    const uint32_t earlier = hash_map_get(&carried->name_numbers, offset, (uint32_t)size);
    struct symbol *symbol = ARRAY_PUSH(&carried->names);
    if (!symbol)
        return false;
    *symbol = (struct symbol){ .address = offset, .size = size, .name = name, .sized = true };
    if (earlier && carried->names.items[earlier - 1].size == size)
        carried->names.items[earlier - 1].name = NULL;
    carried->stale = true;
    carried->any_named |= name[0] != '\0';
    return hash_map_put(&carried->name_numbers, offset, (uint32_t)size,
                        (uint32_t)carried->names.count);
}

/* Cuts the address space wherever a name starts or ends. */
static bool cut_pieces(struct carried *carried)
{
    size_t count = 0;

    carried->pieces.count = 0;
    if (!ARRAY_RESERVE(&carried->pieces, 2 * carried->names.count))
        return false;
    struct carried_piece *pieces = carried->pieces.items;
    for (size_t i = 0; i < carried->names.count; i++) {
        const struct symbol *symbol = &carried->names.items[i];
        if (!symbol->name)
            continue;
        pieces[count++] = (struct carried_piece){ .offset = symbol->address };
        pieces[count++] = (struct carried_piece){ .offset = symbol->address + symbol->size };
    }
    array_sort(pieces, count, sizeof *pieces, sorted_compare);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || pieces[i].offset != pieces[i - 1].offset)
            pieces[carried->pieces.count++] = pieces[i];
    }
    return true;
}

/* `skips` holds, for a piece that has an owner, a later piece to look at; else 0. */
static size_t next_free_piece(size_t *skips, size_t piece)
{
    while (skips[piece] != 0) {
        if (skips[skips[piece]] != 0)
            skips[piece] = skips[skips[piece]];
        piece = skips[piece];
    }
    return piece;
}

/* From the latest name to the earliest, each takes those of its pieces that are still free. */
static void share_out_pieces(struct carried *carried, size_t *skips)
{
    for (size_t number = carried->names.count; number > 0; number--) {
        const struct symbol *symbol = &carried->names.items[number - 1];
        if (!symbol->name)
            continue;
        const size_t end = SORTED_RANK(&carried->pieces, symbol->address + symbol->size) - 1;
        size_t piece = next_free_piece(skips, SORTED_RANK(&carried->pieces, symbol->address) - 1);
        if (piece < end)
            symbol_table_add(&carried->visible, *symbol);
        for (; piece < end; piece = next_free_piece(skips, piece)) {
            carried->pieces.items[piece].owner = (uint32_t)number;
            skips[piece] = piece + 1;
        }
    }
}

static void refresh(struct carried *carried)
{
    if (!carried->stale)
        return;
    carried->stale = false;
    symbol_table_deinit(&carried->visible);
    size_t *skips = cut_pieces(carried) ? calloc(carried->pieces.count + 1, sizeof *skips) : NULL;
    if (skips)
        share_out_pieces(carried, skips);
    free(skips);
    ARRAY_SORT(&carried->visible.symbols, sorted_compare);
}

const struct symbol *carried_find(struct carried *carried, uint64_t offset)
{
    refresh(carried);
    const size_t rank = SORTED_RANK(&carried->pieces, offset);
    const uint32_t owner = rank > 0 ? carried->pieces.items[rank - 1].owner : 0;

    return owner ? &carried->names.items[owner - 1] : NULL;
}

const struct symbol_table *carried_table(struct carried *carried)
{
    refresh(carried);
    return &carried->visible;
}

bool carried_add_line(struct carried *carried, uint64_t offset, uint32_t depth,
                      const struct resolver_line *line)
{
    struct resolver_line *copy = ARRAY_PUSH(&carried->lines);

    if (!copy)
        return false;
    *copy = *line;
    return hash_map_put(&carried->line_numbers, offset, depth, (uint32_t)carried->lines.count);
}

size_t carried_lines(const struct carried *carried, uint64_t offset,
                     struct resolver_line lines[RESOLVER_MAX_INLINE_DEPTH])
{
    uint32_t depth = 0;

    for (; depth < RESOLVER_MAX_INLINE_DEPTH; depth++) {
        const uint32_t number = hash_map_get(&carried->line_numbers, offset, depth);
        if (number == 0)
            break;
        lines[depth] = carried->lines.items[number - 1];
    }
    return depth;
}

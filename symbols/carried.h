/* The names and lines that a recording carries for one binary. A zeroed store is empty. Strings
 * are borrowed. */
#ifndef SYMBOLS_CARRIED_H
#define SYMBOLS_CARRIED_H

#include "base/hash_map.h"
#include "symbols/resolver.h"
#include "symbols/text/symbol_table.h"

/* From `offset` to the next piece, name number `owner` holds; 0 stands for none. */
struct carried_piece {
    uint64_t offset;
    uint32_t owner;
};

struct carried {
    ARRAY(struct symbol) names;   /* in the order given; a restated one has a NULL name */
    struct hash_map name_numbers; /* by offset and size */
    ARRAY(struct carried_piece) pieces;
    struct symbol_table visible; /* the names that are not wholly replaced, sorted */
    bool stale;                  /* `pieces` and `visible` lack the latest names */
    bool any_named;
    ARRAY(struct resolver_line) lines;
    struct hash_map line_numbers; /* by offset and depth */
};

void carried_deinit(struct carried *carried);

/* False when memory runs out. */
bool carried_add_name(struct carried *carried, uint64_t offset, uint64_t size, const char *name);
bool carried_add_line(struct carried *carried, uint64_t offset, uint32_t depth,
                      const struct resolver_line *line);

/* The latest name that covers `offset`, or NULL. Borrowed until the next is added. */
const struct symbol *carried_find(struct carried *carried, uint64_t offset);
const struct symbol_table *carried_table(struct carried *carried);
size_t carried_lines(const struct carried *carried, uint64_t offset,
                     struct resolver_line lines[RESOLVER_MAX_INLINE_DEPTH]);

#endif

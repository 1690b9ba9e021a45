/* Symbols by address. Add them in any order, finish the table, then look up. A zeroed table is
 * empty. Names are borrowed. */
#ifndef SYMBOLS_TEXT_SYMBOL_TABLE_H
#define SYMBOLS_TEXT_SYMBOL_TABLE_H

#include <stdint.h>

#include "base/array.h"

struct symbol {
    uint64_t address;
    /* Unless `sized`, the furthest that it may reach; 0 then means only as far as a next symbol. */
    uint64_t size;
    const char *name; /* "" for a function without one; NULL only ends the symbol before it */
    uint32_t link;    /* the table's own */
    uint8_t rank;     /* of aliases, the lowest wins */
    bool sized;
    bool thumb;
};

struct symbol_table {
    ARRAY(struct symbol) symbols;
};

/* What decides between aliases of equal rank. */
enum alias_rule {
    ALIAS_BEST_NAME,
    ALIAS_LAST_LISTED,
};

void symbol_table_deinit(struct symbol_table *table);
/* False when memory runs out. */
bool symbol_table_add(struct symbol_table *table, struct symbol symbol);

/* Sorts the symbols and keeps one at each address, a sized one if there is any. One without a size
 * is dropped inside a sized one, and otherwise reaches to the next. It may be called again after
 * more were added. False when memory runs out; the table is then empty. */
bool symbol_table_finish(struct symbol_table *table, enum alias_rule rule);

/* The innermost symbol that covers `address`, or NULL. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);
/* The number of symbols that start at or below `address`. */
size_t symbol_table_rank(const struct symbol_table *table, uint64_t address);
/* Where the symbols of a finished table end; 0 when there are none. */
uint64_t symbol_table_end(const struct symbol_table *table);

#endif

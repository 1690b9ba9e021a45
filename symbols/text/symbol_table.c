#include "symbols/text/symbol_table.h"

#include <stdlib.h>
#include <string.h>

#include "base/sorted.h"
#include "symbols/text/symbol_name.h"

enum {
    RADIX_BITS = 8,
    RADIX = 1 << RADIX_BITS,
    MAX_NESTING = 16,
};

void symbol_table_deinit(struct symbol_table *table)
{
    ARRAY_DEINIT(&table->symbols);
}

bool symbol_table_add(struct symbol_table *table, struct symbol symbol)
{
    const size_t count = table->symbols.count;

    if (count >= UINT32_MAX ||
        (count == table->symbols.capacity && !ARRAY_RESERVE(&table->symbols, count + 1)))
        return false;
    symbol.size = MIN_OF(symbol.size, UINT64_MAX - symbol.address);
    table->symbols.items[table->symbols.count++] = symbol;
    return true;
}

static void sort_by_digit(const struct symbol *from, struct symbol *to, size_t count,
                          unsigned shift)
{
    size_t places[RADIX + 1] = { 0 };

    for (size_t i = 0; i < count; i++)
        places[(from[i].address >> shift) % RADIX + 1]++;
    for (size_t digit = 1; digit < RADIX; digit++)
        places[digit] += places[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[places[(from[i].address >> shift) % RADIX]++] = from[i];
}

/* A radix sort: it keeps aliases in their listed order, and beats qsort on a large ROM. */
static bool sort_by_address(struct symbol *symbols, size_t count)
{
    uint64_t varying_bits = 0;
    bool sorted = true;

    for (size_t i = 1; i < count; i++) {
        varying_bits |= symbols[i].address ^ symbols[0].address;
        sorted &= symbols[i - 1].address <= symbols[i].address;
    }
    if (sorted)
        return true;
    struct symbol *spare = calloc(count, sizeof *spare);
    if (!spare)
        return false;
    bool in_spare = false;
    for (unsigned shift = 0; shift < 64; shift += RADIX_BITS) {
        if ((varying_bits >> shift) % RADIX == 0)
            continue;
        sort_by_digit(in_spare ? spare : symbols, in_spare ? symbols : spare, count, shift);
        in_spare = !in_spare;
    }
    if (in_spare)
        memcpy(symbols, spare, count * sizeof *spare);
    free(spare);
    return true;
}

static bool replaces(const struct symbol *later, const struct symbol *earlier, enum alias_rule rule)
{
    if (!later->name || !earlier->name)
        return later->name != NULL;
    if (later->sized != earlier->sized)
        return later->sized;
    if (symbol_name_is_boundary(later->name) != symbol_name_is_boundary(earlier->name))
        return symbol_name_is_boundary(earlier->name);
    if (later->rank != earlier->rank)
        return later->rank < earlier->rank;
    return rule == ALIAS_LAST_LISTED || symbol_name_compare(later->name, earlier->name) < 0;
}

static size_t drop_aliases_and_labels(struct symbol *symbols, size_t count, enum alias_rule rule)
{
    uint64_t sized_end = 0;
    size_t kept = 0;

    for (size_t i = 0; i < count;) {
        struct symbol best = symbols[i];
        for (i++; i < count && symbols[i].address == best.address; i++) {
            if (replaces(&symbols[i], &best, rule))
                best = symbols[i];
        }
        if (best.sized)
            sized_end = MAX_OF(sized_end, best.address + best.size);
        if (best.sized || best.address >= sized_end)
            symbols[kept++] = best;
    }
    return kept;
}

static size_t settle_sizes(struct symbol *symbols, size_t count)
{
    size_t kept = 0;

    for (size_t i = 0; i < count; i++) {
        struct symbol symbol = symbols[i];
        if (!symbol.sized && i + 1 < count) {
            const uint64_t room = symbols[i + 1].address - symbol.address;
            symbol.size = symbol.size ? MIN_OF(symbol.size, room) : room;
        }
        if (symbol.name && symbol.size > 0)
            symbols[kept++] = symbol;
    }
    return kept;
}

/* Follows the links from symbol number `number`, counted from 1, to one that covers `address`. */
static size_t find_outwards(const struct symbol *symbols, size_t number, uint64_t address)
{
    for (int depth = 0; number > 0 && depth < MAX_NESTING; depth++) {
        const struct symbol *symbol = &symbols[number - 1];
        if (address - symbol->address < symbol->size)
            return number;
        number = symbol->link;
    }
    return 0;
}

bool symbol_table_finish(struct symbol_table *table, enum alias_rule rule)
{
    struct symbol *symbols = table->symbols.items;

    if (!sort_by_address(symbols, table->symbols.count)) {
        symbol_table_deinit(table);
        return false;
    }
    const size_t distinct = drop_aliases_and_labels(symbols, table->symbols.count, rule);
    table->symbols.count = settle_sizes(symbols, distinct);
    for (size_t i = 0; i < table->symbols.count; i++)
        symbols[i].link = (uint32_t)find_outwards(symbols, i, symbols[i].address);
    return true;
}

size_t symbol_table_rank(const struct symbol_table *table, uint64_t address)
{
    return sorted_rank(table->symbols.items, table->symbols.count, sizeof(struct symbol), address);
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    const size_t number =
        find_outwards(table->symbols.items, symbol_table_rank(table, address), address);

    return number ? &table->symbols.items[number - 1] : NULL;
}

uint64_t symbol_table_end(const struct symbol_table *table)
{
    uint64_t end = 0;

    for (size_t i = 0; i < table->symbols.count; i++)
        end = MAX_OF(end, table->symbols.items[i].address + table->symbols.items[i].size);
    return end;
}

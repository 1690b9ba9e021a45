#include "symbols/listing_check.h"

#include <string.h>

#include "base/string_pool.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf_file.h"

enum {
    FEWEST_TO_CONFIRM = 3,
    AGREEMENTS_PER_LABEL = 20, /* assembly code has some labels inside its functions */
};

struct evidence {
    size_t agreements;
    size_t conflicts;
};

static void compare_ranges(const struct symbol_table *listed, const struct elf_image *code,
                           const struct elf_ranges *ranges, struct evidence *evidence)
{
    for (size_t i = 0; i < listed->symbols.count; i++) {
        const struct symbol *symbol = &listed->symbols.items[i];
        const struct elf_range *range = elf_ranges_find(ranges, symbol->address);
        if (range && range->address == symbol->address)
            evidence->agreements++;
        else if (range && code->machine != EM_ARM) /* there one range spans several functions */
            evidence->conflicts++;
    }
}

/* True when an export starts where the listing has a function of another export's name. */
static bool exports_conflict(const struct symbol_table *listed, struct elf_image *code)
{
    struct string_pool exported = { 0 };
    struct hash_map places = { 0 };
    struct elf_symbols symbols;
    bool conflict = false;

    elf_symbols_init(&symbols, code, SHT_DYNSYM, ELF_FILE_MAX_TABLE_BYTES);
    for (size_t i = 0; i < symbols.count; i++) {
        const struct elf_symbol symbol = elf_symbols_get(&symbols, i);
        if (elf_symbol_is_function(&symbol))
            hash_map_put(&places, symbol.address, string_pool_add(&exported, symbol.name), 1);
    }
    for (size_t i = 0; i < listed->symbols.count && !conflict; i++) {
        const struct symbol *symbol = &listed->symbols.items[i];
        const uint32_t name = symbol->rank == 0 ? string_pool_find(&exported, symbol->name) : 0;
        conflict = name != 0 && !hash_map_get(&places, symbol->address, name);
    }
    elf_symbols_deinit(&symbols);
    hash_map_deinit(&places);
    string_pool_deinit(&exported);
    return conflict;
}

static bool entry_conflicts(const struct symbol_table *listed, const struct elf_image *code)
{
    const uint64_t entry = code->machine == EM_ARM ? code->entry & ~UINT64_C(1) : code->entry;
    const struct symbol *at_entry = symbol_table_find(listed, entry);

    for (size_t i = 0; entry != 0 && i < listed->symbols.count; i++) {
        if (strcmp(listed->symbols.items[i].name, "_start") == 0)
            return !at_entry || at_entry->address != entry;
    }
    return false;
}

enum listing_fit listing_check(const struct symbol_table *listed, struct elf_image *code,
                               const struct elf_ranges *ranges)
{
    struct evidence evidence = { 0 };

    compare_ranges(listed, code, ranges, &evidence);
    if (evidence.conflicts * AGREEMENTS_PER_LABEL > evidence.agreements ||
        entry_conflicts(listed, code) || exports_conflict(listed, code))
        return LISTING_CONTRADICTED;
    return evidence.agreements >= FEWEST_TO_CONFIRM && 2 * evidence.agreements >= ranges->list.count
               ? LISTING_CONFIRMED
               : LISTING_POSSIBLE;
}

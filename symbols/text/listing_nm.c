/* Listings in the manner of nm: its own output, System.map and kallsyms. */
#include <string.h>

#include "base/string_pool.h"
#include "symbols/text/listing_parser.h"
#include "symbols/text/symbol_line.h"
#include "symbols/text/symbol_name.h"

/* The smallest page of any processor: whatever follows a symbol within it is of the same binary. */
#define SMALLEST_PAGE_BYTES UINT64_C(4096)

/* nm lists an undefined symbol without an address. */
static bool is_undefined(char *line)
{
    line = symbol_line_skip_blanks(line);
    return strchr("Uwv", line[0]) && symbol_line_is_blank(line[1]);
}

static bool ends_code(const char *name)
{
    return name[0] == '_' && (strcmp(name, "_etext") == 0 || strcmp(name, "_einittext") == 0);
}

static void add_symbol(struct listing_parser *parser, struct listing_binary *binary,
                       const struct symbol_line *line)
{
    struct symbol symbol = { .address = line->address };

    if (strchr("AaNnU?", line->type) || symbol_name_is_marker(line->name))
        return;
    if (symbol_line_is_function(line) && !ends_code(line->name)) {
        symbol.name = line->name;
        symbol.size = line->size;
        symbol.sized = line->size > 0;
        symbol.rank = line->type == 't' ? 1 : 0;
    }
    if (!line->module && line->name[0] == '_' && strcmp(line->name, "_stext") == 0) {
        binary->placement = PLACEMENT_KERNEL;
        binary->kernel_text = line->address;
    }
    listing_add_symbol(parser, binary, symbol);
}

/* Binary 0 is the file's own, and the modules follow in the order of their numbers. */
static struct listing_binary *binary_of_module(struct listing_parser *parser,
                                               struct string_pool *modules, const char *module)
{
    const uint32_t number = module ? string_pool_add(modules, module) : 0;

    if (module && number == 0) {
        parser->out_of_memory = true;
        return NULL;
    }
    if (number < parser->listing->binaries.count)
        return &parser->listing->binaries.items[number];
    struct listing_binary *binary = listing_add_binary(parser, module);
    if (binary) {
        binary->placement = module ? PLACEMENT_LOADED_MODULE : PLACEMENT_UNKNOWN;
        binary->alias_rule = ALIAS_BEST_NAME;
    }
    return binary;
}

/* Nothing says where the last symbol ends, and the gap after a module is not its own. */
static void end_last_symbol(struct listing_parser *parser, struct listing_binary *binary)
{
    uint64_t highest = 0;

    for (size_t i = 0; i < binary->table.symbols.count; i++)
        highest = MAX_OF(highest, binary->table.symbols.items[i].address);
    if (highest > 0 && highest < UINT64_MAX - SMALLEST_PAGE_BYTES)
        listing_add_symbol(parser, binary,
                           (struct symbol){ .address = (highest | (SMALLEST_PAGE_BYTES - 1)) + 1 });
}

void listing_parse_nm(struct listing_parser *parser)
{
    struct string_pool modules = { 0 };

    binary_of_module(parser, &modules, NULL);
    for (char *line; (line = listing_next_line(parser));) {
        struct symbol_line symbol;
        if (symbol_line_parse_nm(line, &symbol)) {
            struct listing_binary *binary = binary_of_module(parser, &modules, symbol.module);
            if (binary)
                add_symbol(parser, binary, &symbol);
        } else if (!is_undefined(line)) {
            listing_skip_line(parser);
        }
    }
    for (size_t i = 0; i < parser->listing->binaries.count; i++)
        end_last_symbol(parser, &parser->listing->binaries.items[i]);
    string_pool_deinit(&modules);
}

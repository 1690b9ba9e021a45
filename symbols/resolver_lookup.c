/* The questions that a resolver answers. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/disassemble.h"
#include "symbols/resolver_state.h"
#include "symbols/source_lines.h"

static const char *keep_demangled(struct resolver *resolver, const char *name)
{
    char room[DEMANGLE_MAX_BYTES];
    const uint32_t mangled = string_pool_add(&resolver->texts, name);
    uint32_t number = name[0] == '_' ? hash_map_get(&resolver->demangled, mangled, 0) : mangled;

    if (number == 0) {
        number = string_pool_add(&resolver->texts, demangle(name, room));
        if (number != 0)
            hash_map_put(&resolver->demangled, mangled, 0, number);
    }
    return string_pool_text(&resolver->texts, number);
}

/* Describes a symbol whose address is also its offset. */
static struct resolver_function describe(struct resolver *resolver, const struct symbol *symbol)
{
    return (struct resolver_function){ .name = keep_demangled(resolver, symbol->name),
                                       .binary_path = "",
                                       .offset = symbol->address,
                                       .size = symbol->size,
                                       .address = symbol->address };
}

static struct resolver_function describe_carried(struct resolver *resolver,
                                                 const struct symbol *symbol)
{
    struct resolver_function function = describe(resolver, symbol);

    if (text_starts_with(symbol->name, RESOLVER_UNNAMED_PREFIX)) {
        function.address = strtoull(symbol->name + strlen(RESOLVER_UNNAMED_PREFIX), NULL, 16);
        function.name = "";
    }
    return function;
}

static struct resolver_function describe_own(struct resolver *resolver, const struct naming *naming,
                                             const struct symbol *symbol)
{
    struct resolver_function function = describe(resolver, symbol);

    layout_to_offset(&naming->layout, symbol->address, &function.offset);
    if (naming->binary_path)
        function.binary_path = naming->binary_path;
    return function;
}

/* The binary that a ROM file has at this place decides, whether or not it has a function there. */
static const struct rom_span *find_rom_span(struct resolver *resolver, struct binary *binary,
                                            uint64_t address)
{
    const struct resolver_binary *description = &binary->description;

    if (description->kind != RESOLVER_SYMBIAN &&
        (description->kind != RESOLVER_RAW || binary->naming.table))
        return NULL;
    const struct rom_span *span = search_rom(resolver, binary, address);
    if (!span && description->kind == RESOLVER_SYMBIAN)
        span = search_rom(resolver, binary, description->load_address);
    if (span && !binary->naming.rom) {
        binary->naming.rom = span->listing;
        search_note(resolver, binary, span->listing->path, "used");
        search_warn_unchecked(resolver, binary, span->listing->path);
    }
    return span;
}

/* A recording without mappings has its modules' addresses under the kernel. */
static bool find_in_modules(struct resolver *resolver, const struct binary *kernel,
                            uint64_t address, struct resolver_function *function)
{
    struct listing *listing = kernel->naming.module_list;
    const struct symbol *best = NULL;

    for (size_t i = 1; listing && i < listing->binaries.count; i++) {
        struct listing_binary *module = &listing->binaries.items[i];
        const struct symbol *symbol =
            symbol_table_find(listing_table(module, search_is_arm(kernel)), address);
        if (module->placement != PLACEMENT_LOADED_MODULE || !symbol ||
            (best && best->address > symbol->address))
            continue;
        best = symbol;
        *function = describe(resolver, symbol);
        function->binary_path = resolver_keep_format(resolver, "[%s]", module->path);
    }
    return best != NULL;
}

static bool find_in_files(struct resolver *resolver, struct binary *binary, uint64_t offset,
                          struct resolver_function *function)
{
    const struct naming *naming = &binary->naming;
    const uint64_t base =
        binary->description.kind == RESOLVER_SYMBIAN ? binary->description.load_address : 0;
    const struct rom_span *span = find_rom_span(resolver, binary, base + offset);
    const struct symbol *symbol = NULL;
    uint64_t address;

    if (span) {
        symbol = symbol_table_find(&span->binary->table, base + offset);
        if (symbol) {
            *function = describe(resolver, symbol);
            function->offset -= base;
        }
        function->binary_path = resolver_keep(resolver, span->binary->path);
        return symbol != NULL;
    }
    if (naming->table && layout_to_address(&naming->layout, offset, &address))
        symbol = symbol_table_find(naming->table, address);
    if (symbol)
        *function = describe_own(resolver, naming, symbol);
    return symbol || find_in_modules(resolver, binary, offset, function);
}

bool resolver_find(struct resolver *resolver, uint32_t number, uint64_t offset,
                   struct resolver_function *function)
{
    struct binary *binary = resolver_binary_of(resolver, number);
    const struct symbol *carried = binary ? carried_find(&binary->carried, offset) : NULL;
    struct resolver_function found = { .name = "", .binary_path = "" };

    *function = carried ? describe_carried(resolver, carried) : found;
    if (!binary || function->name[0] != '\0')
        return binary != NULL;
    const bool is_found =
        find_in_files(resolver, resolver_searched_binary(resolver, number), offset, &found);
    if (!carried || found.name[0] != '\0')
        *function = found;
    return is_found || carried;
}

/* The table that lists a binary's functions best, and whether the recording carried it. */
static const struct symbol_table *listed_functions(struct resolver *resolver, uint32_t number,
                                                   bool *is_carried)
{
    struct binary *binary = resolver_searched_binary(resolver, number);

    if (!binary)
        return NULL;
    *is_carried = !binary->naming.table ||
                  (binary->carried.any_named && binary->naming.quality != RESOLVER_ALL_NAMES);
    return *is_carried ? carried_table(&binary->carried) : binary->naming.table;
}

size_t resolver_function_count(struct resolver *resolver, uint32_t number)
{
    bool is_carried;
    const struct symbol_table *table = listed_functions(resolver, number, &is_carried);

    return table ? table->symbols.count : 0;
}

struct resolver_function resolver_function_at(struct resolver *resolver, uint32_t number,
                                              size_t index)
{
    bool is_carried;
    const struct symbol_table *table = listed_functions(resolver, number, &is_carried);

    if (!table || index >= table->symbols.count)
        return (struct resolver_function){ .name = "", .binary_path = "" };
    const struct symbol *symbol = &table->symbols.items[index];
    return is_carried
               ? describe_carried(resolver, symbol)
               : describe_own(resolver, &resolver_binary_of(resolver, number)->naming, symbol);
}

static void open_lines(struct resolver *resolver, struct binary *binary)
{
    struct naming *naming = &binary->naming;
    const char *shared_path = NULL;

    naming->lines_opened = true;
    if (!naming->lines_path)
        search_server(resolver, binary);
    if (naming->lines_path && search_still_holds(resolver, naming, naming->lines_path) &&
        search_shared_dwarf(resolver, binary, &shared_path))
        naming->lines = source_lines_open(naming->lines_path, shared_path);
}

size_t resolver_lines(struct resolver *resolver, uint32_t number, uint64_t offset,
                      struct resolver_line lines[RESOLVER_MAX_INLINE_DEPTH])
{
    struct binary *binary = resolver_binary_of(resolver, number);
    size_t count = binary ? carried_lines(&binary->carried, offset, lines) : 0;
    uint64_t address;

    if (!binary || count > 0)
        return count;
    struct naming *naming = &resolver_searched_binary(resolver, number)->naming;
    if (!naming->table || !layout_to_address(&naming->layout, offset, &address))
        return 0;
    if (!naming->lines_opened)
        open_lines(resolver, binary);
    count = naming->lines ? source_lines_find(naming->lines, address, lines) : 0;
    for (size_t i = 0; i < count; i++) {
        lines[i].function = keep_demangled(resolver, lines[i].function);
        lines[i].file = resolver_keep(resolver, lines[i].file);
    }
    return count;
}

static const char *name_for_disassembly(void *context, const char *name)
{
    return keep_demangled(context, name);
}

int resolver_disassemble(struct resolver *resolver, uint32_t number, uint64_t offset,
                         void (*visit)(void *context, const struct resolver_instruction *),
                         void *context, struct error *err)
{
    const struct binary *binary = resolver_searched_binary(resolver, number);
    uint64_t address;

    if (!binary)
        return error_set(err, "no such binary");
    const struct naming *naming = &binary->naming;
    if (!naming->code_path || !naming->table ||
        !search_still_holds(resolver, naming, naming->code_path))
        return error_set(err,
                         "the code of %s is not at hand; give its ELF file with --symbols or "
                         "--sysroot",
                         text_file_name(binary->description.path));
    const struct symbol *symbol = layout_to_address(&naming->layout, offset, &address)
                                      ? symbol_table_find(naming->table, address)
                                      : NULL;
    if (!symbol)
        return error_set(err, "no function is known here; give the unstripped %s with --symbols",
                         text_file_name(binary->description.path));
    const struct disassembly request = {
        .code_path = naming->code_path,
        .symbols_path = naming->symbols_path,
        .functions = naming->table,
        .function = symbol,
        .offset = offset - (address - symbol->address),
        .source_name = name_for_disassembly,
        .name_context = resolver,
        .visit = visit,
        .visit_context = context,
    };
    return disassemble(&request, err);
}

struct resolver_account resolver_account(struct resolver *resolver, uint32_t number)
{
    struct resolver_account account = { .source = "", .method = "", .remedy = "" };
    const struct binary *binary = resolver_binary_of(resolver, number);

    if (!binary)
        return account;
    const struct naming *naming = &binary->naming;
    if (!binary->carried.any_named)
        resolver_searched_binary(resolver, number);
    account.has_code = naming->code_path != NULL;
    account.attempts = naming->attempts.items;
    account.attempt_count = naming->attempts.count;
    if (binary->carried.any_named) {
        account.quality = RESOLVER_ALL_NAMES;
        account.source = "the recording";
    } else if (naming->rom) {
        account.quality = RESOLVER_ALL_NAMES;
        account.source = resolver_keep(resolver, naming->rom->path);
        account.method = listing_kind_name(naming->rom->kind);
    } else {
        account.quality = naming->quality;
        account.source = naming->source ? naming->source : "";
        account.method = naming->method ? naming->method : "";
        account.remedy = naming->remedy ? naming->remedy : "";
    }
    return account;
}

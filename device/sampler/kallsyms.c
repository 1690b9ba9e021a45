#include "device/sampler/kallsyms.h"

#include <string.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/sorted.h"
#include "base/text.h"
#include "device/sampler/packed_name.h"
#include "symbols/text/symbol_line.h"
#include "symbols/text/symbol_name.h"

enum {
    LINE_BYTES = 1024,
    FUNCTIONS_PER_BLOCK = 64,
    LINES_BEFORE_TEXT = 4096, /* per-CPU variables come first on x86 */
};

/* Takes symbols in address order. Each function is stored as the length that its name shares with
 * the one before, flagged when the gap before the function follows; its size; and the rest of the
 * name. */
struct packer {
    struct kallsyms *table;
    bool in_module;
    struct kallsyms_function open; /* waits for the next address, which ends it; "" for none */
    struct kallsyms_function packed;
    struct buffer block;
    uint64_t block_start;
    size_t block_functions;
};

struct module_symbol {
    uint64_t address;
    const char *name; /* "" for one that only ends the function before it */
};

struct module_symbols {
    ARRAY(struct module_symbol) list;
    struct arena names;
};

uint64_t kallsyms_text_start(FILE *listing)
{
    char line[LINE_BYTES];
    struct symbol_line symbol;

    for (unsigned i = 0; i < LINES_BEFORE_TEXT && fgets(line, sizeof line, listing); i++) {
        if (symbol_line_parse_nm(line, &symbol) && strcmp(symbol.name, "_stext") == 0)
            return symbol.address;
    }
    return 0;
}

static void end_block(struct packer *packer)
{
    struct kallsyms *table = packer->table;
    const struct buffer *block = &packer->block;
    const char *bytes = block->size > 0 && !block->failed
                            ? arena_text(&table->storage, block->bytes, block->size)
                            : NULL;
    struct kallsyms_block *slot = bytes ? ARRAY_PUSH(&table->blocks[packer->in_module]) : NULL;

    if (slot)
        *slot = (struct kallsyms_block){ packer->block_start, (const uint8_t *)bytes, block->size };
    packer->block.size = 0;
    packer->block_functions = 0;
}

static void end_function(struct packer *packer, uint64_t end)
{
    const struct kallsyms_function *function = &packer->open;
    struct kallsyms_function *previous = &packer->packed;
    size_t shared = 0;

    if (!function->name[0])
        return;
    if (packer->block_functions == 0) {
        packer->block_start = function->start;
        previous->start = function->start;
        previous->size = 0;
        previous->name[0] = '\0';
    }
    while (function->name[shared] && function->name[shared] == previous->name[shared])
        shared++;
    const uint64_t gap = function->start - previous->start - previous->size;
    buffer_put_varint(&packer->block, shared << 1 | (gap != 0));
    if (gap != 0)
        buffer_put_varint(&packer->block, gap);
    buffer_put_varint(&packer->block, end - function->start);
    packed_name_put(&packer->block, function->name + shared);

    previous->start = function->start;
    previous->size = end - function->start;
    text_copy(previous->name, sizeof previous->name, function->name);
    if (++packer->block_functions == FUNCTIONS_PER_BLOCK)
        end_block(packer);
}

static void pack(struct packer *packer, uint64_t address, const char *name)
{
    struct kallsyms_function *open = &packer->open;

    if (address < open->start)
        return;
    if (address > open->start) {
        end_function(packer, address);
        open->start = address;
        open->name[0] = '\0';
    }
    if (*name && (!open->name[0] || symbol_name_compare(name, open->name) < 0))
        text_copy(open->name, sizeof open->name, name);
}

static void finish(struct packer *packer)
{
    const uint64_t page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);

    end_function(packer, (packer->open.start | (page_bytes - 1)) + 1);
    end_block(packer);
    buffer_deinit(&packer->block);
}

/* The ends of sections, and the padding before each function, are typed as code too. */
static const char *function_name(const struct symbol_line *symbol)
{
    const char *name = symbol->name;
    const bool is_boundary =
        name[0] == '_' && (text_starts_with(name, "__pfx_") || text_starts_with(name, "__cfi_") ||
                           text_ends_with(name, "_text_end") || strcmp(name, "_etext") == 0 ||
                           strcmp(name, "_einittext") == 0);
    const bool is_generated = symbol->module && (strcmp(symbol->module, "bpf") == 0 ||
                                                 text_starts_with(symbol->module, "__builtin"));

    return symbol_line_is_function(symbol) && !is_boundary && !is_generated ? name : "";
}

static void keep_module_symbol(struct module_symbols *modules, const struct symbol_line *symbol)
{
    const char *name = function_name(symbol);
    const char *copy = arena_text(&modules->names, name, strlen(name));
    struct module_symbol *slot = ARRAY_PUSH(&modules->list);

    if (slot)
        *slot = (struct module_symbol){ symbol->address, copy ? copy : "" };
}

void kallsyms_init(struct kallsyms *table, FILE *listing)
{
    struct packer packer = { .table = table };
    struct module_symbols modules = { 0 };
    char line[LINE_BYTES];
    bool is_freed = false;

    while (fgets(line, sizeof line, listing)) {
        struct symbol_line symbol;
        if (!symbol_line_parse_nm(line, &symbol) || symbol.address == 0 ||
            symbol_name_is_marker(symbol.name))
            continue;
        /* The code that starts the kernel is gone by now. */
        if (symbol.name[0] == '_' &&
            strcmp(symbol.name, is_freed ? "_einittext" : "_sinittext") == 0)
            is_freed = !is_freed;
        if (symbol.module)
            keep_module_symbol(&modules, &symbol);
        else
            pack(&packer, symbol.address, is_freed ? "" : function_name(&symbol));
    }
    finish(&packer);

    /* Only the kernel's own symbols come sorted. */
    packer = (struct packer){ .table = table, .in_module = true };
    ARRAY_SORT(&modules.list, sorted_compare);
    for (size_t i = 0; i < modules.list.count; i++)
        pack(&packer, modules.list.items[i].address, modules.list.items[i].name);
    finish(&packer);
    ARRAY_DEINIT(&modules.list);
    arena_deinit(&modules.names);
}

void kallsyms_deinit(struct kallsyms *table)
{
    for (size_t i = 0; i < COUNT_OF(table->blocks); i++)
        ARRAY_DEINIT(&table->blocks[i]);
    arena_deinit(&table->storage);
}

static bool find_in_block(const struct kallsyms_block *block, uint64_t address,
                          struct kallsyms_function *out)
{
    struct cursor in = cursor_over(block->bytes, block->size);

    out->start = block->start;
    out->size = 0;
    while (in.left > 0 && address - out->start >= out->size) {
        const size_t flagged = (size_t)cursor_varint(&in);
        const size_t shared = flagged >> 1;
        out->start += out->size + (flagged & 1 ? cursor_varint(&in) : 0);
        out->size = cursor_varint(&in);
        packed_name_take(&in, out->name + shared, sizeof out->name - shared);
        if (out->start > address || in.failed)
            return false;
    }
    return address - out->start < out->size;
}

bool kallsyms_find(const struct kallsyms *table, uint64_t address, bool in_module,
                   struct kallsyms_function *out)
{
    const struct kallsyms_block *blocks = table->blocks[in_module].items;
    const size_t rank = SORTED_RANK(&table->blocks[in_module], address);

    return rank > 0 && find_in_block(&blocks[rank - 1], address, out);
}

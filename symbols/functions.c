#include "symbols/functions.h"

#include <lzma.h>
#include <string.h>

#include "base/sorted.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/plt.h"
#include "symbols/text/symbol_name.h"

enum {
    MAX_MINI_DEBUG_BYTES = 256 << 20,
    UNPACK_STEP_BYTES = 256 * 1024,
    SMALLEST_UNNAMED_BYTES = 4, /* a shorter gap between two functions is padding */
};

enum alias_rank {
    RANK_EXPORTED,
    RANK_LOCAL,
    RANK_LABEL,
};

void functions_deinit(struct functions *functions)
{
    symbol_table_deinit(&functions->table);
    elf_ranges_deinit(&functions->ranges);
    arena_deinit(&functions->names);
    functions->kernel_text = 0;
}

/* How far code reaches from the symbol to the end of its section; 0 when it is in no code. */
static uint64_t room_in_code(const struct elf_image *image, const struct elf_symbol *symbol)
{
    if (image->sections.count == 0) {
        const struct elf_segment *segment = elf_image_segment_at(image, symbol->address);
        return segment && elf_segment_is_code(segment) ? symbol->size : 0;
    }
    if (symbol->section >= image->sections.count)
        return 0;
    const struct elf_section *section = &image->sections.items[symbol->section];
    const uint64_t offset = symbol->address - section->address;
    if (!(section->flags & SHF_EXECINSTR) || offset >= section->size ||
        (image->type == ET_REL && strcmp(section->name, ".text") != 0))
        return 0;
    return section->size - offset;
}

/* `complete` says that the table lists static functions too, so that a symbol without a size can
 * be taken to reach the next one. */
static bool convert(const struct elf_image *image, const struct elf_symbol *from, bool complete,
                    struct symbol *to)
{
    const uint64_t room = room_in_code(image, from);
    const bool is_label = from->type == STT_NOTYPE && from->section != SHN_UNDEF && from->name[0];

    *to = (struct symbol){ .address = from->address, .thumb = from->thumb };
    if (room == 0 || symbol_name_is_marker(from->name))
        return false;
    if (!elf_symbol_is_function(from) && !is_label)
        return from->type == STT_OBJECT; /* data among the code ends the symbol before it */
    to->name = from->name;
    to->sized = from->size > 0;
    to->size = to->sized ? from->size : room;
    to->rank = from->binding == STB_LOCAL ? RANK_LOCAL : RANK_EXPORTED;
    if (is_label)
        to->rank = RANK_LABEL;
    /* An ARM unwind range can span several functions, so it cannot bound an export. */
    return to->sized || complete || (image->machine != EM_ARM && !is_label);
}

/* Ends an export that has no size with the unwind range that it starts, or else drops it. */
static bool bound_export(const struct functions *functions, struct symbol *symbol)
{
    const struct elf_range *range = elf_ranges_find(&functions->ranges, symbol->address);

    if (!range || range->address != symbol->address)
        return false;
    symbol->size = range->size;
    return true;
}

static size_t add_symbols(struct functions *functions, struct elf_image *image, uint32_t type)
{
    const bool complete = type == SHT_SYMTAB;
    struct elf_symbols symbols;
    size_t added = 0;

    elf_symbols_init(&symbols, image, type, ELF_FILE_MAX_TABLE_BYTES);
    char *names = symbols.count == 0
                      ? NULL
                      : arena_text(&functions->names, symbols.names.bytes, symbols.names.size);
    for (size_t i = 0; names && i < symbols.count; i++) {
        const struct elf_symbol found = elf_symbols_get(&symbols, i);
        struct symbol symbol;
        if (strcmp(found.name, "_stext") == 0)
            functions->kernel_text = found.address;
        if (!convert(image, &found, complete, &symbol) ||
            (!complete && !symbol.sized && !bound_export(functions, &symbol)))
            continue;
        if (symbol.name) {
            char *name = names + (found.name - (const char *)symbols.names.bytes);
            name[1 + strcspn(name + 1, "@")] = '\0'; /* the version, as in memcpy@@GLIBC_2.14 */
            symbol.name = name;
        }
        if (symbol_table_add(&functions->table, symbol) && symbol.name)
            added++;
    }
    elf_symbols_deinit(&symbols);
    return added;
}

size_t functions_add_symtab(struct functions *functions, struct elf_file *file)
{
    return add_symbols(functions, &file->image, SHT_SYMTAB);
}

size_t functions_add_dynsym(struct functions *functions, struct elf_file *file)
{
    return add_symbols(functions, &file->image, SHT_DYNSYM);
}

static bool unpack_xz(const struct buffer *packed, struct buffer *out)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret status = lzma_stream_decoder(&stream, MAX_MINI_DEBUG_BYTES, 0);

    stream.next_in = packed->bytes;
    stream.avail_in = packed->size;
    while (status == LZMA_OK && out->size < MAX_MINI_DEBUG_BYTES) {
        stream.next_out = buffer_reserve(out, UNPACK_STEP_BYTES);
        if (!stream.next_out)
            break;
        stream.avail_out = UNPACK_STEP_BYTES;
        status = lzma_code(&stream, LZMA_FINISH);
        out->size += UNPACK_STEP_BYTES - stream.avail_out;
    }
    lzma_end(&stream);
    return status == LZMA_STREAM_END;
}

size_t functions_add_mini_debug_info(struct functions *functions, struct elf_file *file)
{
    const struct elf_section *section = elf_image_section(&file->image, ".gnu_debugdata");
    struct buffer packed = { 0 };
    struct buffer content = { 0 };
    struct elf_image inner;
    size_t added = 0;

    if (section &&
        elf_image_load(&file->image, section->offset, section->size, MAX_MINI_DEBUG_BYTES,
                       &packed) &&
        unpack_xz(&packed, &content) &&
        elf_image_init_memory(&inner, content.bytes, content.size)) {
        added = add_symbols(functions, &inner, SHT_SYMTAB);
        elf_image_deinit(&inner);
    }
    buffer_deinit(&packed);
    buffer_deinit(&content);
    return added;
}

size_t functions_add_table(struct functions *functions, const struct symbol_table *table)
{
    size_t added = 0;

    while (added < table->symbols.count &&
           symbol_table_add(&functions->table, table->symbols.items[added]))
        added++;
    return added;
}

void functions_read_ranges(struct functions *functions, struct elf_file *code)
{
    elf_ranges_read(&functions->ranges, &code->image, ELF_FILE_MAX_TABLE_BYTES);
}

static void bound_by_ranges(struct symbol *symbol, const struct elf_ranges *ranges)
{
    const struct elf_range *own = elf_ranges_find(ranges, symbol->address);
    const size_t next = SORTED_RANK(&ranges->list, symbol->address);

    if (own)
        symbol->size = MIN_OF(symbol->size, own->address + own->size - symbol->address);
    else if (next < ranges->list.count)
        symbol->size = MIN_OF(symbol->size, ranges->list.items[next].address - symbol->address);
}

/* Adds to `unnamed` each stretch of the range that no symbol covers. */
static void add_gaps(const struct symbol_table *table, struct elf_range range,
                     struct symbol_table *unnamed)
{
    const uint64_t end = range.address + range.size;

    for (uint64_t at = range.address; at < end;) {
        const struct symbol *covering = symbol_table_find(table, at);
        if (covering) {
            at = covering->address + covering->size;
            continue;
        }
        const size_t next = symbol_table_rank(table, at);
        const uint64_t stop =
            next < table->symbols.count ? MIN_OF(end, table->symbols.items[next].address) : end;
        if (stop - at >= SMALLEST_UNNAMED_BYTES || stop - at == range.size)
            symbol_table_add(
                unnamed,
                (struct symbol){ .address = at, .size = stop - at, .name = "", .sized = true });
        at = stop;
    }
}

static void merge(struct functions *functions, struct symbol_table *more)
{
    functions_add_table(functions, more);
    symbol_table_deinit(more);
    symbol_table_finish(&functions->table, ALIAS_BEST_NAME);
}

void functions_finish(struct functions *functions, struct elf_file *code)
{
    struct symbol_table *table = &functions->table;
    struct symbol_table more = { 0 };

    symbol_table_finish(table, ALIAS_BEST_NAME);
    for (size_t i = 0; i < table->symbols.count; i++) {
        if (!table->symbols.items[i].sized)
            bound_by_ranges(&table->symbols.items[i], &functions->ranges);
    }
    if (code) {
        plt_read_stubs(&code->image, table, &more, &functions->names);
        merge(functions, &more);
    }
    for (size_t i = 0; i < functions->ranges.list.count; i++)
        add_gaps(table, functions->ranges.list.items[i], &more);
    merge(functions, &more);
    elf_ranges_deinit(&functions->ranges);
}

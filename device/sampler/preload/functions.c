#include "device/sampler/preload/functions.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/sorted.h"
#include "base/text.h"
#include "device/sampler/device_info.h"
#include "symbols/elf/elf_ranges.h"
#include "symbols/elf/elf_symbols.h"

enum {
    MOST_TABLE_BYTES = 16 << 20,
    SHARE_OF_DEVICE = 32,
    MOST_EXTENTS = 1 << 18, /* before the binaries so far are dropped for the next */
};

struct extent {
    uint64_t offset;
    uint64_t size;
};

struct extents {
    ARRAY(struct extent) list;
};

struct binary_functions {
    struct extents all;
    struct extents operators;
};

void functions_deinit(struct functions *functions)
{
    for (size_t i = 0; i < functions->by_binary.entries.count; i++) {
        struct binary_functions *found = functions->by_binary.entries.items[i].object;
        ARRAY_DEINIT(&found->all.list);
        ARRAY_DEINIT(&found->operators.list);
        free(found);
    }
    object_map_deinit(&functions->by_binary);
    functions->extents = 0;
}

/* Without memory, a function merely stays unknown. */
static void add(struct extents *extents, const struct elf_image *image, uint64_t address,
                uint64_t size)
{
    uint64_t offset = 0;
    struct extent *extent = size > 0 && elf_image_address_to_offset(image, address, &offset)
                                ? ARRAY_PUSH(&extents->list)
                                : NULL;

    if (extent)
        *extent = (struct extent){ offset, size };
}

static bool is_operator(const char *name)
{
    return text_starts_with(name, "_Znw") || text_starts_with(name, "_Zna") ||
           text_starts_with(name, "_Zdl") || text_starts_with(name, "_Zda");
}

static bool add_symbols(struct binary_functions *found, struct elf_image *image, uint32_t type,
                        size_t limit)
{
    struct elf_symbols symbols;
    const bool has_table = elf_symbols_init(&symbols, image, type, limit);

    for (size_t i = 0; i < symbols.count; i++) {
        const struct elf_symbol symbol = elf_symbols_get(&symbols, i);
        if (!elf_symbol_is_function(&symbol))
            continue;
        add(&found->all, image, symbol.address, symbol.size);
        if (is_operator(symbol.name))
            add(&found->operators, image, symbol.address, symbol.size);
    }
    elf_symbols_deinit(&symbols);
    return has_table;
}

static void read_binary(struct binary_functions *found, struct elf_image *image)
{
    const uint64_t share = device_info_memory_bytes() / SHARE_OF_DEVICE;
    const size_t limit = (size_t)MIN_OF(share, MOST_TABLE_BYTES);
    struct elf_ranges ranges = { 0 };

    if (!add_symbols(found, image, SHT_SYMTAB, limit)) {
        add_symbols(found, image, SHT_DYNSYM, limit);
        /* A range of 32-bit ARM can span several functions. */
        if (image->machine != EM_ARM)
            elf_ranges_read(&ranges, image, limit);
    }
    for (size_t i = 0; i < ranges.list.count; i++)
        add(&found->all, image, ranges.list.items[i].address, ranges.list.items[i].size);
    elf_ranges_deinit(&ranges);
    ARRAY_SORT(&found->all.list, sorted_compare);
    ARRAY_SORT(&found->operators.list, sorted_compare);
}

static const struct binary_functions *load(struct functions *functions, const struct binary *binary,
                                           const struct record_mapping *mapping)
{
    struct binary_functions *found = calloc(1, sizeof *found);
    struct elf_image image;

    if (functions->extents > MOST_EXTENTS)
        functions_deinit(functions);
    if (!found || !object_map_add(&functions->by_binary, binary->record.id, found)) {
        free(found);
        return NULL;
    }

    int fd = binaries_open_content(functions->binaries, binary, mapping);
    if (fd >= 0 && elf_image_init(&image, fd)) {
        read_binary(found, &image);
        elf_image_deinit(&image);
    }
    file_close(&fd);
    /* A huge binary counts only in part, or it would be read again and again. */
    functions->extents += 1 + MIN_OF(found->all.list.count, MOST_EXTENTS / 8);
    return found;
}

static const struct extent *extent_at(const struct extents *extents, uint64_t offset)
{
    const size_t rank = SORTED_RANK(&extents->list, offset);
    const struct extent *extent = rank > 0 ? &extents->list.items[rank - 1] : NULL;

    return extent && offset - extent->offset < extent->size ? extent : NULL;
}

struct function_facts functions_find(struct functions *functions, const struct binary *binary,
                                     const struct record_mapping *mapping, uint64_t offset)
{
    const struct binary_functions *found = object_map_get(&functions->by_binary, binary->record.id);

    if (!found && binary->record.kind == BINARY_FILE)
        found = load(functions, binary, mapping);

    const struct extent *extent = found ? extent_at(&found->all, offset) : NULL;
    return (struct function_facts){
        .start = extent ? extent->offset : offset,
        .is_operator = found && extent_at(&found->operators, offset),
    };
}

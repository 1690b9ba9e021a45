#include "symbols/elf/elf_vdso.h"

#include <string.h>

#include "base/sorted.h"
#include "symbols/elf/elf_ranges.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/text/symbol_name.h"

enum {
    MAX_TABLE_BYTES = 64 * 1024,
    MAX_STUB_BYTES = 16,
};

#define X86_ENDBR64 UINT32_C(0xfa1e0ff3)
#define ARM64_BTI_C UINT32_C(0xd503245f)

static struct elf_vdso_function *find_overlap(const struct elf_vdso *vdso, uint64_t offset,
                                              uint64_t size)
{
    for (size_t i = 0; i < vdso->functions.count; i++) {
        struct elf_vdso_function *function = &vdso->functions.items[i];
        if (offset < function->offset + function->size && function->offset < offset + size)
            return function;
    }
    return NULL;
}

const struct elf_vdso_function *elf_vdso_find(const struct elf_vdso *vdso, uint64_t offset)
{
    return find_overlap(vdso, offset, 1);
}

/* What was added earlier stays, except that an alias with a better name replaces its name. */
static bool add_function(struct elf_vdso *vdso, const struct elf_image *image,
                         struct elf_range range, const char *name)
{
    uint64_t offset;

    if (range.size == 0 || !elf_image_address_to_offset(image, range.address, &offset))
        return true;
    struct elf_vdso_function *function = find_overlap(vdso, offset, range.size);
    if (function && (function->offset != offset || name[0] == '\0' ||
                     symbol_name_compare(name, function->name) >= 0))
        return true;
    const char *copy = arena_text(&vdso->names, name, strlen(name));
    if (copy && !function) {
        function = ARRAY_PUSH(&vdso->functions);
        if (function)
            *function = (struct elf_vdso_function){ .offset = offset, .size = range.size };
    }
    if (!copy || !function)
        return false;
    function->name = copy;
    return true;
}

/* Where the function's first instruction jumps to, or 0. */
static uint64_t jump_target(const struct elf_image *image, const struct elf_symbol *symbol)
{
    uint8_t bytes[MAX_STUB_BYTES];
    const size_t size = (size_t)symbol->size;

    if (symbol->size > sizeof bytes || !elf_image_read_address(image, symbol->address, bytes, size))
        return 0;
    struct cursor code = cursor_over(bytes, size);
    struct cursor rest = code;
    const uint32_t first = cursor_le32(&rest);
    if (first == X86_ENDBR64 || first == ARM64_BTI_C)
        code = rest;

    const uint64_t place = symbol->address + (size - code.left);
    if (image->machine == EM_X86_64 || image->machine == EM_386) {
        const uint8_t opcode = cursor_u8(&code);
        if (opcode == 0xe9 && code.left >= 4)
            return place + 5 + (uint64_t)(int64_t)(int32_t)cursor_le32(&code);
        if (opcode == 0xeb && code.left >= 1)
            return place + 2 + (uint64_t)(int64_t)(int8_t)cursor_u8(&code);
        return 0;
    }
    const uint32_t instruction = cursor_le32(&code);
    if (image->machine == EM_AARCH64 && instruction >> 26 == 0x05)
        return place + (uint64_t)(int64_t)((int32_t)(instruction << 6) / 16);
    if (image->machine == EM_ARM && !symbol->thumb && instruction >> 24 == 0xea)
        return place + 8 + (uint64_t)(int64_t)((int32_t)(instruction << 8) / 64);
    return 0;
}

static bool add_exports(struct elf_vdso *vdso, const struct elf_symbols *symbols)
{
    for (size_t i = 0; i < symbols->count; i++) {
        const struct elf_symbol symbol = elf_symbols_get(symbols, i);
        const struct elf_range range = { .address = symbol.address, .size = symbol.size };
        if (elf_symbol_is_function(&symbol) &&
            !add_function(vdso, symbols->image, range, symbol.name))
            return false;
    }
    return true;
}

/* The name of the one export that jumps to `address`; "" when none does, or several do. */
static const char *name_by_jump(const struct elf_vdso *vdso, const struct elf_symbols *symbols,
                                uint64_t address)
{
    const struct elf_vdso_function *jumper = NULL;

    for (size_t i = 0; i < symbols->count; i++) {
        const struct elf_symbol symbol = elf_symbols_get(symbols, i);
        uint64_t offset;
        if (!elf_symbol_is_function(&symbol) || jump_target(symbols->image, &symbol) != address ||
            !elf_image_address_to_offset(symbols->image, symbol.address, &offset))
            continue;
        const struct elf_vdso_function *function = elf_vdso_find(vdso, offset);
        if (jumper && jumper != function)
            return "";
        jumper = function;
    }
    return jumper ? jumper->name : "";
}

static bool add_ranges(struct elf_vdso *vdso, const struct elf_symbols *symbols,
                       const struct elf_ranges *ranges)
{
    for (size_t i = 0; i < ranges->list.count; i++) {
        const struct elf_range range = ranges->list.items[i];
        uint64_t offset;
        if (!elf_image_address_to_offset(symbols->image, range.address, &offset) ||
            find_overlap(vdso, offset, range.size))
            continue;
        if (!add_function(vdso, symbols->image, range, name_by_jump(vdso, symbols, range.address)))
            return false;
    }
    return true;
}

bool elf_vdso_init(struct elf_vdso *vdso, const void *bytes, size_t size)
{
    struct elf_ranges ranges = { 0 };
    struct elf_symbols symbols;
    struct elf_image image;

    *vdso = (struct elf_vdso){ 0 };
    if (!elf_image_init_memory(&image, bytes, size))
        return false;
    elf_symbols_init(&symbols, &image, SHT_DYNSYM, MAX_TABLE_BYTES);
    const bool done = elf_ranges_read(&ranges, &image, MAX_TABLE_BYTES) &&
                      add_exports(vdso, &symbols) && add_ranges(vdso, &symbols, &ranges);
    ARRAY_SORT(&vdso->functions, sorted_compare);
    elf_ranges_deinit(&ranges);
    elf_symbols_deinit(&symbols);
    elf_image_deinit(&image);
    return done;
}

void elf_vdso_deinit(struct elf_vdso *vdso)
{
    ARRAY_DEINIT(&vdso->functions);
    arena_deinit(&vdso->names);
}

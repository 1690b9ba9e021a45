#include "symbols/instrumented.h"

#include <string.h>

#include "symbols/elf/elf_symbols.h"
#include "symbols/elf_file.h"
#include "symbols/resolver_state.h"

#define HOOK "__cyg_profile_func_enter"

enum {
    /* The call of the hook comes straight after a function's prologue. */
    SEARCHED_BYTES = 4096,
    THUMB_ENTRY_BYTES = 4, /* before an ARM stub, for callers that cannot switch modes */
};

struct finder {
    struct resolver *resolver;
    uint32_t number;
    const struct symbol_table *table;
    void (*visit)(void *context, const struct resolver_function *);
    void *context;
};

static bool imports_hook(struct elf_file *file)
{
    struct elf_symbols symbols;
    bool imports = false;

    elf_symbols_init(&symbols, &file->image, SHT_DYNSYM, ELF_FILE_MAX_TABLE_BYTES);
    for (size_t i = 0; i < symbols.count && !imports; i++) {
        const struct elf_symbol symbol = elf_symbols_get(&symbols, i);
        imports = symbol.section == SHN_UNDEF && strcmp(symbol.name, HOOK) == 0;
    }
    elf_symbols_deinit(&symbols);
    return imports;
}

static uint64_t signed_bits(uint32_t value, unsigned bits)
{
    const uint64_t sign = UINT64_C(1) << (bits - 1);

    return ((value & (2 * sign - 1)) ^ sign) - sign;
}

/* These give the target of a call instruction at `address`, or 0. */

static uint64_t thumb_call(uint32_t word, uint64_t address)
{
    const uint32_t first = word & 0xffff;
    const uint32_t second = word >> 16;
    const uint32_t sign = first >> 10 & 1;
    const uint32_t high =
        sign << 2 | (~(second >> 13 ^ sign) & 1) << 1 | (~(second >> 11 ^ sign) & 1);
    const bool switches_to_arm = !(second & 0x1000);

    if ((first & 0xf800) != 0xf000 || (second & 0xc000) != 0xc000)
        return 0;
    return (switches_to_arm ? address & ~UINT64_C(3) : address) + 4 +
           signed_bits(high << 22 | (first & 0x3ff) << 12 | (second & 0x7ff) << 1, 25);
}

static uint64_t call_at(uint16_t machine, struct cursor code, uint64_t address)
{
    if (machine == EM_X86_64 || machine == EM_386)
        return cursor_u8(&code) == 0xe8 ? address + 5 + signed_bits(cursor_le32(&code), 32) : 0;

    const uint32_t word = cursor_le32(&code);
    if (machine == EM_AARCH64 && address % 4 == 0 && word >> 26 == 0x25)
        return address + 4 * signed_bits(word, 26);
    if (machine == EM_ARM && address % 4 == 0 && word >> 24 == 0xeb)
        return address + 8 + 4 * signed_bits(word, 24);
    return machine == EM_ARM && address % 2 == 0 ? thumb_call(word, address) : 0;
}

/* Bytes that are no instruction would have to spell this very target by chance. */
static bool calls_stub(const struct elf_image *image, const struct symbol *function,
                       const struct symbol *stub)
{
    const uint64_t slack = image->machine == EM_ARM ? THUMB_ENTRY_BYTES : 0;
    const size_t size = (size_t)MIN_OF(function->size, SEARCHED_BYTES);
    uint8_t code[SEARCHED_BYTES];

    if (!elf_image_read_address(image, function->address, code, size))
        return false;
    for (size_t at = 0; at < size; at++) {
        const uint64_t target =
            call_at(image->machine, cursor_over(code + at, size - at), function->address + at);
        if (target != 0 && target - (stub->address - slack) <= 2 * slack)
            return true;
    }
    return false;
}

static bool is_copy(const char *name)
{
    static const char *const marks[] = { ".constprop", ".isra", ".part", ".cold", "@plt" };

    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (strstr(name, marks[i]))
            return true;
    }
    return false;
}

static bool is_runtime(const char *name)
{
    static const char *const names[] = {
        "_start",
        "_init",
        "_fini",
        "frame_dummy",
        "call_weak_fn",
        "register_tm_clones",
        "deregister_tm_clones",
        "__do_global_dtors_aux",
        "__libc_csu_init",
        "__libc_csu_fini",
        "_dl_relocate_static_pie",
    };

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(name, names[i]) == 0)
            return true;
    }
    return false;
}

static void offer(const struct finder *finder, const struct symbol *symbol)
{
    const struct naming *naming = &resolver_binary_of(finder->resolver, finder->number)->naming;
    struct resolver_function function;
    uint64_t offset = 0;

    if (layout_to_offset(&naming->layout, symbol->address, &offset) &&
        resolver_find(finder->resolver, finder->number, offset, &function))
        finder->visit(finder->context, &function);
}

/* False when the hook is not called through a stub, as with -fno-plt. */
static bool visit_by_code(const struct finder *finder, const struct elf_image *image)
{
    const struct symbol *symbols = finder->table->symbols.items;
    const struct symbol *stub = NULL;
    bool found = false;

    for (size_t i = 0; i < finder->table->symbols.count && !stub; i++)
        stub = symbols[i].name && strcmp(symbols[i].name, HOOK "@plt") == 0 ? &symbols[i] : NULL;
    for (size_t i = 0; stub && i < finder->table->symbols.count; i++) {
        if (!symbols[i].name || is_copy(symbols[i].name) || !calls_stub(image, &symbols[i], stub))
            continue;
        offer(finder, &symbols[i]);
        found = true;
    }
    return found;
}

static void visit_by_name(const struct finder *finder)
{
    for (size_t i = 0; i < finder->table->symbols.count; i++) {
        const struct symbol *symbol = &finder->table->symbols.items[i];
        if (symbol->name && *symbol->name && !is_copy(symbol->name) && !is_runtime(symbol->name))
            offer(finder, symbol);
    }
}

enum instrumented_basis
instrumented_visit(struct resolver *resolver, uint32_t number, bool has_run,
                   void (*visit)(void *context, const struct resolver_function *), void *context)
{
    const struct binary *binary = resolver_searched_binary(resolver, number);
    struct elf_file file;

    if (!binary || !binary->naming.table)
        return INSTRUMENTED_NOT_KNOWN;
    const struct finder finder = { resolver, number, binary->naming.table, visit, context };
    if (binary->naming.code_path && !elf_file_init(&file, binary->naming.code_path)) {
        has_run = imports_hook(&file);
        const bool is_settled = !has_run || visit_by_code(&finder, &file.image);
        elf_file_deinit(&file);
        if (is_settled)
            return has_run ? INSTRUMENTED_BY_CODE : INSTRUMENTED_NONE;
    }
    if (!has_run || binary->naming.quality != RESOLVER_ALL_NAMES)
        return INSTRUMENTED_NOT_KNOWN;
    visit_by_name(&finder);
    return INSTRUMENTED_BY_NAME;
}

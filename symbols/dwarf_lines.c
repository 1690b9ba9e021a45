#include "symbols/dwarf_lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <limits.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/sorted.h"
#include "base/string_pool.h"
#include "base/text.h"

enum {
    MAX_NESTING = 256
};

/* Addresses of a unit or a function. */
struct stretch {
    uint64_t start, end;
    Dwarf_Die die;
};

struct stretches {
    ARRAY(struct stretch) list; /* sorted */
};

struct dwarf_file {
    Elf *elf;
    Dwarf *dwarf;
};

struct dwarf_lines {
    struct dwarf_file own, shared;
    struct stretches units; /* libdw would need .debug_aranges, which clang does not write */
    ARRAY(struct stretches) functions; /* of the units that were asked about */
    struct hash_map function_numbers;  /* by a unit's offset, plus one */
    struct string_pool paths;
};

/* dwarf_begin would map the file, and a build that writes it anew would then raise SIGBUS. */
static bool open_file(struct dwarf_file *file, const char *path)
{
    int fd = file_open_regular(path);

    elf_version(EV_CURRENT);
    file->elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);
    if (file->elf) {
        file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
        elf_cntl(file->elf, ELF_C_FDDONE);
    }
    file_close(&fd);
    return file->dwarf != NULL;
}

static void close_file(struct dwarf_file *file)
{
    dwarf_end(file->dwarf);
    elf_end(file->elf);
}

static void add_stretches(struct stretches *stretches, Dwarf_Die *die)
{
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;

    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        /* The linker leaves code that it discarded at address 0. */
        struct stretch *added = start > 0 && start < end ? ARRAY_PUSH(&stretches->list) : NULL;
        if (added)
            *added = (struct stretch){ start, end, *die };
    }
}

static Dwarf_Die *die_at(const struct stretches *stretches, uint64_t address)
{
    const size_t rank = SORTED_RANK(&stretches->list, address);
    struct stretch *stretch = rank > 0 ? &stretches->list.items[rank - 1] : NULL;

    return stretch && address < stretch->end ? &stretch->die : NULL;
}

struct dwarf_lines *dwarf_lines_open(const char *path, const char *shared_path)
{
    struct dwarf_lines *reader = calloc(1, sizeof *reader);
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;

    if (!reader || !open_file(&reader->own, path) ||
        (shared_path && !open_file(&reader->shared, shared_path))) {
        dwarf_lines_close(reader);
        return NULL;
    }
    if (shared_path)
        dwarf_setalt(reader->own.dwarf, reader->shared.dwarf);
    while (dwarf_get_units(reader->own.dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0)
        add_stretches(&reader->units, &die);
    ARRAY_SORT(&reader->units.list, sorted_compare);
    return reader;
}

void dwarf_lines_close(struct dwarf_lines *reader)
{
    if (!reader)
        return;
    close_file(&reader->own);
    close_file(&reader->shared);
    ARRAY_DEINIT(&reader->units.list);
    for (size_t i = 0; i < reader->functions.count; i++)
        ARRAY_DEINIT(&reader->functions.items[i].list);
    ARRAY_DEINIT(&reader->functions);
    hash_map_deinit(&reader->function_numbers);
    string_pool_deinit(&reader->paths);
    free(reader);
}

static const char *whole_path(struct dwarf_lines *reader, Dwarf_Die *unit, const char *file)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    char path[PATH_MAX];

    if (file[0] == '/' || !folder || text_starts_with(file, folder))
        return file;
    text_format(path, sizeof path, "%s/%s", folder, file);
    return string_pool_text(&reader->paths, string_pool_add(&reader->paths, path));
}

bool dwarf_lines_position(struct dwarf_lines *reader, uint64_t address,
                          struct resolver_line *position)
{
    Dwarf_Die *unit = die_at(&reader->units, address);
    Dwarf_Line *row = unit ? dwarf_getsrc_die(unit, address) : NULL;
    const char *file = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
    int line = 0;

    if (!file || dwarf_lineno(row, &line) != 0 || line <= 0)
        return false;
    *position = (struct resolver_line){ .function = "",
                                        .file = whole_path(reader, unit, file),
                                        .line = (uint32_t)line };
    return true;
}

/* A function may lie within a namespace, a class or another function. */
static void add_functions(struct stretches *functions, Dwarf_Die *parent, unsigned nesting)
{
    Dwarf_Die die;

    if (nesting == MAX_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        if (dwarf_tag(&die) == DW_TAG_subprogram)
            add_stretches(functions, &die);
        add_functions(functions, &die, nesting + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static Dwarf_Die *function_at(struct dwarf_lines *reader, Dwarf_Die *unit, uint64_t address)
{
    const uint32_t known = hash_map_get(&reader->function_numbers, dwarf_dieoffset(unit), 0);

    if (known != 0)
        return die_at(&reader->functions.items[known - 1], address);
    struct stretches *functions = ARRAY_PUSH(&reader->functions);
    if (!functions || !hash_map_put(&reader->function_numbers, dwarf_dieoffset(unit), 0,
                                    (uint32_t)reader->functions.count))
        return NULL;
    add_functions(functions, unit, 0);
    ARRAY_SORT(&functions->list, sorted_compare);
    return die_at(functions, address);
}

/* Moves `scope` to its child that holds the address. False when there is none. */
static bool enter(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die die;

    for (int status = dwarf_child(scope, &die); status == 0; status = dwarf_siblingof(&die, &die)) {
        if (dwarf_haspc(&die, address) == 1) {
            *scope = die;
            return true;
        }
    }
    return false;
}

static const char *name_of(Dwarf_Die *function)
{
    static const unsigned kinds[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name };
    Dwarf_Attribute attribute;

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const char *name = dwarf_formstring(dwarf_attr_integrate(function, kinds[i], &attribute));
        if (name)
            return name;
    }
    return "";
}

/* Where an inlined function was called. */
static struct resolver_line call_of(struct dwarf_lines *reader, Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Files *files = NULL;
    Dwarf_Word number = 0;
    Dwarf_Word line = 0;
    const char *file = NULL;

    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &number) == 0 &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0)
        file = dwarf_filesrc(files, number, NULL, NULL);
    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line);
    return (struct resolver_line){ .function = "",
                                   .file = file ? whole_path(reader, unit, file) : "",
                                   .line = (uint32_t)line };
}

size_t dwarf_lines_find(struct dwarf_lines *reader, uint64_t address,
                        struct resolver_line lines[RESOLVER_MAX_INLINE_DEPTH])
{
    Dwarf_Die *unit = die_at(&reader->units, address);
    Dwarf_Die chain[MAX_NESTING]; /* the function, and then each that is inlined in the last */
    size_t depth = 0;
    size_t count = 0;

    if (!dwarf_lines_position(reader, address, &lines[0]))
        return 0;
    const Dwarf_Die *function = function_at(reader, unit, address);
    if (!function)
        return 1;
    chain[depth++] = *function;
    for (Dwarf_Die scope = *function; depth < MAX_NESTING && enter(&scope, address);) {
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            chain[depth++] = scope;
    }
    for (; depth > 0 && count < RESOLVER_MAX_INLINE_DEPTH; count++) {
        if (count > 0)
            lines[count] = call_of(reader, unit, &chain[depth]);
        lines[count].function = name_of(&chain[--depth]);
    }
    return count;
}

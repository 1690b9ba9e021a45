#include "symbols/source_lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "symbols/binutils.h"

struct source_lines {
    bfd *file;
    asymbol **symbols; /* empty but for a kernel module, whose DWARF has yet to be relocated */
    int fd;
    Dwarf *dwarf; /* for a second opinion on files; may be NULL */
    char path[PATH_MAX];
};

/* libbfd would print its complaints about a broken file over the screen. */
static void ignore_error(const char *format, va_list arguments)
{
    (void)format;
    (void)arguments;
}

static void ignore_assertion(const char *format, const char *version, const char *file, int line)
{
    (void)format;
    (void)version;
    (void)file;
    (void)line;
}

static void start_libbfd(void)
{
    static bool started;

    if (started)
        return;
    started = true;
    bfd_init();
    bfd_set_error_handler(ignore_error);
    bfd_set_assert_handler(ignore_assertion);
}

/* The multi-architecture libbfd has several readers for some machines, and any of them will do. */
static bool recognise(bfd *file)
{
    char **readers = NULL;

    if (bfd_check_format_matches(file, bfd_object, &readers))
        return true;
    const bool chosen = bfd_get_error() == bfd_error_file_ambiguously_recognized && readers &&
                        bfd_find_target(readers[0], file) && bfd_check_format(file, bfd_object);
    free((void *)readers);
    return chosen;
}

/* While it tries its readers, libbfd 2.40 goes round the error handler to standard error. */
static bool recognise_quietly(bfd *file)
{
    int saved = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    int nowhere = saved < 0 ? -1 : open("/dev/null", O_WRONLY | O_CLOEXEC);

    if (nowhere >= 0)
        dup2(nowhere, STDERR_FILENO);
    const bool recognised = recognise(file);
    if (nowhere >= 0)
        dup2(saved, STDERR_FILENO);
    file_close(&nowhere);
    file_close(&saved);
    return recognised;
}

static bool is_module(const struct source_lines *source)
{
    return !(bfd_get_file_flags(source->file) & (EXEC_P | DYNAMIC));
}

static bool read_symbols(struct source_lines *source)
{
    /* Without a list, even an empty one, libbfd cannot read compressed sections. */
    if (!is_module(source)) {
        source->symbols = (asymbol **)calloc(1, sizeof(void *));
        return source->symbols != NULL;
    }
    const long size = bfd_get_symtab_upper_bound(source->file);

    source->symbols = size > 0 ? (asymbol **)malloc((size_t)size) : NULL;
    return source->symbols && bfd_canonicalize_symtab(source->file, source->symbols) >= 0;
}

struct source_lines *source_lines_open(const char *path)
{
    struct source_lines *source = calloc(1, sizeof *source);

    if (!source)
        return NULL;
    start_libbfd();
    source->fd = file_open_regular(path);
    source->file = bfd_openr(path, NULL);
    if (source->file) {
        source->file->flags |= BFD_DECOMPRESS;
        if (recognise_quietly(source->file) && read_symbols(source)) {
            source->dwarf = is_module(source) ? NULL : dwarf_begin(source->fd, DWARF_C_READ);
            return source;
        }
    }
    source_lines_close(source);
    return NULL;
}

void source_lines_close(struct source_lines *source)
{
    if (!source)
        return;
    if (source->file)
        bfd_close(source->file);
    dwarf_end(source->dwarf);
    file_close(&source->fd);
    free((void *)source->symbols);
    free(source);
}

static asection *section_at(const struct source_lines *source, uint64_t address)
{
    if (is_module(source))
        return bfd_get_section_by_name(source->file, ".text");
    for (asection *section = source->file->sections; section; section = section->next) {
        if ((section->flags & SEC_CODE) && address - section->vma < section->size)
            return section;
    }
    return NULL;
}

/* In DWARF 5, libbfd 2.40 starts each run of lines in the unit's own file, where the standard says
 * file 1. So a header's function can get the right line of the wrong file. */
static const char *checked_file(struct source_lines *source, uint64_t address, const char *file,
                                unsigned line)
{
    Dwarf_Attribute attribute;
    Dwarf_Die unit;
    int number = 0;

    Dwarf_Line *row = source->dwarf && dwarf_addrdie(source->dwarf, address, &unit)
                          ? dwarf_getsrc_die(&unit, address)
                          : NULL;
    const char *stated = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
    if (!stated || dwarf_lineno(row, &number) != 0 || (unsigned)number != line ||
        strcmp(text_file_name(stated), text_file_name(file)) == 0)
        return file;

    const char *folder = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
    if (stated[0] == '/' || !folder || text_starts_with(stated, folder))
        return stated;
    text_format(source->path, sizeof source->path, "%s/%s", folder, stated);
    return source->path;
}

size_t source_lines_find(struct source_lines *source, uint64_t address,
                         struct resolver_line lines[RESOLVER_MAX_INLINE_DEPTH])
{
    asection *section = section_at(source, address);
    const char *function = NULL;
    const char *file = NULL;
    unsigned line = 0;
    size_t count = 0;

    if (!section ||
        !bfd_find_nearest_line(source->file, section, source->symbols,
                               is_module(source) ? address : address - section->vma, &file,
                               &function, &line) ||
        !file || line == 0)
        return 0;
    file = checked_file(source, address, file, line);
    do {
        lines[count++] = (struct resolver_line){ .function = function ? function : "",
                                                 .file = file ? file : "",
                                                 .line = line };
    } while (count < RESOLVER_MAX_INLINE_DEPTH &&
             bfd_find_inliner_info(source->file, &file, &function, &line));
    return count;
}

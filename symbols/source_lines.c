#include "symbols/source_lines.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "symbols/binutils.h"
#include "symbols/dwarf_lines.h"

struct source_lines {
    bfd *file;         /* NULL where libdw does all the work */
    asymbol **symbols; /* empty but for a kernel module, whose DWARF has yet to be relocated */
    struct dwarf_lines *dwarf; /* else for a second opinion on files, and may be NULL */
};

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

static bool open_with_libbfd(struct source_lines *source, const char *path)
{
    source->file = binutils_start() ? bfd_openr(path, NULL) : NULL;
    if (!source->file)
        return false;
    source->file->flags |= BFD_DECOMPRESS;
    if (!recognise_quietly(source->file) || !read_symbols(source))
        return false;
    if (!is_module(source))
        source->dwarf = dwarf_lines_open(path, NULL);
    return true;
}

struct source_lines *source_lines_open(const char *path, const char *shared_path)
{
    struct source_lines *source = calloc(1, sizeof *source);

    if (!source)
        return NULL;
    /* libbfd would take a shared file of any build, and 2.40 loses the names that are in it. */
    if (shared_path)
        source->dwarf = dwarf_lines_open(path, shared_path);
    if (shared_path ? source->dwarf != NULL : open_with_libbfd(source, path))
        return source;
    source_lines_close(source);
    return NULL;
}

void source_lines_close(struct source_lines *source)
{
    if (!source)
        return;
    if (source->file)
        bfd_close(source->file);
    dwarf_lines_close(source->dwarf);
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
    struct resolver_line stated;

    if (!source->dwarf || !dwarf_lines_position(source->dwarf, address, &stated) ||
        stated.line != line || strcmp(text_file_name(stated.file), text_file_name(file)) == 0)
        return file;
    return stated.file;
}

static size_t find_with_libbfd(struct source_lines *source, uint64_t address,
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

size_t source_lines_find(struct source_lines *source, uint64_t address,
                         struct resolver_line lines[RESOLVER_MAX_INLINE_DEPTH])
{
    return source->file ? find_with_libbfd(source, address, lines)
                        : dwarf_lines_find(source->dwarf, address, lines);
}

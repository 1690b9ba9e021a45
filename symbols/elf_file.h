/* An ELF file on the PC, and what it can offer for naming. */
#ifndef SYMBOLS_ELF_FILE_H
#define SYMBOLS_ELF_FILE_H

#include <limits.h>

#include "base/identity.h"
#include "symbols/elf/elf_image.h"
#include "symbols/text/listing.h"

#define ELF_FILE_BROKEN "broken ELF file"
#define ELF_FILE_NOT_ELF "not an ELF file"

enum {
    ELF_FILE_MAX_TABLE_BYTES = 1 << 30
};

struct elf_file {
    struct elf_image image;
    struct identity build_id;
    bool has_code; /* false for a separate debug file */
    bool has_symtab;
    bool has_lines;
};

/* NULL when the file is open; else why not: "missing", "not a regular file", "not an ELF file"...
 * A file that did not open needs no deinit, though it accepts one. */
const char *elf_file_init(struct elf_file *file, const char *path);
void elf_file_deinit(struct elf_file *file);

/* Tells a kernel from a program by its sections. */
enum placement elf_file_placement(const struct elf_file *file);
/* Where the code lies in the binary that runs. A separate debug file no longer states the offsets,
 * so they are worked out as linkers assign them; no extents when that cannot be done. */
struct code_layout elf_file_layout(const struct elf_file *file);
/* The section that a module's load address points at, or NULL when that is not certain. */
const struct elf_section *elf_file_module_text(const struct elf_file *file);

/* The file name and CRC-32 in .gnu_debuglink. False when there is none. */
bool elf_file_debuglink(const struct elf_file *file, char *name, size_t size, uint32_t *crc);
/* The path and build ID in .gnu_debugaltlink: of the file to which dwz moved the DWARF that several
 * binaries share. False when there is none. */
bool elf_file_shared_link(const struct elf_file *file, char path[PATH_MAX], struct identity *id);
/* True when the whole file has that CRC-32. */
bool elf_file_has_crc(const struct elf_file *file, uint32_t crc);
/* True when a device of that architecture, as a recording names it, can run the file. */
bool elf_file_runs_on(const struct elf_file *file, const char *arch);

#endif

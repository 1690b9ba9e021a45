/* Source positions through libdw, for what libbfd gets wrong. Strings live until the close. */
#ifndef SYMBOLS_DWARF_LINES_H
#define SYMBOLS_DWARF_LINES_H

#include "symbols/resolver.h"

/* As source_lines_open, for a file that is linked. It keeps no descriptor and maps no file. */
struct dwarf_lines *dwarf_lines_open(const char *path, const char *shared_path);
void dwarf_lines_close(struct dwarf_lines *reader);

/* The file and line that the line table has for the address, with no function. */
bool dwarf_lines_position(struct dwarf_lines *reader, uint64_t address,
                          struct resolver_line *position);
/* As source_lines_find. */
size_t dwarf_lines_find(struct dwarf_lines *reader, uint64_t address,
                        struct resolver_line lines[RESOLVER_MAX_INLINE_DEPTH]);

#endif

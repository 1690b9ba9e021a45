/* Source positions from the DWARF of one file. */
#ifndef SYMBOLS_SOURCE_LINES_H
#define SYMBOLS_SOURCE_LINES_H

#include "symbols/resolver.h"

/* `shared_path` is the file to which dwz moved a part of the DWARF, or NULL where there is none.
 * NULL when the files cannot be read. */
struct source_lines *source_lines_open(const char *path, const char *shared_path);
void source_lines_close(struct source_lines *source);

/* As resolver_lines, for a link-time address. Function names are still mangled, and all strings
 * are borrowed until the next call. */
size_t source_lines_find(struct source_lines *source, uint64_t address,
                         struct resolver_line lines[RESOLVER_MAX_INLINE_DEPTH]);

#endif

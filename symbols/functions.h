/* The functions of one binary, gathered from all the files that describe it. A zeroed set is
 * empty. What is broken, or does not fit in memory, adds nothing. */
#ifndef SYMBOLS_FUNCTIONS_H
#define SYMBOLS_FUNCTIONS_H

#include "symbols/elf/elf_ranges.h"
#include "symbols/elf_file.h"

struct functions {
    struct symbol_table table; /* by link-time address */
    struct elf_ranges ranges;
    uint64_t kernel_text; /* the address of _stext, or 0 */
    struct arena names;
};

void functions_deinit(struct functions *functions);

/* These return the number of functions that they added. */
size_t functions_add_symtab(struct functions *functions, struct elf_file *file);
size_t functions_add_dynsym(struct functions *functions, struct elf_file *file);
/* The symbols that MiniDebugInfo keeps compressed in .gnu_debugdata. */
size_t functions_add_mini_debug_info(struct functions *functions, struct elf_file *file);
/* Those of a finished table, whose names must outlive the set. */
size_t functions_add_table(struct functions *functions, const struct symbol_table *table);

/* Reads the unwind ranges of a file with code, for functions_finish. */
void functions_read_ranges(struct functions *functions, struct elf_file *code);
/* Makes the table ready. It ends symbols that have no size where the unwind tables end them, and
 * adds the rest of those tables as unnamed functions. `code`, if not NULL, gives the PLT stubs. */
void functions_finish(struct functions *functions, struct elf_file *code);

#endif

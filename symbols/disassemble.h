/* The instructions of one function, through libopcodes. */
#ifndef SYMBOLS_DISASSEMBLE_H
#define SYMBOLS_DISASSEMBLE_H

#include "symbols/resolver.h"
#include "symbols/text/symbol_table.h"

struct disassembly {
    const char *code_path;
    const char *symbols_path;             /* tells ARM from Thumb code and data; may be NULL */
    const struct symbol_table *functions; /* names the targets of branches */
    const struct symbol *function;
    uint64_t offset; /* of the function, in the binary's offsets */
    const char *(*source_name)(void *context, const char *name);
    void *name_context;
    void (*visit)(void *context, const struct resolver_instruction *instruction);
    void *visit_context;
};

int disassemble(const struct disassembly *request, struct error *err);

#endif

/* Names the stubs through which a binary calls other binaries, as "memcpy@plt". */
#ifndef SYMBOLS_PLT_H
#define SYMBOLS_PLT_H

#include "base/arena.h"
#include "symbols/elf/elf_image.h"
#include "symbols/text/symbol_table.h"

/* Adds the stubs of an x86-64, arm64 or ARM file to `stubs`, with their names in `names`. Each is
 * decoded to the slot that it jumps through, so the linker's order and layout do not matter.
 * `known` names the targets that the file picks for itself at run time. False when memory runs out.
 */
bool plt_read_stubs(struct elf_image *image, const struct symbol_table *known,
                    struct symbol_table *stubs, struct arena *names);

#endif

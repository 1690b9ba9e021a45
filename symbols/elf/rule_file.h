/* Rule files carry the .debug_frame of an unstripped binary, with an index, to a device that has
 * only the stripped one. docs/calls.md gives their layout. */
#ifndef SYMBOLS_ELF_RULE_FILE_H
#define SYMBOLS_ELF_RULE_FILE_H

#include <stdbool.h>

#include "base/error.h"
#include "base/identity.h"
#include "symbols/elf/rule.h"
#include "symbols/elf/rule_frames.h"

/* Writes the rule file of the ELF file at `fd` into the existing folder `dir`. Returns 1 when it is
 * written, 0 when the file has no rules that stripping would remove, or -1 and fills err. */
int rule_file_write(int fd, const struct identity *identity, const char *dir, struct error *err);

/* Opens the binary's rule file in `dir`, and returns a descriptor that must stay open for as long
 * as `out` is used. Returns -1 with errno ENOENT when there is none, and with another errno for one
 * that is unreadable, damaged or not for this binary. */
int rule_file_open(const char *dir, const struct identity *identity, enum rule_machine machine,
                   struct rule_blocks *blocks, struct rule_frames *out);

#endif

/* All the binaries of a firmware, and the one ROM symbol file that names them. */
#ifndef SYMBOLS_FIRMWARE_H
#define SYMBOLS_FIRMWARE_H

#include <stddef.h>
#include <stdio.h>

#include "base/error.h"

struct firmware_totals {
    size_t binaries;
    size_t stripped; /* of those, the ones that have at most their exports */
    size_t functions;
    size_t rule_files;
};

/* NULL when memory runs out. */
struct firmware *firmware_open(void);
void firmware_close(struct firmware *firmware);

/* Adds a folder, an ELF file or a System.map. Fails when it holds no binary. */
int firmware_add(struct firmware *firmware, const char *path, struct error *err);
/* Lines for the user about files that were left out. NULL past the last. */
const char *firmware_warning(const struct firmware *firmware, size_t index);

/* Writes the ROM symbol file to `out`, whose errors the caller checks, and unwind rule files into
 * `unwind_dir` unless that is NULL. */
int firmware_write(struct firmware *firmware, FILE *out, const char *unwind_dir,
                   struct firmware_totals *totals, struct error *err);

#endif

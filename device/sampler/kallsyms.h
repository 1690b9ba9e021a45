/* The kernel's function names. /proc/kallsyms is slow to read and has megabytes of names, so it is
 * read once and kept packed. */
#ifndef DEVICE_SAMPLER_KALLSYMS_H
#define DEVICE_SAMPLER_KALLSYMS_H

#include <stdio.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/buffer.h"

enum {
    KALLSYMS_NAME_BYTES = 512
};

struct kallsyms_block {
    uint64_t start; /* of its first function */
    const uint8_t *bytes;
    size_t size;
};

/* A zeroed table is empty. */
struct kallsyms {
    ARRAY(struct kallsyms_block) blocks[2]; /* the kernel's own, and the modules' */
    struct arena storage;
};

struct kallsyms_function {
    uint64_t start;
    uint64_t size;
    char name[KALLSYMS_NAME_BYTES];
};

/* The address of _stext, from the first lines. 0 when addresses are hidden or it is not there. */
uint64_t kallsyms_text_start(FILE *listing);

/* Reads a listing. A function reaches to the next symbol, or else to the end of its page; BPF
 * programs, which come and go, are left out. Running out of memory leaves some names out. */
void kallsyms_init(struct kallsyms *table, FILE *listing);
void kallsyms_deinit(struct kallsyms *table);

bool kallsyms_find(const struct kallsyms *table, uint64_t address, bool in_module,
                   struct kallsyms_function *out);

#endif

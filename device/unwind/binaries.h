/* The binaries that are open for the search for rules: a few, within a budget of memory. */
#ifndef DEVICE_UNWIND_BINARIES_H
#define DEVICE_UNWIND_BINARIES_H

#include <stdint.h>

#include "device/unwind/image.h"
#include "device/unwind/unwind.h"

/* `rule_dir` is copied, and may be NULL. NULL when memory runs out. */
struct binaries *binaries_open(const struct unwind_host *host, const char *rule_dir);
void binaries_close(struct binaries *binaries);

/* Borrowed until the next call. NULL when the file cannot be had at present. */
const struct image *binaries_image_of(struct binaries *binaries, void *process,
                                      const struct unwind_mapping *mapping);
void binaries_forget(struct binaries *binaries, uint32_t binary);

#endif

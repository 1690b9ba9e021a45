/* The extents of functions as the unwind tables give them, which survive stripping. */
#ifndef SYMBOLS_ELF_ELF_RANGES_H
#define SYMBOLS_ELF_ELF_RANGES_H

#include "symbols/elf/elf_image.h"

struct elf_range {
    uint64_t address; /* at link time, without the Thumb bit */
    uint64_t size;
};

/* Sorted by address. A zeroed list is empty. */
struct elf_ranges {
    ARRAY(struct elf_range) list;
};

/* Adds the ranges of .eh_frame, found by its section or by its header, and of .ARM.exidx, where
 * one range can span several functions. It reads at most `limit` bytes of each table, and a broken
 * table gives what precedes the break. False only when memory runs out. */
bool elf_ranges_read(struct elf_ranges *ranges, struct elf_image *image, size_t limit);
void elf_ranges_deinit(struct elf_ranges *ranges);

/* The range that holds `address`, or NULL. */
const struct elf_range *elf_ranges_find(const struct elf_ranges *ranges, uint64_t address);

#endif

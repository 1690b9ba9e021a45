/* A linker map or nm listing has no identity, but a stripped binary still shows where its
 * functions start, and a listing of another build disagrees with that. */
#ifndef SYMBOLS_LISTING_CHECK_H
#define SYMBOLS_LISTING_CHECK_H

#include "symbols/elf/elf_ranges.h"
#include "symbols/text/symbol_table.h"

enum listing_fit {
    LISTING_CONTRADICTED,
    LISTING_POSSIBLE,
    LISTING_CONFIRMED, /* it fits so well that its name does not matter */
};

enum listing_fit listing_check(const struct symbol_table *listed, struct elf_image *code,
                               const struct elf_ranges *ranges);

#endif

/* What is known of call-frame tables, for all binaries, in a fixed amount of memory. Most functions
 * have the same few prologues, so libdw's answers are kept by the program that it was given. Most
 * addresses of a function share a row of its table, so each row points to its answer. A zeroed
 * cache is empty. */
#ifndef DEVICE_UNWIND_CFI_CACHE_H
#define DEVICE_UNWIND_CFI_CACHE_H

#include <stdint.h>

#include "base/buffer.h"
#include "symbols/elf/rule.h"

enum {
    CFI_CACHE_ANSWERS = 1024,
    CFI_CACHE_PROGRAM_BYTES = 59,
    CFI_CACHE_ROW_SETS = 4096,
    CFI_CACHE_ROW_WAYS = 4,
};

struct cfi_answer {
    uint32_t stamp; /* differs from those that the slot had before; 0 while it is free */
    uint8_t size;
    uint8_t program[CFI_CACHE_PROGRAM_BYTES];
    struct rule rule;
};

/* The link-time addresses from `start` up to `end`. */
struct cfi_row {
    uint32_t table; /* never reused for other contents; 0 for a table whose rows are not kept */
    uint64_t start;
    uint64_t end;
};

struct cfi_kept_row {
    uint32_t table;
    uint32_t start;
    uint32_t end;
    uint32_t stamp;
};

struct cfi_cache {
    struct cfi_kept_row rows[CFI_CACHE_ROW_SETS][CFI_CACHE_ROW_WAYS]; /* the newest first */
    struct cfi_answer answers[CFI_CACHE_ANSWERS];
};

/* These three give NULL for what is not kept. An answer lasts until the next is put. */
const struct cfi_answer *cfi_cache_answer_at(const struct cfi_cache *cache, uint32_t table,
                                             uint64_t address);
const struct cfi_answer *cfi_cache_answer_to(const struct cfi_cache *cache,
                                             const struct buffer *program);
const struct cfi_answer *cfi_cache_put_answer(struct cfi_cache *cache, const struct buffer *program,
                                              const struct rule *rule);

/* Keeps the part of the row that lies near `address`. */
void cfi_cache_put_row(struct cfi_cache *cache, struct cfi_row row, uint64_t address,
                       const struct cfi_answer *answer);

#endif

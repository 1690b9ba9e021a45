/* Small reads from files that others control. Nothing is mapped, so a file that shrinks gives a
 * failed read and no SIGBUS, and one cache of fixed size serves all files, however large. */
#ifndef SYMBOLS_ELF_RULE_SPAN_H
#define SYMBOLS_ELF_RULE_SPAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/cursor.h"

/* A run of bytes in a file or in memory. It owns nothing, and a zeroed span is empty. */
struct rule_span {
    struct rule_blocks *blocks; /* NULL for a span in memory */
    const uint8_t *memory;
    int fd;
    uint32_t serial; /* tells the file's blocks from those of others */
    uint64_t offset;
    uint64_t size;
    uint64_t address; /* where the linker put the first byte */
};

/* The cache. NULL when memory runs out. */
struct rule_blocks *rule_blocks_open(void);
void rule_blocks_close(struct rule_blocks *blocks);

/* The whole of a regular file; empty for anything else. */
struct rule_span rule_span_of_file(struct rule_blocks *blocks, int fd);
struct rule_span rule_span_of_memory(const void *bytes, size_t size);
/* As much of the given part as lies within the span. */
struct rule_span rule_span_part(const struct rule_span *span, uint64_t position, uint64_t size);

/* False unless all of the bytes could be read. */
bool rule_span_read(const struct rule_span *span, uint64_t position, void *out, size_t size);
/* A cursor over `size` bytes copied to `room`, or over fewer at the end of the span. */
struct cursor rule_span_peek(const struct rule_span *span, uint64_t position, void *room,
                             size_t size);
/* A little-endian number of at most 4 bytes at a link-time address. */
bool rule_span_number_at(const struct rule_span *span, uint64_t address, size_t width,
                         uint32_t *out);

/* The contents of a compressed ELF section, kept in the empty buffer `out`. An empty span when the
 * section is damaged or has more than `max_bytes`. */
struct rule_span rule_span_inflate(const struct rule_span *section, size_t word_size,
                                   size_t max_bytes, struct buffer *out);

#endif

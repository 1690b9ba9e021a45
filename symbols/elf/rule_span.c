#include "symbols/elf/rule_span.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/array.h"
#include "base/file.h"

enum {
    BLOCK_BYTES = 1024,
    BLOCK_SETS = 256,
    BLOCK_WAYS = 4,
};

struct block_tag {
    uint64_t number;
    uint64_t last_use;
    uint32_t serial; /* 0: unused */
    uint32_t size;
};

struct rule_blocks {
    uint64_t clock;
    uint32_t last_serial;
    struct block_tag tags[BLOCK_SETS * BLOCK_WAYS];
    uint8_t bytes[BLOCK_SETS * BLOCK_WAYS][BLOCK_BYTES];
};

struct rule_blocks *rule_blocks_open(void)
{
    return calloc(1, sizeof(struct rule_blocks));
}

void rule_blocks_close(struct rule_blocks *blocks)
{
    free(blocks);
}

struct rule_span rule_span_of_file(struct rule_blocks *blocks, int fd)
{
    struct stat status;

    if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
        return (struct rule_span){ 0 };
    return (struct rule_span){ .blocks = blocks,
                               .fd = fd,
                               .serial = ++blocks->last_serial,
                               .size = (uint64_t)status.st_size };
}

struct rule_span rule_span_of_memory(const void *bytes, size_t size)
{
    return (struct rule_span){ .memory = bytes, .size = size };
}

struct rule_span rule_span_part(const struct rule_span *span, uint64_t position, uint64_t size)
{
    struct rule_span part = *span;

    if (position > span->size)
        return (struct rule_span){ 0 };
    part.offset += position;
    part.address += position;
    part.size = MIN_OF(size, span->size - position);
    return part;
}

/* Gives the slot that holds the block, having read it over the least recently used if need be. */
static size_t fetch_block(const struct rule_span *span, uint64_t number)
{
    struct rule_blocks *blocks = span->blocks;
    const uint32_t mixed = ((uint32_t)number + span->serial * 7919) * UINT32_C(0x9e3779b1);
    const size_t first = (size_t)(mixed >> 20) % BLOCK_SETS * BLOCK_WAYS;
    size_t oldest = first;

    for (size_t slot = first; slot < first + BLOCK_WAYS; slot++) {
        struct block_tag *tag = &blocks->tags[slot];
        if (tag->serial == span->serial && tag->number == number) {
            tag->last_use = ++blocks->clock;
            return slot;
        }
        if (tag->last_use < blocks->tags[oldest].last_use)
            oldest = slot;
    }
    const ssize_t size =
        file_read_at(span->fd, blocks->bytes[oldest], BLOCK_BYTES, number * BLOCK_BYTES);
    blocks->tags[oldest] = (struct block_tag){ .number = number,
                                               .last_use = ++blocks->clock,
                                               .serial = span->serial,
                                               .size = size < 0 ? 0 : (uint32_t)size };
    return oldest;
}

bool rule_span_read(const struct rule_span *span, uint64_t position, void *out, size_t size)
{
    uint64_t offset = span->offset + position;
    uint8_t *to = out;

    if (position > span->size || size > span->size - position)
        return false;
    if (!span->blocks) {
        if (size > 0)
            memcpy(out, span->memory + offset, size);
        return true;
    }
    while (size > 0) {
        const size_t slot = fetch_block(span, offset / BLOCK_BYTES);
        const size_t skipped = (size_t)(offset % BLOCK_BYTES);
        const size_t count = MIN_OF(size, BLOCK_BYTES - skipped);
        if (skipped + count > span->blocks->tags[slot].size)
            return false;
        /* GCC makes a bounded memcpy a string instruction, which is slow for a few bytes. */
        memmove(to, span->blocks->bytes[slot] + skipped, count);
        to += count;
        offset += count;
        size -= count;
    }
    return true;
}

struct cursor rule_span_peek(const struct rule_span *span, uint64_t position, void *room,
                             size_t size)
{
    if (position < span->size && size > span->size - position)
        size = (size_t)(span->size - position);
    if (!rule_span_read(span, position, room, size))
        return (struct cursor){ .failed = true };
    return cursor_over(room, size);
}

bool rule_span_number_at(const struct rule_span *span, uint64_t address, size_t width,
                         uint32_t *out)
{
    uint8_t bytes[4] = { 0 };
    const bool read = rule_span_read(span, address - span->address, bytes, width);

    *out = bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
    return read;
}

struct rule_span rule_span_inflate(const struct rule_span *section, size_t word_size,
                                   size_t max_bytes, struct buffer *out)
{
    struct buffer packed = { 0 };
    uint8_t *room =
        section->size <= max_bytes ? buffer_reserve(&packed, (size_t)section->size) : NULL;

    if (!room)
        return (struct rule_span){ 0 };
    struct cursor fields = rule_span_peek(section, 0, room, (size_t)section->size);
    const uint32_t method = (uint32_t)cursor_le(&fields, word_size);
    const uint64_t size = cursor_le(&fields, word_size);
    cursor_take(&fields, word_size); /* ch_addralign */
    if (!fields.failed && method == ELFCOMPRESS_ZLIB && size <= max_bytes) {
        uLongf inflated = (uLongf)size;
        uint8_t *to = buffer_reserve(out, (size_t)size);
        if (to && uncompress(to, &inflated, fields.at, fields.left) == Z_OK)
            out->size = inflated;
    }
    buffer_deinit(&packed);
    return rule_span_of_memory(out->bytes, out->size);
}

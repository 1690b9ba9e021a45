/* A growing run of bytes. A zeroed buffer is empty. Running out of memory sticks: put all the
 * fields, then test `failed` once. */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct buffer {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
    bool failed;
};

void buffer_deinit(struct buffer *buffer);

/* Room for `extra` more bytes, which the caller fills and adds to `size`. NULL on failure. */
uint8_t *buffer_reserve(struct buffer *buffer, size_t extra);
/* Removes the first `count` bytes. */
void buffer_consume(struct buffer *buffer, size_t count);

void buffer_put(struct buffer *buffer, const void *bytes, size_t count);
void buffer_put_u8(struct buffer *buffer, uint8_t value);
void buffer_put_le16(struct buffer *buffer, uint16_t value);
void buffer_put_le32(struct buffer *buffer, uint32_t value);
/* Unsigned LEB128. */
void buffer_put_varint(struct buffer *buffer, uint64_t value);
/* A varint length, then the bytes. */
void buffer_put_counted(struct buffer *buffer, const void *bytes, size_t count);

/* Folds a signed number so that small magnitudes make short varints: 0, -1, 1, -2 give 0..3. */
static inline uint64_t zigzag_encode(int64_t value)
{
    return value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1;
}

static inline int64_t zigzag_decode(uint64_t value)
{
    return (int64_t)(value & 1 ? ~(value >> 1) : value >> 1);
}

#endif

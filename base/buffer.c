#include "base/buffer.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

enum {
    LONGEST_VARINT = 10
};

void buffer_deinit(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){ 0 };
}

/* Inline, since a call would cost more than putting a varint does. */
static inline uint8_t *reserve(struct buffer *buffer, size_t extra)
{
    if (buffer->failed || extra >= SIZE_MAX - buffer->size) {
        buffer->failed = true;
        return NULL;
    }
    /* One spare byte, so that reserving nothing still gives an address. */
    const size_t wanted = buffer->size + extra + 1;
    if (wanted > buffer->capacity && !array_reserve(&buffer->bytes, &buffer->capacity, wanted, 1)) {
        buffer->failed = true;
        return NULL;
    }
    return buffer->bytes + buffer->size;
}

uint8_t *buffer_reserve(struct buffer *buffer, size_t extra)
{
    return reserve(buffer, extra);
}

void buffer_consume(struct buffer *buffer, size_t count)
{
    if (count == 0)
        return;
    buffer->size -= count;
    memmove(buffer->bytes, buffer->bytes + count, buffer->size);
}

void buffer_put(struct buffer *buffer, const void *bytes, size_t count)
{
    uint8_t *room = buffer_reserve(buffer, count);

    if (!room || count == 0)
        return;
    memcpy(room, bytes, count);
    buffer->size += count;
}

void buffer_put_u8(struct buffer *buffer, uint8_t value)
{
    buffer_put(buffer, &value, 1);
}

void buffer_put_le16(struct buffer *buffer, uint16_t value)
{
    buffer_put_u8(buffer, (uint8_t)value);
    buffer_put_u8(buffer, (uint8_t)(value >> 8));
}

void buffer_put_le32(struct buffer *buffer, uint32_t value)
{
    buffer_put_le16(buffer, (uint16_t)value);
    buffer_put_le16(buffer, (uint16_t)(value >> 16));
}

void buffer_put_varint(struct buffer *buffer, uint64_t value)
{
    uint8_t *room = reserve(buffer, LONGEST_VARINT);
    size_t length = 0;

    if (!room)
        return;
    while (value >= 0x80) {
        room[length++] = (uint8_t)(value | 0x80);
        value >>= 7;
    }
    room[length++] = (uint8_t)value;
    buffer->size += length;
}

void buffer_put_counted(struct buffer *buffer, const void *bytes, size_t count)
{
    buffer_put_varint(buffer, count);
    buffer_put(buffer, bytes, count);
}

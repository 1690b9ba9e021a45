#include "base/cursor.h"

#include <endian.h>
#include <string.h>

uint64_t cursor_le(struct cursor *cursor, size_t width)
{
    const uint8_t *bytes = cursor_take(cursor, width);
    uint64_t value = 0;

    /* ELF tables are mostly such words. */
    if (bytes && width == sizeof value) {
        memcpy(&value, bytes, sizeof value);
        return le64toh(value);
    }
    for (size_t i = width; bytes && i > 0; i--)
        value = value << 8 | bytes[i - 1];
    return value;
}

uint64_t cursor_be(struct cursor *cursor, size_t width)
{
    const uint8_t *bytes = cursor_take(cursor, width);
    uint64_t value = 0;

    for (size_t i = 0; bytes && i < width; i++)
        value = value << 8 | bytes[i];
    return value;
}

uint16_t cursor_le16(struct cursor *cursor)
{
    return (uint16_t)cursor_le(cursor, 2);
}

uint32_t cursor_le32(struct cursor *cursor)
{
    return (uint32_t)cursor_le(cursor, 4);
}

uint64_t cursor_varint(struct cursor *cursor)
{
    uint64_t value = 0;

    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return cursor->failed ? 0 : value;
    }
    cursor->failed = true;
    return 0;
}

struct cursor cursor_slice(struct cursor *cursor, uint64_t count)
{
    const uint8_t *bytes = cursor_take(cursor, count);

    if (cursor->failed)
        return (struct cursor){ .failed = true };
    return cursor_over(bytes, (size_t)count);
}

struct cursor cursor_counted(struct cursor *cursor)
{
    const uint64_t count = cursor_varint(cursor);

    return cursor_slice(cursor, count);
}

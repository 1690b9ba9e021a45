/* The checked reader through which all input bytes pass. Failure sticks, and reads then give 0 or
 * NULL: decode a record's fields, and test `failed` once before using them. */
#ifndef BASE_CURSOR_H
#define BASE_CURSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cursor {
    const uint8_t *at;
    size_t left;
    bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
    return (struct cursor){ .at = bytes, .left = size };
}

/* The next `count` bytes, or NULL when fewer are left. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t count)
{
    if (cursor->failed || count > cursor->left) {
        cursor->failed = true;
        return NULL;
    }
    const uint8_t *taken = cursor->at;
    if (count > 0)
        cursor->at += count;
    cursor->left -= (size_t)count;
    return taken;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    const uint8_t *byte = cursor_take(cursor, 1);

    return byte ? *byte : 0;
}

/* An unsigned number of `width` bytes, at most 8. */
uint64_t cursor_le(struct cursor *cursor, size_t width);
uint64_t cursor_be(struct cursor *cursor, size_t width);
uint16_t cursor_le16(struct cursor *cursor);
uint32_t cursor_le32(struct cursor *cursor);
/* Unsigned LEB128 of at most 10 bytes. */
uint64_t cursor_varint(struct cursor *cursor);
/* A cursor over the next `count` bytes; both have failed when fewer are left. */
struct cursor cursor_slice(struct cursor *cursor, uint64_t count);
/* The same, for bytes that follow their varint length. */
struct cursor cursor_counted(struct cursor *cursor);

#endif

#include "format/column.h"

enum {
    MORE = 0x80,
    MOST_PLANES = 10
};

void frame_draft_break(struct frame_draft *draft)
{
    size_t *position = ARRAY_PUSH(&draft->breaks);

    /* A missing break costs only compression. */
    if (position)
        *position = draft->bytes.size;
}

/* Copies byte number `plane` of each varint that is long enough, and returns their count. */
static size_t copy_plane(uint8_t *out, const struct buffer *varints, unsigned plane)
{
    size_t count = 0;
    unsigned position = 0;

    for (size_t i = 0; i < varints->size; i++) {
        const uint8_t byte = varints->bytes[i];
        if (position == plane)
            out[count++] = byte;
        position = byte & MORE ? position + 1 : 0;
    }
    return count;
}

void column_put(struct frame_draft *draft, struct buffer *varints)
{
    size_t left = varints->size;

    draft->bytes.failed |= varints->failed;
    for (unsigned plane = 0; left > 0; plane++) {
        uint8_t *room = buffer_reserve(&draft->bytes, left);
        if (!room)
            break;
        const size_t count = copy_plane(room, varints, plane);
        draft->bytes.size += count;
        left -= count;
        frame_draft_break(draft);
    }
    varints->size = 0;
}

void column_take(struct cursor *in, uint64_t *values, size_t count)
{
    struct cursor planes[MOST_PLANES];
    size_t plane_count = 0;

    for (size_t size = count; size > 0 && !in->failed; plane_count++) {
        if (plane_count == MOST_PLANES) {
            in->failed = true;
            return;
        }
        const struct cursor plane = cursor_slice(in, size);
        planes[plane_count] = plane;
        size = 0;
        for (size_t i = 0; i < plane.left; i++)
            size += plane.at[i] >> 7;
    }

    if (in->failed)
        return;
    for (size_t i = 0; i < count; i++) {
        uint8_t byte = planes[0].at[i];
        values[i] = byte & 0x7f;
        for (size_t plane = 1; plane < plane_count && (byte & MORE); plane++) {
            byte = cursor_u8(&planes[plane]);
            values[i] |= (uint64_t)(byte & 0x7f) << (7 * plane);
        }
    }
}

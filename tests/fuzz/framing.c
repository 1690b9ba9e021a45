#include "tests/fuzz/framing.h"

#include "format/frame.h"
#include "tests/fuzz/fuzz.h"

enum {
    PART_OPENS_SEGMENT = 1,
    PART_DEFLATED = 2, /* it is the payload itself */
    PART_SEQUENCE_SHIFT = 6,
};

/* A deflate block that is stored, and not the last. */
static void put_stored_block(struct buffer *out, struct cursor bytes)
{
    buffer_put_u8(out, 0);
    buffer_put_le16(out, (uint16_t)bytes.left);
    buffer_put_le16(out, (uint16_t)~bytes.left);
    buffer_put(out, bytes.at, bytes.left);
}

void framing_put(struct buffer *out, struct cursor in)
{
    static const uint32_t sequence_steps[] = { 1, 0, 2, UINT32_MAX };
    struct buffer payload = { 0 };
    uint32_t sequence = 0;

    frame_put_preamble(out);
    while (in.left > 0 && !in.failed) {
        const uint8_t flags = cursor_u8(&in);
        const struct cursor part = fuzz_take_part(&in);
        payload.size = 0;
        if (flags & PART_DEFLATED)
            buffer_put(&payload, part.at, part.left);
        else
            put_stored_block(&payload, part);
        frame_put(out, &(struct frame){ sequence, flags & PART_OPENS_SEGMENT, payload.bytes,
                                        payload.size });
        sequence += sequence_steps[flags >> PART_SEQUENCE_SHIFT];
    }
    buffer_deinit(&payload);
}

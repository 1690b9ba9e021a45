/* The text form of a recording, as the phone sent it among other lines of its debug port. */
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "base/text_lines.h"
#include "format/symbian/container.h"

#define MARKER "<PIPROF>"
#define BORDER "================"
#define WIDE_BORDER ">\0=\0=\0=\0=\0=\0=\0=\0=\0=\0=\0=\0=\0=\0=\0=\0="

enum {
    FULL_LINE_CHARACTERS = 72, /* and a digit that counts the lines */
};

struct log_decoder {
    struct container *container;
    struct buffer frame;
    size_t frame_tail;     /* bytes of `frame` that came from its short last line */
    unsigned lines;        /* full ones in the frame */
    bool frame_damaged;    /* the rest of the frame is dropped */
    struct buffer pending; /* an unfinished block */
    size_t pending_tail;
    unsigned borders; /* in a row */
};

bool debug_log_recognises(const uint8_t *bytes, size_t size)
{
    return size > 0 && (memmem(bytes, size, MARKER BORDER, strlen(MARKER BORDER)) ||
                        memmem(bytes, size, WIDE_BORDER, sizeof WIDE_BORDER - 1));
}

static bool decode_base64(const char *text, size_t length, struct buffer *out)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const size_t start = out->size;
    uint32_t bits = 0;
    unsigned count = 0;

    if (length % 4 != 0)
        return false;
    for (int i = 0; i < 2 && length > 0 && text[length - 1] == '='; i++)
        length--;
    for (size_t i = 0; i < length; i++) {
        const char *digit = strchr(alphabet, text[i]);
        if (!digit) {
            out->size = start;
            return false;
        }
        bits = (bits & 0xff) << 6 | (uint32_t)(digit - alphabet);
        count += 6;
        if (count >= 8) {
            count -= 8;
            buffer_put_u8(out, (uint8_t)(bits >> count));
        }
    }
    return true;
}

/* Bytes are missing after the pending ones, which ends the stream that they belong to. */
static void note_hole(struct log_decoder *decoder)
{
    struct container *container = decoder->container;
    const struct buffer *pending = &decoder->pending;
    const size_t whole = container_add_blocks(container, pending->bytes, pending->size);

    if (pending->size >= whole + BLOCK_HEADER_BYTES && pending->bytes)
        container->broken[pending->bytes[whole + BLOCK_HEADER_BYTES - 1]] = true;
    else
        memset(container->broken, true, sizeof container->broken);
    container->holes++;
    container->damaged_bytes++; /* at least; how much is missing cannot be known */
    decoder->pending.size = 0;
}

/* The phone sends whole blocks in each frame, which shows where a frame's last lines are missing.
 * Frames that were cut anywhere are joined all the same. */
static void end_frame(struct log_decoder *decoder)
{
    struct buffer *frame = &decoder->frame;
    struct buffer *pending = &decoder->pending;
    const bool is_whole = !decoder->frame_damaged && frame->size > 0 &&
                          container_whole_bytes(frame->bytes, frame->size) == frame->size;

    if (is_whole && pending->size > 0) {
        pending->size -= MIN_OF(decoder->pending_tail, pending->size);
        note_hole(decoder);
    }
    if (frame->size > 0) {
        buffer_put(pending, frame->bytes, frame->size);
        decoder->pending_tail = decoder->frame_tail;
    }
    if (decoder->frame_damaged) {
        note_hole(decoder);
    } else {
        const size_t whole = container_whole_bytes(pending->bytes, pending->size);
        if (whole > 0)
            buffer_consume(pending,
                           container_add_blocks(decoder->container, pending->bytes, whole));
    }
    frame->size = 0;
    decoder->frame_tail = 0;
    decoder->lines = 0;
    decoder->frame_damaged = false;
}

static void take_line(struct log_decoder *decoder, const char *text)
{
    const size_t length = strlen(text);
    const size_t before = decoder->frame.size;
    bool fits = !decoder->frame_damaged;

    if (text_starts_with(text, BORDER)) {
        /* One border ends a frame and one starts the next; a third ends one that lost its lines. */
        decoder->frame_damaged |= ++decoder->borders == 3 && decoder->container->blocks > 0;
        end_frame(decoder);
        return;
    }
    decoder->borders = 0;
    if (length == FULL_LINE_CHARACTERS + 1) {
        fits = fits && text[length - 1] == (char)('0' + decoder->lines++ % 10) &&
               decode_base64(text, length - 1, &decoder->frame);
    } else {
        fits =
            fits && length < FULL_LINE_CHARACTERS && decode_base64(text, length, &decoder->frame);
        decoder->frame_tail = decoder->frame.size - before;
    }
    if (!fits) {
        decoder->frame_damaged = true;
        decoder->container->damaged_bytes += length / 4 * 3;
    }
}

bool debug_log_read(struct container *container, const uint8_t *bytes, size_t size)
{
    struct log_decoder decoder = { .container = container };
    struct buffer content = { 0 };
    struct text_lines lines;

    buffer_put(&content, bytes, size);
    const bool has_lines = !content.failed && text_lines_init(&lines, &content);
    for (char *line; has_lines && (line = text_lines_next(&lines));) {
        char *marker = strstr(line, MARKER);
        if (marker)
            take_line(&decoder, text_trim(marker + strlen(MARKER)));
    }
    end_frame(&decoder);
    container->cut_bytes =
        decoder.pending.size -
        container_add_blocks(container, decoder.pending.bytes, decoder.pending.size);

    const bool done = has_lines && !decoder.frame.failed && !decoder.pending.failed;
    buffer_deinit(&content);
    buffer_deinit(&decoder.frame);
    buffer_deinit(&decoder.pending);
    return done;
}

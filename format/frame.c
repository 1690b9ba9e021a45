#include "format/frame.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>

#include "base/array.h"
#include "base/cursor.h"
#include "format/limits.h"

enum {
    CRC_BYTES = 4,
    HEADER_BYTES = FRAME_OVERHEAD_BYTES - CRC_BYTES,
    HEADER_CHECK_BYTES = 2,
    FLAG_OPENS_SEGMENT = 1,
};

static const uint8_t magic[] = { 0x89, 'P', 'I', 'P', 'R', 'O', 'F', '\n' };
static const uint8_t sync_marker[] = { 0x89, 'P', 'I', 'f' };

enum finding {
    FOUND_NOTHING,
    FOUND_PART,
    FOUND_PREAMBLE,
    FOUND_FRAME,
    FOUND_NEWER
};

static uint32_t crc_of(const uint8_t *bytes, size_t size)
{
    return (uint32_t)crc32(0, bytes, (uInt)size);
}

static uint32_t crc_since(const struct buffer *out, size_t start)
{
    return out->failed ? 0 : crc_of(out->bytes + start, out->size - start);
}

void frame_put_preamble(struct buffer *out)
{
    const size_t start = out->size;

    buffer_put(out, magic, sizeof magic);
    buffer_put_le32(out, FORMAT_VERSION);
    buffer_put_le32(out, crc_since(out, start));
}

void frame_put(struct buffer *out, const struct frame *frame)
{
    const size_t start = out->size;

    buffer_put(out, sync_marker, sizeof sync_marker);
    buffer_put_u8(out, FORMAT_VERSION);
    buffer_put_u8(out, frame->opens_segment ? FLAG_OPENS_SEGMENT : 0);
    buffer_put_le32(out, frame->sequence);
    buffer_put_le32(out, (uint32_t)frame->payload_size);
    buffer_put_le16(out, (uint16_t)crc_since(out, start));
    buffer_put(out, frame->payload, frame->payload_size);
    buffer_put_le32(out, crc_since(out, start));
}

bool frame_has_magic(const void *bytes, size_t size)
{
    return size >= sizeof magic && memcmp(bytes, magic, sizeof magic) == 0;
}

void frame_scanner_deinit(struct frame_scanner *scanner)
{
    buffer_deinit(&scanner->pending);
}

bool frame_scanner_add(struct frame_scanner *scanner, const void *bytes, size_t size)
{
    buffer_consume(&scanner->pending, scanner->position);
    scanner->position = 0;
    buffer_put(&scanner->pending, bytes, size);
    scanner->seen_bytes += size;
    return !scanner->pending.failed;
}

static bool may_start_with(struct cursor in, const uint8_t *marker, size_t size)
{
    return memcmp(in.at, marker, MIN_OF(in.left, size)) == 0;
}

static enum finding examine_preamble(struct cursor in, uint32_t *version)
{
    const uint8_t *start = cursor_take(&in, sizeof magic);

    *version = cursor_le32(&in);
    const uint32_t crc = cursor_le32(&in);
    if (in.failed)
        return FOUND_PART;
    if (crc != crc_of(start, FRAME_PREAMBLE_BYTES - CRC_BYTES))
        return FOUND_NOTHING;
    return *version > FORMAT_VERSION ? FOUND_NEWER : FOUND_PREAMBLE;
}

/* False headers that overlap would have the same bytes summed again and again. */
static bool can_afford_check(const struct frame_scanner *scanner)
{
    const uint64_t passed = scanner->seen_bytes - (scanner->pending.size - scanner->position);

    return scanner->checked_bytes / 4 <= passed + FORMAT_MAX_PAYLOAD_BYTES;
}

static enum finding examine_frame(struct frame_scanner *scanner, struct cursor in,
                                  struct frame *frame, uint32_t *version)
{
    const uint8_t *start = cursor_take(&in, sizeof sync_marker);

    *version = cursor_u8(&in);
    frame->opens_segment = (cursor_u8(&in) & FLAG_OPENS_SEGMENT) != 0;
    frame->sequence = cursor_le32(&in);
    frame->payload_size = cursor_le32(&in);
    const uint16_t check = cursor_le16(&in);
    if (in.failed)
        return FOUND_PART;
    if (check != (uint16_t)crc_of(start, HEADER_BYTES - HEADER_CHECK_BYTES))
        return FOUND_NOTHING;
    scanner->met_oversized |= frame->payload_size > FORMAT_MAX_PAYLOAD_BYTES;
    if (frame->payload_size > FORMAT_MAX_PAYLOAD_BYTES || !can_afford_check(scanner))
        return FOUND_NOTHING;

    frame->payload = cursor_take(&in, frame->payload_size);
    const uint32_t crc = cursor_le32(&in);
    if (in.failed)
        return FOUND_PART;
    if (crc != crc_of(start, HEADER_BYTES + frame->payload_size)) {
        scanner->checked_bytes += frame->payload_size;
        return FOUND_NOTHING;
    }
    return *version > FORMAT_VERSION ? FOUND_NEWER : FOUND_FRAME;
}

/* Passes over the first byte, and on to the next that could start a frame or a preamble. */
static void skip(struct frame_scanner *scanner, struct cursor in, enum finding finding)
{
    const uint8_t *next = memchr(in.at + 1, sync_marker[0], in.left - 1);
    const size_t count = next ? (size_t)(next - in.at) : in.left;

    if (finding == FOUND_PART && scanner->cut_bytes == 0)
        scanner->cut_bytes = in.left;
    scanner->position += count;
    scanner->skipped_bytes += count;
}

int frame_scanner_next(struct frame_scanner *scanner, struct frame *frame, struct error *err)
{
    while (scanner->position < scanner->pending.size) {
        const struct cursor in = cursor_over(scanner->pending.bytes + scanner->position,
                                             scanner->pending.size - scanner->position);
        enum finding finding = FOUND_NOTHING;
        uint32_t version = 0;

        if (may_start_with(in, sync_marker, sizeof sync_marker))
            finding = examine_frame(scanner, in, frame, &version);
        else if (may_start_with(in, magic, sizeof magic))
            finding = examine_preamble(in, &version);

        if (finding == FOUND_NEWER)
            return error_set(err,
                             "format version %" PRIu32 " is newer than this release reads (%d); "
                             "upgrade piview",
                             version, FORMAT_VERSION);
        if (finding == FOUND_FRAME) {
            scanner->position += FRAME_OVERHEAD_BYTES + frame->payload_size;
            scanner->cut_bytes = 0;
            return 1;
        }
        if (finding == FOUND_PART && !scanner->ended)
            return 0;
        if (finding == FOUND_PREAMBLE) {
            scanner->position += FRAME_PREAMBLE_BYTES;
            scanner->cut_bytes = 0;
        } else {
            skip(scanner, in, finding);
        }
    }
    return 0;
}

#include "format/writer.h"

#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/arena.h"
#include "format/limits.h"
#include "format/segment_encoder.h"

enum {
    /* Far below the format's limits, to bound the device's memory. */
    FULL_FRAME_BYTES = 128 * 1024,
    FULL_SEGMENT_BYTES = 8 * 1024 * 1024,
    FULL_SEGMENT_ENTRIES = 190000,

    /* A shorter run of bytes does not repay a Huffman table of its own. */
    SMALLEST_BLOCK_BYTES = 160,
    DEFLATE_LEVEL = 6,
    DEFLATE_MEMORY_LEVEL = 7,
    /* The level's own three lengths, with fewer tries than its 128: tables of callers have long
     * chains of near matches, and following those costs half as much time again. */
    DEFLATE_GOOD_LENGTH = 8,
    DEFLATE_LAZY_LENGTH = 16,
    DEFLATE_NICE_LENGTH = 128,
    DEFLATE_MOST_TRIES = 4, /* zlib divides this by four, and takes 0 for no limit */
};

struct writer {
    struct frame_sink sink;
    struct record header;
    struct arena header_strings;
    struct segment_encoder encoder;
    struct frame_draft draft;
    struct buffer payload;
    z_stream deflater;
    uint64_t samples;
    uint64_t segment;
    size_t segment_bytes;
    uint32_t sequence;
    bool in_segment;
};

struct writer *writer_open(struct frame_sink sink)
{
    struct writer *writer = calloc(1, sizeof *writer);

    if (!writer)
        return NULL;
    writer->sink = sink;
    if (deflateInit2(&writer->deflater, DEFLATE_LEVEL, Z_DEFLATED, -MAX_WBITS, DEFLATE_MEMORY_LEVEL,
                     Z_FILTERED) != Z_OK) {
        free(writer);
        return NULL;
    }
    return writer;
}

void writer_close(struct writer *writer)
{
    if (!writer)
        return;
    deflateEnd(&writer->deflater);
    arena_deinit(&writer->header_strings);
    segment_encoder_deinit(&writer->encoder);
    buffer_deinit(&writer->draft.bytes);
    ARRAY_DEINIT(&writer->draft.breaks);
    buffer_deinit(&writer->payload);
    free(writer);
}

static void compress_piece(struct writer *writer, size_t from, size_t to, int flush)
{
    z_stream *deflater = &writer->deflater;

    deflater->next_in = writer->draft.bytes.bytes + from;
    deflater->avail_in = (uInt)(to - from);
    do {
        const size_t room = deflateBound(deflater, deflater->avail_in) + 64;
        deflater->next_out = buffer_reserve(&writer->payload, room);
        if (!deflater->next_out)
            return;
        deflater->avail_out = (uInt)room;
        deflate(deflater, flush);
        writer->payload.size += room - deflater->avail_out;
    } while (deflater->avail_out == 0);
}

/* Gives each long column a deflate block, and so a Huffman table, of its own. */
static void compress_draft(struct writer *writer)
{
    const struct frame_draft *draft = &writer->draft;
    size_t done = 0;

    /* Each reset undoes this. */
    deflateTune(&writer->deflater, DEFLATE_GOOD_LENGTH, DEFLATE_LAZY_LENGTH, DEFLATE_NICE_LENGTH,
                DEFLATE_MOST_TRIES);
    writer->payload.size = 0;
    for (size_t i = 0; i < draft->breaks.count; i++) {
        const size_t at = draft->breaks.items[i];
        if (at - done >= SMALLEST_BLOCK_BYTES && at < draft->bytes.size) {
            compress_piece(writer, done, at, Z_BLOCK);
            done = at;
        }
    }
    compress_piece(writer, done, draft->bytes.size, Z_SYNC_FLUSH);
}

static bool has_pending(const struct writer *writer)
{
    return segment_encoder_pending_bytes(&writer->encoder) > 0;
}

uint64_t writer_segment(const struct writer *writer)
{
    return writer->segment;
}

int writer_flush(struct writer *writer, struct error *err)
{
    if (!has_pending(writer))
        return 0;

    writer->draft.bytes.size = 0;
    writer->draft.breaks.count = 0;
    if (!segment_encoder_finish_frame(&writer->encoder, &writer->draft))
        return error_no_memory(err);
    compress_draft(writer);
    if (writer->payload.failed)
        return error_no_memory(err);

    const struct frame frame = {
        .sequence = writer->sequence++,
        .opens_segment = writer->segment_bytes == 0,
        .payload = writer->payload.bytes,
        .payload_size = writer->payload.size,
    };
    writer->segment_bytes += writer->draft.bytes.size;
    return writer->sink.put(writer->sink.context, &frame, err);
}

int writer_end_segment(struct writer *writer, struct error *err)
{
    if (!writer->in_segment)
        return 0;
    if (writer_flush(writer, err) < 0)
        return -1;
    segment_encoder_reset(&writer->encoder);
    deflateReset(&writer->deflater);
    writer->segment_bytes = 0;
    writer->segment++;
    writer->in_segment = false;
    return 0;
}

static int keep_header(struct writer *writer, const struct record *header, struct error *err)
{
    arena_deinit(&writer->header_strings);
    return schema_keep(&writer->header, header, &writer->header_strings) ? 0 : error_no_memory(err);
}

void writer_count_from(struct writer *writer, uint64_t samples)
{
    writer->samples = samples;
}

static void open_segment(struct writer *writer)
{
    writer->header.header.samples_before = writer->samples;
    segment_encoder_put(&writer->encoder, &writer->header);
    writer->in_segment = true;
}

int writer_put(struct writer *writer, const struct record *record, struct error *err)
{
    if (record->type == RECORD_HEADER) {
        if (writer_end_segment(writer, err) < 0 || keep_header(writer, record, err) < 0)
            return -1;
        open_segment(writer);
        return 0;
    }
    if (writer->header.type != RECORD_HEADER)
        return error_set(err, "a recording must begin with its header");

    if (!writer->in_segment)
        open_segment(writer);
    segment_encoder_put(&writer->encoder, record);
    if (record->type == RECORD_SAMPLE)
        writer->samples++;

    if (segment_encoder_entries(&writer->encoder) >= FULL_SEGMENT_ENTRIES ||
        writer->segment_bytes >= FULL_SEGMENT_BYTES)
        return writer_end_segment(writer, err);
    if (segment_encoder_pending_bytes(&writer->encoder) >= FULL_FRAME_BYTES)
        return writer_flush(writer, err);
    return 0;
}

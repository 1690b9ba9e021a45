#include "format/reader.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

#include "format/frame.h"
#include "format/limits.h"
#include "format/segment_decoder.h"

enum {
    INFLATE_STEP_BYTES = 64 * 1024
};

struct reader {
    struct record_sink sink;
    struct frame_scanner scanner;
    struct segment_decoder decoder;
    struct buffer inflated;
    z_stream inflater;
    struct reader_totals totals; /* without the scanner's part */
    size_t segment_bytes;
    uint32_t next_sequence;
    bool in_segment;
    bool in_gap;

    uint64_t recording_id;
    uint64_t samples_accounted; /* given to the sink, or reported as missing */
    uint64_t latest_sample_ns;
    bool has_header;
};

bool reader_recognises(const void *bytes, size_t size)
{
    return frame_has_magic(bytes, size);
}

/* Reports the samples that the recorder had written by now and that never arrived. */
static int report_missing(struct reader *reader, uint64_t samples_written, struct error *err)
{
    struct record loss = { .type = RECORD_LOSS };

    if (samples_written <= reader->samples_accounted)
        return 0;
    loss.loss = (struct record_loss){
        .time_ns = reader->latest_sample_ns,
        .cpu = CPU_UNKNOWN,
        .kind = LOSS_MISSING,
        .count = samples_written - reader->samples_accounted,
    };
    reader->samples_accounted = samples_written;
    return reader->sink.put(reader->sink.context, &loss, err);
}

static int pass_header(struct reader *reader, const struct record *record, struct error *err)
{
    const bool is_other = reader->has_header && record->header.recording_id != reader->recording_id;

    if (is_other || reader->totals.has_end)
        return error_set(err, "a second recording follows the first in the same file; separate "
                              "them with 'piview receive FILE'");
    /* Nothing comes before frame 0: a flight recorder let go of the earlier samples on purpose. */
    if (!reader->has_header && reader->next_sequence == 1)
        reader->samples_accounted = record->header.samples_before;
    reader->has_header = true;
    reader->recording_id = record->header.recording_id;
    if (reader->sink.put(reader->sink.context, record, err) < 0)
        return -1;
    return report_missing(reader, record->header.samples_before, err);
}

/* Stands between the decoder and the caller's sink, to keep the accounts. */
static int pass_record(void *context, const struct record *record, struct error *err)
{
    struct reader *reader = context;

    if (record->type == RECORD_SAMPLE) {
        reader->samples_accounted++;
        reader->latest_sample_ns = record->sample.time_ns;
    } else if (record->type == RECORD_HEADER) {
        return pass_header(reader, record, err);
    } else if (record->type == RECORD_START) {
        reader->totals.has_start = true;
    } else if (record->type == RECORD_END) {
        reader->totals.has_end = true;
    }
    return reader->sink.put(reader->sink.context, record, err);
}

struct reader *reader_open(struct record_sink sink)
{
    struct reader *reader = calloc(1, sizeof *reader);

    if (!reader)
        return NULL;
    reader->sink = sink;
    reader->decoder.sink = (struct record_sink){ pass_record, reader };
    if (inflateInit2(&reader->inflater, -MAX_WBITS) != Z_OK) {
        free(reader);
        return NULL;
    }
    return reader;
}

void reader_close(struct reader *reader)
{
    if (!reader)
        return;
    inflateEnd(&reader->inflater);
    frame_scanner_deinit(&reader->scanner);
    segment_decoder_deinit(&reader->decoder);
    buffer_deinit(&reader->inflated);
    free(reader);
}

static bool inflate_payload(struct reader *reader, const struct frame *frame)
{
    z_stream *inflater = &reader->inflater;

    reader->inflated.size = 0;
    inflater->next_in = frame->payload;
    inflater->avail_in = (uInt)frame->payload_size;
    do {
        inflater->next_out = buffer_reserve(&reader->inflated, INFLATE_STEP_BYTES);
        if (!inflater->next_out)
            return false;
        inflater->avail_out = INFLATE_STEP_BYTES;
        const int result = inflate(inflater, Z_SYNC_FLUSH);
        reader->inflated.size += INFLATE_STEP_BYTES - inflater->avail_out;
        if (result != Z_OK && result != Z_BUF_ERROR && result != Z_STREAM_END)
            return false;
        if (reader->inflated.size > FORMAT_MAX_INFLATED_BYTES) {
            reader->decoder.passed_limit = LIMIT_INFLATED;
            return false;
        }
    } while (inflater->avail_out == 0);

    reader->segment_bytes += reader->inflated.size;
    if (reader->segment_bytes > FORMAT_MAX_SEGMENT_BYTES)
        reader->decoder.passed_limit = LIMIT_SEGMENT;
    return inflater->avail_in == 0 && reader->segment_bytes <= FORMAT_MAX_SEGMENT_BYTES;
}

static void enter_gap(struct reader *reader)
{
    if (!reader->in_gap)
        reader->totals.gaps++;
    reader->in_gap = true;
    reader->in_segment = false;
}

static int take_frame(struct reader *reader, const struct frame *frame, struct error *err)
{
    enum decode_result result = DECODE_MALFORMED;
    const bool repeats = frame->sequence < reader->next_sequence;

    if (frame->sequence != reader->next_sequence)
        enter_gap(reader);
    /* A frame that comes again must not count twice; but a second recording is found out. */
    if (frame->opens_segment && (!repeats || reader->totals.has_end)) {
        segment_decoder_reset(&reader->decoder);
        inflateReset(&reader->inflater);
        reader->segment_bytes = 0;
        reader->in_segment = true;
    }
    if (!repeats)
        reader->next_sequence = frame->sequence + 1;

    if (reader->in_segment && inflate_payload(reader, frame))
        result = segment_decoder_frame(
            &reader->decoder, cursor_over(reader->inflated.bytes, reader->inflated.size), err);
    if (reader->inflated.failed)
        return error_no_memory(err);

    if (result == DECODED) {
        reader->totals.frames++;
        reader->in_gap = false;
    } else {
        reader->totals.damaged_bytes += FRAME_OVERHEAD_BYTES + frame->payload_size;
        enter_gap(reader);
    }
    return result == DECODE_FAILED ? -1 : 0;
}

static int take_frames(struct reader *reader, struct error *err)
{
    for (;;) {
        struct frame frame;
        const int found = frame_scanner_next(&reader->scanner, &frame, err);
        if (found <= 0)
            return found;
        if (take_frame(reader, &frame, err) < 0)
            return -1;
    }
}

int reader_feed(struct reader *reader, const void *bytes, size_t size, struct error *err)
{
    if (!frame_scanner_add(&reader->scanner, bytes, size))
        return error_no_memory(err);
    return take_frames(reader, err);
}

int reader_finish(struct reader *reader, struct error *err)
{
    reader->scanner.ended = true;
    if (take_frames(reader, err) < 0)
        return -1;
    if (reader->scanner.seen_bytes == 0)
        return error_set(err, "the file is empty; record again with piprof");

    const enum format_limit limit = reader_totals(reader).passed_limit;
    if (!reader->has_header && limit != LIMIT_NONE)
        return error_set(
            err, "no readable frame: it is past the format's limit of %s; record again with piprof",
            format_limit_text(limit));
    if (!reader->has_header)
        return error_set(err, "no readable frame: this is not a recording, or it is cut or damaged "
                              "throughout; copy it again, or record again with piprof");
    return 0;
}

struct reader_totals reader_totals(const struct reader *reader)
{
    struct reader_totals totals = reader->totals;

    totals.damaged_bytes += reader->scanner.skipped_bytes;
    totals.cut_bytes = reader->scanner.cut_bytes;
    totals.passed_limit =
        reader->scanner.met_oversized ? LIMIT_PAYLOAD : reader->decoder.passed_limit;
    return totals;
}

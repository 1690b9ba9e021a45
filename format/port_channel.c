#include "format/port_channel.h"

#include "format/lone_segment.h"
#include "format/reader.h"
#include "format/schema.h"

static void release_recording(struct port_channel *channel)
{
    if (channel->recording && channel->sink->end)
        channel->sink->end(channel->sink->context, channel->recording, &channel->totals);
    reader_close(channel->checker);
    channel->recording = NULL;
    channel->checker = NULL;
    channel->totals = (struct port_totals){ 0 };
    channel->added_frames = 0;
    channel->latest_ns = 0;
}

void port_channel_deinit(struct port_channel *channel)
{
    release_recording(channel);
    frame_scanner_deinit(&channel->scanner);
    buffer_deinit(&channel->out);
    arena_deinit(&channel->header_strings);
}

static int count_record(void *context, const struct record *record, struct error *err)
{
    struct port_channel *channel = context;
    struct port_totals *totals = &channel->totals;

    (void)err;
    if (record->type == RECORD_SAMPLE) {
        totals->samples++;
        channel->latest_ns = record->sample.time_ns;
    } else if (record->type == RECORD_LOSS && record->loss.kind == LOSS_MISSING) {
        totals->lost_samples += record->loss.count;
    } else if (record->type == RECORD_LOSS && record->loss.kind == LOSS_DAMAGED) {
        totals->damaged_bytes += record->loss.count;
    }
    totals->has_start |= record->type == RECORD_START;
    totals->has_end |= record->type == RECORD_END;
    return 0;
}

/* Saves the frames in `out` if they can be read, and else counts them as damage. */
static int save(struct port_channel *channel, struct error *err)
{
    const struct buffer *out = &channel->out;
    const uint64_t frames_before = reader_totals(channel->checker).frames;

    if (out->failed)
        return error_no_memory(err);
    if (reader_feed(channel->checker, out->bytes, out->size, err) < 0)
        return -1;
    if (reader_totals(channel->checker).frames == frames_before) {
        channel->unsaved_damage += out->size;
        return 0;
    }
    channel->totals.file_bytes += out->size;
    return channel->sink->write(channel->sink->context, channel->recording, out->bytes, out->size,
                                err);
}

/* The count needs a segment of its own, which takes the number of the sender's frame `sequence`. */
static int save_damage(struct port_channel *channel, uint32_t sequence, struct error *err)
{
    const struct record loss = {
        .type = RECORD_LOSS,
        .loss = { .time_ns = channel->latest_ns,
                  .cpu = CPU_UNKNOWN,
                  .kind = LOSS_DAMAGED,
                  .count = channel->unsaved_damage },
    };
    uint32_t number = sequence + channel->added_frames;

    if (channel->unsaved_damage == 0)
        return 0;
    channel->unsaved_damage = 0;
    channel->out.size = 0;
    if (lone_segment_put(&channel->out, &number, &channel->header.header, &loss, 1, err) < 0)
        return -1;
    channel->added_frames = number - sequence;
    return save(channel, err);
}

static int begin_recording(struct port_channel *channel, struct error *err)
{
    const struct port_sink *sink = channel->sink;

    /* The sink may have refused the recording before this one. */
    reader_close(channel->checker);
    channel->checker = reader_open((struct record_sink){ count_record, channel });
    channel->out.size = 0;
    frame_put_preamble(&channel->out);
    if (!channel->checker || channel->out.failed)
        return error_no_memory(err);
    channel->recording = sink->begin(sink->context, err);
    if (!channel->recording)
        return -1;
    channel->totals.file_bytes = channel->out.size;
    return sink->write(sink->context, channel->recording, channel->out.bytes, channel->out.size,
                       err);
}

static int end_recording(struct port_channel *channel, struct error *err)
{
    const bool is_cut = channel->recording && !channel->totals.has_end;
    const int result = is_cut ? save_damage(channel, channel->next_sequence, err) : 0;

    channel->unsaved_damage = 0;
    release_recording(channel);
    return result;
}

struct peek {
    struct record header;
    struct arena strings;
    bool found;
};

static int keep_first_record(void *context, const struct record *record, struct error *err)
{
    struct peek *peek = context;

    peek->found =
        record->type == RECORD_HEADER && schema_keep(&peek->header, record, &peek->strings);
    return error_set(err, "only the header is wanted");
}

static void peek_at_header(struct port_channel *channel, const struct frame *frame,
                           struct peek *peek)
{
    struct reader *reader = reader_open((struct record_sink){ keep_first_record, peek });
    struct error unused;

    channel->out.size = 0;
    frame_put(&channel->out, frame);
    if (reader && !channel->out.failed)
        reader_feed(reader, channel->out.bytes, channel->out.size, &unused);
    reader_close(reader);
}

/* Sees to it that the right recording is under way, unless the frame has no header to be read. */
static int open_segment(struct port_channel *channel, const struct frame *frame, struct error *err)
{
    struct peek peek = { 0 };
    int result = 0;

    peek_at_header(channel, frame, &peek);
    if (!peek.found) {
        arena_deinit(&peek.strings);
        return 0;
    }
    if (frame->sequence == 0 || (channel->recording && peek.header.header.recording_id !=
                                                           channel->header.header.recording_id))
        result = end_recording(channel, err);
    arena_deinit(&channel->header_strings);
    channel->header_strings = peek.strings;
    channel->header = peek.header;

    if (result < 0 || (!channel->recording && begin_recording(channel, err) < 0))
        return -1;
    return save_damage(channel, frame->sequence, err);
}

static int take_frame(struct port_channel *channel, struct frame frame, struct error *err)
{
    if (frame.opens_segment && open_segment(channel, &frame, err) < 0)
        return -1;
    if (!channel->recording) {
        channel->unsaved_damage += FRAME_OVERHEAD_BYTES + frame.payload_size;
        return 0;
    }
    channel->next_sequence = frame.sequence + 1;
    frame.sequence += channel->added_frames;
    channel->out.size = 0;
    frame_put(&channel->out, &frame);
    if (save(channel, err) < 0)
        return -1;
    return channel->totals.has_end ? end_recording(channel, err) : 0;
}

static int take_frames(struct port_channel *channel, struct error *err)
{
    for (;;) {
        struct frame frame;
        const int found = frame_scanner_next(&channel->scanner, &frame, err);

        channel->unsaved_damage += channel->scanner.skipped_bytes - channel->skipped_bytes;
        channel->skipped_bytes = channel->scanner.skipped_bytes;
        if (found <= 0)
            return found;
        if (take_frame(channel, frame, err) < 0)
            return -1;
    }
}

int port_channel_feed(struct port_channel *channel, const void *bytes, size_t size,
                      struct error *err)
{
    if (!frame_scanner_add(&channel->scanner, bytes, size))
        return error_no_memory(err);
    return take_frames(channel, err);
}

int port_channel_miss(struct port_channel *channel, uint64_t count, struct error *err)
{
    /* The frame under way can never be whole, so those after it need not wait. */
    channel->scanner.ended = true;
    const int result = take_frames(channel, err);
    channel->scanner.ended = false;
    channel->unsaved_damage += count;
    return result;
}

int port_channel_finish(struct port_channel *channel, struct error *err)
{
    return port_channel_miss(channel, 0, err) < 0 ? -1 : end_recording(channel, err);
}

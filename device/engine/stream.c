#include "device/engine/stream.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "device/engine/file_destination.h"
#include "format/writer.h"

/* For a last segment of a header and the end record. */
enum {
    END_RESERVE_BYTES = 512
};

struct stream {
    uint64_t max_size_bytes;
    struct recording_file file;
    char absolute_path[PATH_MAX];
    struct writer *writer;
    struct output *output; /* NULL until the commit */
    struct buffer opening; /* the frames from before the commit */
    uint64_t frame_samples;
    uint64_t largest_frame_bytes;
    bool over_size;
    bool is_ending;
};

static uint64_t size_so_far(struct stream *stream)
{
    return stream->opening.size +
           (stream->output ? output_totals(stream->output).accepted_bytes : 0);
}

static int take_frame(void *context, const struct frame *frame, struct error *err)
{
    struct stream *stream = context;
    const uint64_t size = frame->payload_size + FRAME_OVERHEAD_BYTES;
    const uint64_t samples = stream->frame_samples;

    stream->frame_samples = 0;
    if (!stream->output) {
        frame_put(&stream->opening, frame);
        return stream->opening.failed ? error_no_memory(err) : 0;
    }
    stream->largest_frame_bytes = MAX_OF(stream->largest_frame_bytes, size);
    stream->over_size |= stream->max_size_bytes != 0 &&
                         size_so_far(stream) + size + END_RESERVE_BYTES > stream->max_size_bytes;
    if (stream->over_size && !stream->is_ending)
        output_drop(stream->output, samples);
    else
        output_put(stream->output, frame, samples, stream->is_ending);
    return 0;
}

static void find_absolute_path(struct stream *stream, const char *dir)
{
    char folder[PATH_MAX];

    if (!realpath(*dir ? dir : ".", folder) ||
        !text_format(stream->absolute_path, sizeof stream->absolute_path, "%s%s%s", folder,
                     folder[1] ? "/" : "", stream->file.name))
        text_copy(stream->absolute_path, sizeof stream->absolute_path, stream->file.path);
}

struct stream *stream_open(const struct settings *settings, struct error *err)
{
    struct stream *stream = calloc(1, sizeof *stream);

    if (!stream) {
        error_no_memory(err);
        return NULL;
    }
    if (recording_file_create(&stream->file, settings->dir, settings->prefix, err) < 0) {
        free(stream);
        return NULL;
    }
    stream->max_size_bytes = settings->max_size_bytes;
    find_absolute_path(stream, settings->dir);
    frame_put_preamble(&stream->opening);
    stream->writer = writer_open((struct frame_sink){ take_frame, stream });
    if (!stream->writer) {
        stream_close(stream);
        error_no_memory(err);
        return NULL;
    }
    return stream;
}

void stream_close(struct stream *stream)
{
    if (!stream)
        return;
    writer_close(stream->writer);
    output_close(stream->output);
    if (stream->output)
        recording_file_close(&stream->file);
    else
        recording_file_discard(&stream->file);
    buffer_deinit(&stream->opening);
    free(stream);
}

int stream_write_opening(struct stream *stream, struct error *err)
{
    const struct destination destination = file_destination(&stream->file);

    if (writer_flush(stream->writer, err) < 0)
        return -1;
    if (stream->max_size_bytes != 0 &&
        stream->opening.size + END_RESERVE_BYTES > stream->max_size_bytes)
        return error_set(err, "the recording's start alone is larger than --max-size; raise that");
    return destination.write(destination.context, stream->opening.bytes, stream->opening.size, err);
}

int stream_commit(struct stream *stream, struct error *err)
{
    struct output *output = output_open(file_destination(&stream->file), err);

    if (!output || recording_file_commit(&stream->file, err) < 0) {
        output_close(output);
        return -1;
    }
    stream->output = output;
    return 0;
}

int stream_put(struct stream *stream, const struct record *record, bool *began_segment,
               struct error *err)
{
    const uint64_t segment = writer_segment(stream->writer);

    stream->frame_samples += record->type == RECORD_SAMPLE;
    const int result = writer_put(stream->writer, record, err);
    *began_segment = writer_segment(stream->writer) != segment;
    return result;
}

int stream_end_frame(struct stream *stream, bool ends_segment, struct error *err)
{
    return ends_segment ? writer_end_segment(stream->writer, err)
                        : writer_flush(stream->writer, err);
}

int stream_finish(struct stream *stream, const struct record_end *end, struct error *err)
{
    int result = writer_flush(stream->writer, err);

    /* After dropped frames, only a segment of its own can be read. */
    stream->is_ending = true;
    if (result == 0 && (stream->over_size || output_totals(stream->output).dropped_samples > 0))
        result = writer_end_segment(stream->writer, err);
    if (result == 0)
        result =
            writer_put(stream->writer, &(struct record){ .type = RECORD_END, .end = *end }, err);
    if (result == 0)
        result = writer_flush(stream->writer, err);
    output_finish(stream->output);
    return output_has_failed(stream->output, err) ? -1 : result;
}

int stream_descriptor(const struct stream *stream)
{
    return output_descriptor(stream->output);
}

bool stream_has_failed(struct stream *stream, struct error *err)
{
    return output_has_failed(stream->output, err);
}

bool stream_is_full(struct stream *stream)
{
    return stream->over_size ||
           (stream->max_size_bytes != 0 &&
            size_so_far(stream) + stream->largest_frame_bytes + END_RESERVE_BYTES >
                stream->max_size_bytes);
}

void stream_describe(struct stream *stream, struct status *status)
{
    if (!stream->output)
        return;

    const struct output_totals totals = output_totals(stream->output);
    text_copy(status->file, sizeof status->file, stream->absolute_path);
    status->bytes = stream->opening.size + totals.written_bytes;
    status->samples -= totals.dropped_samples;
    status->lost_samples += totals.dropped_samples;
}

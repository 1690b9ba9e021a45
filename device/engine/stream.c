#include "device/engine/stream.h"

#include <stdlib.h>

#include "base/clock.h"

struct stream {
    const struct route_ops *ops;
    void *route;
    struct writer *writer;
    struct frame_facts facts; /* of the frame under way */
};

static int take_frame(void *context, const struct frame *frame, struct error *err)
{
    struct stream *stream = context;
    const int result = stream->ops->take_frame(stream->route, frame, &stream->facts, err);

    stream->facts.samples = 0;
    return result;
}

struct stream *stream_open(const struct settings *settings, struct port *port, struct error *err)
{
    struct stream *stream = calloc(1, sizeof *stream);

    if (stream)
        stream->writer = writer_open((struct frame_sink){ take_frame, stream });
    if (!stream || !stream->writer) {
        stream_close(stream);
        error_no_memory(err);
        return NULL;
    }
    stream->ops = settings->keep_ns > 0 ? &flight_route : &direct_route;
    stream->route = stream->ops->open(settings, port, err);
    if (!stream->route) {
        stream_close(stream);
        return NULL;
    }
    return stream;
}

void stream_close(struct stream *stream)
{
    if (!stream)
        return;
    writer_close(stream->writer);
    if (stream->route)
        stream->ops->close(stream->route);
    free(stream);
}

int stream_write_opening(struct stream *stream, struct error *err)
{
    if (writer_flush(stream->writer, err) < 0)
        return -1;
    return stream->ops->write_opening ? stream->ops->write_opening(stream->route, err) : 0;
}

int stream_commit(struct stream *stream, struct error *err)
{
    return stream->ops->commit ? stream->ops->commit(stream->route, err) : 0;
}

int stream_put(struct stream *stream, const struct record *record, bool *began_segment,
               struct error *err)
{
    const uint64_t segment = writer_segment(stream->writer);

    if (record->type == RECORD_SAMPLE)
        stream->facts.samples++;
    else if (stream->ops->see_record && stream->ops->see_record(stream->route, record, err) < 0)
        return -1;

    const int result = writer_put(stream->writer, record, err);
    *began_segment = writer_segment(stream->writer) != segment;
    if (*began_segment)
        stream->facts.segment_from_ns = stream->facts.now_ns;
    return result;
}

int stream_end_second(struct stream *stream, bool ends_segment, struct error *err)
{
    stream->facts.now_ns += NS_PER_S;
    if (!ends_segment)
        return writer_flush(stream->writer, err);

    const int result = writer_end_segment(stream->writer, err);
    stream->facts.segment_from_ns = stream->facts.now_ns;
    return result;
}

int stream_snapshot(struct stream *stream, const struct record_end *end, struct error *err)
{
    if (writer_flush(stream->writer, err) < 0)
        return -1;
    stream->ops->snapshot(stream->route, end);
    return 0;
}

int stream_end(struct stream *stream, const struct record_end *end, struct error *err)
{
    if (writer_flush(stream->writer, err) < 0)
        return -1;
    return stream->ops->end(stream->route, stream->writer, end, err);
}

int stream_descriptor(const struct stream *stream)
{
    return stream->ops->descriptor(stream->route);
}

void stream_work(struct stream *stream, struct route_news *news)
{
    *news = (struct route_news){ 0 };
    stream->ops->work(stream->route, news);
}

void stream_describe(struct stream *stream, struct status *status)
{
    stream->ops->describe(stream->route, status);
}

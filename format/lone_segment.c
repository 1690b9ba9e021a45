#include "format/lone_segment.h"

#include "format/writer.h"

struct appender {
    struct buffer *out;
    uint32_t sequence;
};

static int append_frame(void *context, const struct frame *frame, struct error *err)
{
    struct appender *appender = context;
    struct frame numbered = *frame;

    numbered.sequence = appender->sequence++;
    frame_put(appender->out, &numbered);
    return appender->out->failed ? error_no_memory(err) : 0;
}

int lone_segment_put(struct buffer *out, uint32_t *sequence, const struct record_header *header,
                     const struct record *records, size_t count, struct error *err)
{
    struct appender appender = { out, *sequence };
    struct writer *writer = writer_open((struct frame_sink){ append_frame, &appender });

    if (!writer)
        return error_no_memory(err);
    writer_count_from(writer, header->samples_before);
    int result =
        writer_put(writer, &(struct record){ .type = RECORD_HEADER, .header = *header }, err);
    for (size_t i = 0; i < count && result == 0; i++)
        result = writer_put(writer, &records[i], err);
    if (result == 0)
        result = writer_flush(writer, err);
    writer_close(writer);
    *sequence = appender.sequence;
    return result;
}

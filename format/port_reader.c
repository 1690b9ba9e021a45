#include "format/port_reader.h"

#include <stdlib.h>

#include "format/port_channel.h"
#include "format/port_text.h"

#define OFFSET_RANGE (UINT32_C(1) << PORT_OFFSET_BITS)

enum {
    MOST_SENDERS = 8
};

struct sender {
    struct port_channel channel;
    uint16_t stream;
    uint32_t next_offset;
    uint64_t latest_line; /* by the count of all lines; 0 when the slot is free */
};

/* Frames begin with a byte that text lacks, and no compressed bytes pass for a line. So all input
 * goes both ways, and nobody has to say which kind it is. */
struct port_reader {
    struct port_sink sink;
    struct port_channel plain;
    struct port_text_decoder text;
    struct sender senders[MOST_SENDERS];
    uint64_t lines;
};

static int end_sender(struct sender *sender, struct error *err)
{
    sender->latest_line = 0;
    return port_channel_finish(&sender->channel, err);
}

/* The line's sender, or else a free slot, or else the sender that has been silent for longest. */
static struct sender *choose_slot(struct port_reader *reader, const struct port_line *line)
{
    struct sender *oldest = reader->senders;

    for (size_t i = 0; i < MOST_SENDERS; i++) {
        struct sender *sender = &reader->senders[i];
        if (sender->latest_line != 0 && sender->stream == line->stream)
            return sender;
        if (sender->latest_line < oldest->latest_line)
            oldest = sender;
    }
    return oldest;
}

static int take_line(void *context, const struct port_line *line, struct error *err)
{
    struct port_reader *reader = context;
    struct sender *sender = choose_slot(reader, line);

    if (sender->latest_line == 0 || sender->stream != line->stream) {
        if (end_sender(sender, err) < 0)
            return -1;
        sender->stream = line->stream;
        sender->next_offset = line->offset;
    }
    sender->latest_line = ++reader->lines;

    const uint32_t missing = (line->offset - sender->next_offset) % OFFSET_RANGE;
    /* A terminal that redraws puts a line into its log twice. */
    if (missing >= OFFSET_RANGE / 2)
        return 0;
    if (missing > 0 && port_channel_miss(&sender->channel, missing, err) < 0)
        return -1;
    sender->next_offset = line->offset + (uint32_t)line->size;
    if (line->size == 0)
        return end_sender(sender, err);
    return port_channel_feed(&sender->channel, line->data, line->size, err);
}

static void take_other(void *context, const uint8_t *bytes, size_t size)
{
    const struct port_reader *reader = context;

    if (reader->sink.console)
        reader->sink.console(reader->sink.context, bytes, size);
}

struct port_reader *port_reader_open(struct port_sink sink)
{
    struct port_reader *reader = calloc(1, sizeof *reader);

    if (!reader)
        return NULL;
    reader->sink = sink;
    reader->plain.sink = &reader->sink;
    reader->text.sink = (struct port_text_sink){ take_line, take_other, reader };
    for (size_t i = 0; i < MOST_SENDERS; i++)
        reader->senders[i].channel.sink = &reader->sink;
    return reader;
}

void port_reader_close(struct port_reader *reader)
{
    if (!reader)
        return;
    port_channel_deinit(&reader->plain);
    for (size_t i = 0; i < MOST_SENDERS; i++)
        port_channel_deinit(&reader->senders[i].channel);
    port_text_deinit(&reader->text);
    free(reader);
}

int port_reader_feed(struct port_reader *reader, const void *bytes, size_t size, struct error *err)
{
    if (port_channel_feed(&reader->plain, bytes, size, err) < 0)
        return -1;
    return port_text_feed(&reader->text, bytes, size, err);
}

int port_reader_pause(struct port_reader *reader, struct error *err)
{
    return port_text_pause(&reader->text, err);
}

int port_reader_finish(struct port_reader *reader, struct error *err)
{
    if (port_text_finish(&reader->text, err) < 0)
        return -1;
    for (size_t i = 0; i < MOST_SENDERS; i++) {
        if (end_sender(&reader->senders[i], err) < 0)
            return -1;
    }
    return port_channel_finish(&reader->plain, err);
}

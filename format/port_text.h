/* A stream of bytes as lines of printable text, which can share a console with a shell and kernel
 * messages. docs/debug-port.md specifies the lines. */
#ifndef FORMAT_PORT_TEXT_H
#define FORMAT_PORT_TEXT_H

#include "base/buffer.h"
#include "base/error.h"

enum {
    PORT_LINE_DATA_BYTES = 310, /* the most in one line */
    PORT_LINE_TEXT_BYTES = 404, /* of such a line, with its newline */
    PORT_OFFSET_BITS = 30,
};

struct port_line {
    uint16_t stream;     /* tells the senders on one console apart */
    uint32_t offset;     /* of `data` in the stream; only PORT_OFFSET_BITS are sent */
    const uint8_t *data; /* none in the line that ends the stream */
    size_t size;
};

/* Returns the length of the text, which ends with a newline and has no NUL. */
size_t port_text_encode(const struct port_line *line, char text[PORT_LINE_TEXT_BYTES]);

struct port_text_sink {
    /* Each line whose CRC holds. Returns 0, or -1 with `err` filled, which ends the decoding. */
    int (*line)(void *context, const struct port_line *line, struct error *err);
    /* All else, in order: the console as it would look without the stream. May be NULL. */
    void (*other)(void *context, const uint8_t *bytes, size_t size);
    void *context;
};

/* Finds the lines in text that arrives in pieces. A zeroed decoder with its sink set is ready. */
struct port_text_decoder {
    struct port_text_sink sink;
    struct buffer pending;
    size_t position;   /* in `pending`: all before it is done with */
    size_t shown;      /* in `pending`: nothing before it may go to `other` again */
    bool follows_line; /* so a line end here is the stream's own */
};

void port_text_deinit(struct port_text_decoder *decoder);
int port_text_feed(struct port_text_decoder *decoder, const void *bytes, size_t size,
                   struct error *err);
/* For a pause in the input: passes on the text that was held because a line might be under way. If
 * one was, it is still decoded when the rest comes. */
int port_text_pause(struct port_text_decoder *decoder, struct error *err);
int port_text_finish(struct port_text_decoder *decoder, struct error *err);

/* True when the bytes hold a line. */
bool port_text_recognises(const void *bytes, size_t size);

#endif

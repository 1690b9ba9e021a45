/* The stream's outer layer: a preamble, then frames that each carry a sequence number and a CRC. */
#ifndef FORMAT_FRAME_H
#define FORMAT_FRAME_H

#include "base/buffer.h"
#include "base/error.h"

enum {
    FRAME_PREAMBLE_BYTES = 16,
    FRAME_OVERHEAD_BYTES = 20, /* around each payload */
};

struct frame {
    uint32_t sequence;
    bool opens_segment;
    const uint8_t *payload;
    size_t payload_size;
};

void frame_put_preamble(struct buffer *out);
void frame_put(struct buffer *out, const struct frame *frame);
/* True when `bytes` start with the preamble's magic number. */
bool frame_has_magic(const void *bytes, size_t size);

/* Finds the whole frames in bytes that arrive in pieces. A zeroed scanner is ready. */
struct frame_scanner {
    struct buffer pending;
    size_t position;        /* in `pending` */
    uint64_t seen_bytes;    /* all that were added */
    uint64_t skipped_bytes; /* that belong to no whole frame or preamble */
    uint64_t cut_bytes;     /* those of them that start a frame at the end of the input */
    uint64_t checked_bytes; /* that were summed for frames whose CRC then failed */
    bool met_oversized;     /* a header has claimed more than a frame may hold */
    bool ended;             /* set by the caller when no more bytes will come */
};

void frame_scanner_deinit(struct frame_scanner *scanner);
/* False when memory runs out. */
bool frame_scanner_add(struct frame_scanner *scanner, const void *bytes, size_t size);
/* 1 with `frame` borrowed until the next add, 0 when more bytes are needed, or -1 when the stream
 * is of a newer format version. */
int frame_scanner_next(struct frame_scanner *scanner, struct frame *frame, struct error *err);

#endif

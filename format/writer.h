/* Turns records into frames. It restates in each segment whatever that segment's records point
 * to, so a caller just puts records and says when a frame or a segment ends. */
#ifndef FORMAT_WRITER_H
#define FORMAT_WRITER_H

#include <stddef.h>

#include "format/frame.h"
#include "format/record.h"

/* Takes each finished frame, which is borrowed for the call. A file is frame_put_preamble, then
 * frame_put of each frame. */
struct frame_sink {
    int (*put)(void *context, const struct frame *frame, struct error *err);
    void *context;
};

/* NULL when memory runs out. */
struct writer *writer_open(struct frame_sink sink);
/* Drops what was not flushed. */
void writer_close(struct writer *writer);

/* The first record must be a header; each header ends the segment and is restated from then on,
 * with `samples_before` filled in. Frames and segments also end by themselves when they are full.
 * After a failure, the writer can only be closed. */
int writer_put(struct writer *writer, const struct record *record, struct error *err);
/* For a writer that goes on from another's segments: so many samples were in those. */
void writer_count_from(struct writer *writer, uint64_t samples);
/* Ends the frame, if it holds anything. */
int writer_flush(struct writer *writer, struct error *err);
/* Ends the frame and the segment. */
int writer_end_segment(struct writer *writer, struct error *err);

/* The segment that the next record joins, from 0. A caller that restates things watches this. */
uint64_t writer_segment(const struct writer *writer);

#endif

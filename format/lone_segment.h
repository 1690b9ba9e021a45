/* A short segment that is made apart from a recording's own, to stand before, between or after
 * them: the start and the end of a snapshot, or the count of what a line damaged. */
#ifndef FORMAT_LONE_SEGMENT_H
#define FORMAT_LONE_SEGMENT_H

#include "base/buffer.h"
#include "format/record.h"

/* Appends the frames of a segment that holds `header`, with its `samples_before` as given, and the
 * records. They are numbered from `*sequence`, which moves past them. */
int lone_segment_put(struct buffer *out, uint32_t *sequence, const struct record_header *header,
                     const struct record *records, size_t count, struct error *err);

#endif

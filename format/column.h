/* A column of varints stored in planes: every number's first byte, then the second byte of those
 * that have one, and so on. Bytes of like meaning lie together, which deflate rewards. */
#ifndef FORMAT_COLUMN_H
#define FORMAT_COLUMN_H

#include "base/array.h"
#include "base/buffer.h"
#include "base/cursor.h"

/* A frame's bytes before compression, with the places where their statistics change. */
struct frame_draft {
    struct buffer bytes;
    ARRAY(size_t) breaks;
};

void frame_draft_break(struct frame_draft *draft);

/* Appends the numbers that `varints` holds in ordinary order, in as many bytes, and empties it. */
void column_put(struct frame_draft *draft, struct buffer *varints);
/* Reads `count` numbers into `values`. Bad input fails the cursor. */
void column_take(struct cursor *in, uint64_t *values, size_t count);

#endif

/* Takes a fuzzer beneath the CRCs of our stream. */
#ifndef TESTS_FUZZ_FRAMING_H
#define TESTS_FUZZ_FRAMING_H

#include "base/buffer.h"
#include "base/cursor.h"

/* Appends a recording with a frame for each part of `in`: flags, a 16-bit length, and records. */
void framing_put(struct buffer *out, struct cursor in);

#endif

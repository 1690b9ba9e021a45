/* A kernel symbol's name in about five bits a letter. Unlike deflate, this needs no state, and one
 * name can be read without inflating its neighbours. */
#ifndef DEVICE_SAMPLER_PACKED_NAME_H
#define DEVICE_SAMPLER_PACKED_NAME_H

#include "base/buffer.h"
#include "base/cursor.h"

/* Appends any text, as a whole number of bytes. */
void packed_name_put(struct buffer *out, const char *name);
/* Reads one back. The cursor fails when it does not fit `size` bytes with its NUL. */
void packed_name_take(struct cursor *in, char *name, size_t size);

#endif

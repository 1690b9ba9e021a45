/* The file behind the memory that one process shares with us. The process can write anything into
 * it at any moment, but cannot shrink it under our mapping. */
#ifndef DEVICE_SAMPLER_PRELOAD_SHARED_FILE_H
#define DEVICE_SAMPLER_PRELOAD_SHARED_FILE_H

#include <stdbool.h>
#include <stddef.h>

#include "device/preload/shared.h"

#define SHARED_FILE_NAME "piprof"

struct shared_file {
    int fd;
    volatile struct shared_header *header; /* growing moves it */
    uint32_t size;
    uint32_t limit;
};

/* False with errno set. It needs a deinit either way, which ends the process's traces. */
bool shared_file_init(struct shared_file *file, uint32_t traces);
void shared_file_deinit(struct shared_file *file);

/* Adds a part. False at the limit, or when memory runs out. */
bool shared_file_grow(struct shared_file *file);

/* Copies bytes that lie within the file, each 64-bit number whole though it may be changing. */
void shared_file_read(const struct shared_file *file, size_t offset, void *out, size_t size);
/* Reads a level, and starts its recent peak anew. */
struct shared_level shared_file_take_level(const struct shared_file *file, size_t offset);

#endif

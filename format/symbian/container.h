/* The outer layer of a Symbian recording: blocks, which join into one stream for each trace. */
#ifndef FORMAT_SYMBIAN_CONTAINER_H
#define FORMAT_SYMBIAN_CONTAINER_H

#include "base/buffer.h"

enum stream_id {
    STREAM_GPP = 1, /* of CPU 0 */
    STREAM_GFC = 2,
    STREAM_ITT = 3,
    STREAM_MEM = 4,
    STREAM_PRI = 5,
    STREAM_BUP = 7,
    STREAM_PWR = 11,
    STREAM_IDS_PER_CPU = 20,
    STREAM_COUNT = 256,
};

/* A zeroed container is empty. */
struct container {
    struct buffer streams[STREAM_COUNT];
    /* Records are differences, so all that follows a hole in a stream is of no use. */
    bool broken[STREAM_COUNT];
    uint64_t blocks;
    uint64_t holes;
    uint64_t damaged_bytes;
    uint64_t cut_bytes; /* of a last block that the file does not finish; they are kept */
};

/* Takes a .dat file or a debug-port log. False when memory runs out. */
bool container_read(struct container *container, const uint8_t *bytes, size_t size);
void container_deinit(struct container *container);

/* For the log's decoder: adds the blocks in `bytes`, and returns the number of bytes in whole
 * ones. What there is of an unfinished last block is added too. */
size_t container_add_blocks(struct container *container, const uint8_t *bytes, size_t size);
/* How many of `bytes`, from their start, are whole blocks. */
size_t container_whole_bytes(const uint8_t *bytes, size_t size);

enum {
    BLOCK_HEADER_BYTES = 4
};

/* debug_log.c */
bool debug_log_recognises(const uint8_t *bytes, size_t size);
bool debug_log_read(struct container *container, const uint8_t *bytes, size_t size);

#endif

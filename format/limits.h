/* The bounds of the stream. The writer stays within them, and a reader counts a frame that goes
 * past one as damaged, and says which it was. */
#ifndef FORMAT_LIMITS_H
#define FORMAT_LIMITS_H

#include <stdint.h>

#define FORMAT_MAX_TIME_NS (UINT64_C(1) << 58) /* nine years, for any time or duration */
#define FORMAT_MAX_PERIOD_NS UINT64_C(60000000000)

enum {
    FORMAT_VERSION = 1,
    FORMAT_MAX_PAYLOAD_BYTES = 4 << 20,      /* of one frame, as stored */
    FORMAT_MAX_INFLATED_BYTES = 4 << 20,     /* of one frame's records */
    FORMAT_MAX_SEGMENT_BYTES = 32 << 20,     /* of one segment's records */
    FORMAT_MAX_FRAME_SAMPLES = 1 << 16,      /* in one record */
    FORMAT_MAX_TABLE_ENTRIES = 1 << 20,      /* of each table of a segment */
    FORMAT_MAX_STRING_BYTES = 16 * 1024 - 1, /* the writer cuts longer ones */
    FORMAT_MAX_STACK_DEPTH = 4096,           /* the writer marks deeper stacks as cut */
    FORMAT_MAX_CPUS = 4096,
};

enum format_limit {
    LIMIT_NONE,
    LIMIT_PAYLOAD,
    LIMIT_INFLATED,
    LIMIT_SEGMENT,
    LIMIT_SAMPLES,
    LIMIT_ENTRIES,
    LIMIT_STRING,
    LIMIT_DEPTH,
    LIMIT_CPUS,
    LIMIT_TIME,
    LIMIT_PERIOD,
};

/* "4,096 frames in a stack"; "" for LIMIT_NONE. */
const char *format_limit_text(enum format_limit limit);

#endif

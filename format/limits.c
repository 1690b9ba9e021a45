#include "format/limits.h"

const char *format_limit_text(enum format_limit limit)
{
    static const char *const texts[] = {
        [LIMIT_NONE] = "",
        [LIMIT_PAYLOAD] = "4 MiB in a frame",
        [LIMIT_INFLATED] = "4 MiB in an inflated frame",
        [LIMIT_SEGMENT] = "32 MiB in an inflated segment",
        [LIMIT_SAMPLES] = "65,536 samples in a record",
        [LIMIT_ENTRIES] = "1,048,576 entries in a table",
        [LIMIT_STRING] = "16,383 bytes in a string",
        [LIMIT_DEPTH] = "4,096 frames in a stack",
        [LIMIT_CPUS] = "4,096 CPUs",
        [LIMIT_TIME] = "nine years for a time",
        [LIMIT_PERIOD] = "60 s for the interval",
    };

    return texts[limit];
}

/* Reads /dev/kmsg, and moves its times to the monotonic clock. */
#ifndef DEVICE_SAMPLER_TRACES_LOG_KERNEL_H
#define DEVICE_SAMPLER_TRACES_LOG_KERNEL_H

#include "device/sampler/traces/log_marks.h"

/* It starts zeroed. */
struct log_kernel {
    uint64_t next_sequence; /* 0 before the first line */
    int64_t clock_offset_ns;
    uint64_t offset_taken_ns;
};

/* Passes over the lines so far. Call it before the recording begins. */
void log_kernel_start(struct log_kernel *log, int fd, struct log_marks *marks);
/* Takes a bounded amount, and returns true when more is waiting. */
bool log_kernel_read(struct log_kernel *log, int fd, struct log_marks *marks);

#endif

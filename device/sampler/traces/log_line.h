/* Finds the time and the process that a line of a log names for itself. */
#ifndef DEVICE_SAMPLER_TRACES_LOG_LINE_H
#define DEVICE_SAMPLER_TRACES_LOG_LINE_H

#include <stdbool.h>
#include <stdint.h>

/* One moment on two clocks. */
struct log_arrival {
    uint64_t monotonic_ns;
    uint64_t wall_ns;
};

struct log_line {
    uint64_t time_ns; /* monotonic */
    uint32_t pid;     /* 0 when it names none */
    const char *text; /* within the line, after a stamp that it starts with */
};

/* A line has the time of its arrival unless its stamp lies between `earliest_ns` and then. */
struct log_line log_line_parse(const char *line, struct log_arrival arrival, uint64_t earliest_ns);

/* One record of /dev/kmsg. */
struct kernel_line {
    uint64_t sequence;
    uint64_t clock_ns; /* on the scheduler's clock, which is not quite the monotonic one */
    uint32_t pid;
    const char *text; /* within the record */
};

/* Cuts and unescapes `record` in place. False when it is not one. */
bool log_line_parse_kernel(char *record, struct kernel_line *out);

#endif

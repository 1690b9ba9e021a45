/* Puts the lines of one log as marks, and keeps a flood of them from filling the recording. */
#ifndef DEVICE_SAMPLER_TRACES_LOG_MARKS_H
#define DEVICE_SAMPLER_TRACES_LOG_MARKS_H

#include "device/sampler/trace.h"
#include "device/sampler/traces/log_line.h"

/* It is ready when zeroed but for its first two fields. */
struct log_marks {
    const struct trace_host *host;
    const char *path;
    struct log_arrival arrival; /* of the lines in hand */
    uint64_t second;
    uint32_t lines_in_second;
    uint64_t lost_lines; /* not yet stored as a loss */
};

void log_marks_note_arrival(struct log_marks *marks);
/* Whether there is room for one more line; if not, it counts as lost. */
bool log_marks_admit(struct log_marks *marks);
/* The time is monotonic. */
void log_marks_put(struct log_marks *marks, uint64_t time_ns, uint32_t pid, const char *text);
void log_marks_count_losses(struct log_marks *marks);

#endif

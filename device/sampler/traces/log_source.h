/* Follows one log, and turns its new lines into marks: a file through rotation and truncation, a
 * FIFO through any number of writers, or the kernel's log. */
#ifndef DEVICE_SAMPLER_TRACES_LOG_SOURCE_H
#define DEVICE_SAMPLER_TRACES_LOG_SOURCE_H

#include "device/sampler/trace.h"

/* Where a source registers whatever tells of new lines. */
struct log_waits {
    int epoll_fd;
    int inotify_fd; /* -1 where the kernel has none */
};

/* Lines from before this call are left out. On failure, returns NULL and fills err. */
struct log_source *log_source_open(const struct trace_host *host, const char *path,
                                   struct log_waits waits, struct error *err);
void log_source_close(struct log_source *source);

/* Takes a bounded amount, and returns true when more is waiting. */
bool log_source_read(struct log_source *source);
/* Takes what is left, with a last line that has no end. */
void log_source_finish(struct log_source *source);
/* True when nothing will tell of new lines, so that it has to be read often. */
bool log_source_is_unwatched(const struct log_source *source);

#endif

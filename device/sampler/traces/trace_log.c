/* The new lines of the logs that the user names, as marks. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/file.h"
#include "device/sampler/traces/log_source.h"

enum {
    BATCH_MS = 5,
    UNWATCHED_INTERVAL_MS = 50,
    /* A network file system accepts a watch, and never tells of another machine's lines. */
    WATCHED_INTERVAL_MS = 1000,
    MOST_NEWS_READS = 16,
};

struct logs {
    const struct trace_host *host;
    struct log_waits waits;
    ARRAY(struct log_source *) sources;
};

/* Which source has news does not matter: all of them are read. */
static void discard_news(const struct logs *logs)
{
    struct epoll_event events[64];
    char news[4096];

    epoll_wait(logs->waits.epoll_fd, events, COUNT_OF(events), 0);
    for (int i = 0; i < MOST_NEWS_READS; i++) {
        if (read(logs->waits.inotify_fd, news, sizeof news) < (ssize_t)sizeof news / 2)
            break;
    }
}

static uint64_t read_logs(void *trace, enum trace_moment moment, uint64_t now_ns)
{
    const struct logs *logs = trace;
    uint32_t interval_ms = WATCHED_INTERVAL_MS;

    discard_news(logs);
    for (size_t i = 0; i < logs->sources.count; i++) {
        struct log_source *source = logs->sources.items[i];
        if (moment == TRACE_LAST)
            log_source_finish(source);
        else if (log_source_read(source))
            interval_ms = BATCH_MS;
        else if (log_source_is_unwatched(source))
            interval_ms = MIN_OF(interval_ms, UNWATCHED_INTERVAL_MS);
    }
    return trace_next_ns(logs->host, interval_ms, now_ns);
}

static void close_logs(void *trace)
{
    struct logs *logs = trace;

    for (size_t i = 0; i < logs->sources.count; i++)
        log_source_close(logs->sources.items[i]);
    ARRAY_DEINIT(&logs->sources);
    file_close(&logs->waits.inotify_fd);
    file_close(&logs->waits.epoll_fd);
    free(logs);
}

static int open_sources(struct logs *logs, struct error *err)
{
    struct log_waits *waits = &logs->waits;
    struct epoll_event event = { .events = EPOLLIN };
    struct setting_text path;

    waits->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    waits->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (waits->epoll_fd < 0)
        return error_set(err, "cannot wait for logs: %s; raise ulimit -n", strerror(errno));
    if (epoll_ctl(waits->epoll_fd, EPOLL_CTL_ADD, waits->inotify_fd, &event) < 0)
        file_close(&waits->inotify_fd);

    for (const char *list = logs->host->settings->log_list; settings_next_item(&list, &path);) {
        struct log_source **slot = ARRAY_PUSH(&logs->sources);
        if (!slot)
            return error_no_memory(err);
        *slot = log_source_open(logs->host, path.text, *waits, err);
        if (!*slot)
            return error_prefix(err, "log");
    }
    return 0;
}

static void *open_logs(const struct trace_host *host, bool *fatal, struct error *err)
{
    struct logs *logs = trace_allocate(sizeof *logs, fatal, err);

    if (!logs)
        return NULL;
    logs->host = host;
    if (open_sources(logs, err) < 0) {
        *fatal = true;
        close_logs(logs);
        return NULL;
    }
    return logs;
}

static int logs_descriptor(const void *trace)
{
    return ((const struct logs *)trace)->waits.epoll_fd;
}

static bool wants_logs(const struct settings *settings)
{
    return settings->log_list[0] != '\0';
}

/* It is not probed: a writer that waits at a FIFO would take the probe for its reader. */
const struct trace_ops log_trace = {
    .name = "log",
    .is_wanted = wants_logs,
    .open = open_logs,
    .descriptor = logs_descriptor,
    .read = read_logs,
    .close = close_logs,
    .batch_ns = BATCH_MS * NS_PER_MS,
};

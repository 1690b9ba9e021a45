#include "device/sampler/ptrace/ptrace_threads.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

enum {
    SPARE_DESCRIPTORS = 16
};

/* "CPU_NS WAITING_NS TURNS" */
static struct thread_usage parse_schedstat(char *text)
{
    struct thread_usage usage = { .cpu_ns = strtoull(text, &text, 10) };

    strtoull(text, &text, 10);
    usage.turns = strtoull(text, NULL, 10);
    return usage;
}

bool ptrace_threads_have_schedstat(void)
{
    char text[80];

    file_read_text("/proc/self/schedstat", text, sizeof text);
    return parse_schedstat(text).turns > 0;
}

void ptrace_threads_init(struct traced_threads *table, bool has_schedstat)
{
    struct rlimit limit = { 0 };

    getrlimit(RLIMIT_NOFILE, &limit);
    *table = (struct traced_threads){
        .has_schedstat = has_schedstat,
        .tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK),
        .most_kept_fd = (int)MIN_OF(limit.rlim_cur, INT_MAX) - SPARE_DESCRIPTORS,
    };
}

static struct traced_process *use_process(struct traced_threads *table, uint32_t pid)
{
    struct traced_process *process = object_map_get(&table->processes, pid);

    if (!process) {
        process = calloc(1, sizeof *process);
        if (!process || !object_map_add(&table->processes, pid, process)) {
            free(process);
            return NULL;
        }
        process->pid = pid;
    }
    process->threads++;
    return process;
}

static void release_process(struct traced_threads *table, struct traced_process *process)
{
    if (--process->threads > 0)
        return;
    object_map_remove(&table->processes, process->pid);
    ptrace_maps_deinit(&process->maps);
    free(process);
}

struct traced_thread *ptrace_threads_add(struct traced_threads *table, uint32_t pid, uint32_t tid)
{
    struct traced_process *process = use_process(table, pid);
    struct traced_thread *thread = process ? calloc(1, sizeof *thread) : NULL;

    if (!thread || !object_map_add(&table->threads, tid, thread)) {
        if (process)
            release_process(table, process);
        free(thread);
        return NULL;
    }
    thread->tid = tid;
    thread->process = process;
    thread->stat_fd = -1;
    thread->schedstat_fd = -1;
    thread->stat.cpu = CPU_UNKNOWN;
    return thread;
}

void ptrace_threads_remove(struct traced_threads *table, struct traced_thread *thread)
{
    object_map_remove(&table->threads, thread->tid);
    release_process(table, thread->process);
    file_close(&thread->stat_fd);
    file_close(&thread->schedstat_fd);
    buffer_deinit(&thread->place.stack);
    free(thread);
}

/* Files stay open while descriptors last, since opening costs more than reading. */
static bool read_file(const struct traced_threads *table, const struct traced_thread *thread,
                      const char *name, int *fd, char *out, size_t size)
{
    if (*fd < 0) {
        char path[64];
        text_format(path, sizeof path, "/proc/%" PRIu32 "/task/%" PRIu32 "/%s",
                    thread->process->pid, thread->tid, name);
        *fd = open(path, O_RDONLY | O_CLOEXEC);
    }

    const ssize_t length = pread(*fd, out, size - 1, 0);
    out[MAX_OF(length, 0)] = '\0';
    if (*fd > table->most_kept_fd)
        file_close(fd);
    return length > 0;
}

bool ptrace_threads_read_stat(const struct traced_threads *table, struct traced_thread *thread,
                              struct procfs_stat *out)
{
    char text[1024];

    return read_file(table, thread, "stat", &thread->stat_fd, text, sizeof text) &&
           procfs_parse_stat(text, out);
}

bool ptrace_threads_read_usage(const struct traced_threads *table, struct traced_thread *thread,
                               struct thread_usage *out)
{
    struct procfs_stat stat;
    char text[80];

    if (table->has_schedstat) {
        if (!read_file(table, thread, "schedstat", &thread->schedstat_fd, text, sizeof text))
            return false;
        *out = parse_schedstat(text);
        return true;
    }
    if (!ptrace_threads_read_stat(table, thread, &stat))
        return false;
    *out = (struct thread_usage){ .cpu_ns = stat.cpu_ticks * table->tick_ns };
    return true;
}

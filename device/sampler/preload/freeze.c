#include "device/sampler/preload/freeze.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "device/sampler/procfs.h"
#include "device/sampler/ptrace/ptrace_stop.h"

#define PATIENCE_NS (5 * NS_PER_S)

enum {
    PAUSE_US = 100,
    MOST_ROUNDS = 16,
};

static bool is_alive(uint32_t pid, uint32_t tid)
{
    struct procfs_stat stat;

    return procfs_read_stat(pid, tid, &stat) && procfs_is_alive(&stat);
}

/* The request fails until the thread stands still. A wait could rob the engine of its command's
 * status, as no call can peek at a thread's stop before Linux 4.7. */
static bool await_stop(struct frozen_thread *thread, uint32_t pid, uint64_t deadline_ns)
{
    for (;; usleep(PAUSE_US)) {
        siginfo_t info = { 0 };
        if (ptrace_call(PTRACE_GETSIGINFO, thread->tid, 0, (uintptr_t)&info) == 0) {
            thread->signal = info.si_code >> STOP_EVENT_SHIFT == STOP_EVENT ? 0 : info.si_signo;
            return true;
        }
        if (clock_now_ns() > deadline_ns || !is_alive(pid, thread->tid))
            return false;
    }
}

/* Of a thread that sleeps, /proc shows at least the stack pointer: the last number but one. */
static uint64_t read_sleeping_sp(uint32_t pid, uint32_t tid)
{
    char path[64];
    char text[256];

    text_format(path, sizeof path, "/proc/%" PRIu32 "/task/%" PRIu32 "/syscall", pid, tid);
    file_read_text(path, text, sizeof text);

    char *last = strrchr(text, ' ');
    if (last)
        *last = '\0';
    last = strrchr(text, ' ');
    return last ? strtoull(last, NULL, 16) : 0;
}

/* False unless it stands still with its registers read, or has ended. */
static bool stop_thread(struct frozen_thread *thread, uint32_t pid, uint64_t deadline_ns)
{
    struct ptrace_stop stop;

    thread->is_stopped = ptrace_call(PTRACE_SEIZE, thread->tid, 0, 0) == 0 &&
                         ptrace_call(PTRACE_INTERRUPT, thread->tid, 0, 0) == 0 &&
                         await_stop(thread, pid, deadline_ns);
    if (thread->is_stopped && ptrace_stop_read(&stop, thread->tid)) {
        thread->registers = stop.registers;
        ptrace_stop_restart_call(&stop, &(struct call_history){ 0 }, thread->signal);
        return true;
    }
    thread->registers.sp = read_sleeping_sp(pid, thread->tid);
    return !is_alive(pid, thread->tid);
}

static bool holds(const struct freeze *freeze, uint32_t tid)
{
    for (size_t i = 0; i < freeze->threads.count; i++) {
        if (freeze->threads.items[i].tid == tid)
            return true;
    }
    return false;
}

void freeze_init(struct freeze *freeze, uint32_t pid, uint32_t spared_tid)
{
    const uint64_t deadline_ns = clock_now_ns() + PATIENCE_NS;
    struct pid_list tids = { 0 };
    bool has_news = true;

    *freeze = (struct freeze){ .is_whole = true };
    /* A thread may start another before it is stopped. */
    for (unsigned round = 0; has_news && round < MOST_ROUNDS; round++) {
        has_news = false;
        freeze->is_whole &= procfs_list_threads(pid, &tids);
        for (size_t i = 0; i < tids.ids.count; i++) {
            const uint32_t tid = tids.ids.items[i];
            if (tid == spared_tid || holds(freeze, tid))
                continue;

            struct frozen_thread *thread = ARRAY_PUSH(&freeze->threads);
            if (thread)
                thread->tid = tid;
            freeze->is_whole &= thread && stop_thread(thread, pid, deadline_ns);
            has_news = true;
        }
    }
    freeze->is_whole &= !has_news;
    ARRAY_DEINIT(&tids.ids);
}

void freeze_deinit(struct freeze *freeze)
{
    for (size_t i = 0; i < freeze->threads.count; i++) {
        const struct frozen_thread *thread = &freeze->threads.items[i];
        if (thread->is_stopped)
            ptrace_call(PTRACE_DETACH, thread->tid, 0, (uintptr_t)thread->signal);
    }
    ARRAY_DEINIT(&freeze->threads);
}

/* Sampling through perf_event_open. A thread drains the rings whenever one fills; otherwise the
 * sampler collects them once a second, and nothing wakes in between. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/thread.h"
#include "device/sampler/perf/perf_drain.h"

/* A record gets its time a moment before it can be seen, so the newest wait for the next round. */
#define HOLD_BACK_NS (NS_PER_MS / 2)
#define CPU_CHECK_NS (200 * NS_PER_MS)

/* Between the rounds that task records ask for, so that a storm comes in lots. */
#define TASK_PAUSE_NS (10 * NS_PER_MS)

enum {
    DRAIN_NICE = -10
};

/* Bits, for what woke the thread. */
enum wake_reason {
    WAKE_QUIT = 1,
    WAKE_SAMPLES = 2,
    WAKE_TASKS = 4,
};

struct cpu_state {
    uint64_t attached_ns; /* 0 while the CPU is offline */
    uint64_t enabled_ns;  /* at the last check */
};

struct perf_backend {
    struct perf_events events;
    struct event_queue *queue;
    struct perf_drain *drain;
    pthread_mutex_t lock; /* held while the rings are drained or their events change */
    struct worker drainer;
    /* A ring tells only the first to ask that it is ready, so one set cannot hold the other. */
    int full_epoll_fd;
    int paused_epoll_fd;          /* without the rings of tasks */
    ARRAY(struct cpu_state) cpus; /* for the whole system only */
    uint64_t next_cpu_check_ns;
    uint64_t stop_ns;
};

static uint64_t drain_ready(struct perf_backend *backend, bool *more)
{
    const uint64_t horizon_ns = backend->stop_ns ? TIME_NEVER : clock_now_ns() - HOLD_BACK_NS;
    const uint64_t reached_ns = perf_drain_until(backend->drain, horizon_ns);

    *more = reached_ns != horizon_ns;
    return reached_ns;
}

static uint32_t wait_for_rings(const struct perf_backend *backend, uint64_t pause_end_ns)
{
    const int fd = pause_end_ns == TIME_NEVER ? backend->full_epoll_fd : backend->paused_epoll_fd;
    struct epoll_event edges[64];
    const int count = epoll_wait(fd, edges, COUNT_OF(edges), clock_timeout_ms(pause_end_ns));
    uint32_t reasons = 0;

    for (int i = 0; i < count; i++)
        reasons |= edges[i].data.u32;
    return reasons;
}

static void drain_and_announce(struct perf_backend *backend)
{
    bool more = false;

    pthread_mutex_lock(&backend->lock);
    drain_ready(backend, &more);
    pthread_mutex_unlock(&backend->lock);
    event_queue_announce(backend->queue);
}

static void *run_drain(void *argument)
{
    struct perf_backend *backend = argument;
    uint64_t pause_end_ns = TIME_NEVER;
    uint64_t next_task_round_ns = 0;

    /* Only root may do this; it keeps the rings from overflowing on a busy device. */
    setpriority(PRIO_PROCESS, (id_t)syscall(SYS_gettid), DRAIN_NICE);
    for (;;) {
        const uint32_t reasons = wait_for_rings(backend, pause_end_ns);
        const uint64_t now_ns = clock_now_ns();
        const bool pause_is_over = now_ns >= pause_end_ns;

        if (reasons & WAKE_QUIT)
            return NULL;
        if (pause_is_over) {
            pause_end_ns = TIME_NEVER;
            next_task_round_ns = now_ns + TASK_PAUSE_NS;
        }
        /* The record that just woke us is still within the hold-back. */
        if (reasons & WAKE_TASKS)
            pause_end_ns = MAX_OF(now_ns + 2 * HOLD_BACK_NS, next_task_round_ns);
        if (pause_is_over || (reasons & WAKE_SAMPLES))
            drain_and_announce(backend);
    }
}

/* CPUs */

static struct perf_channel *first_channel(const struct perf_backend *backend, size_t cpu_index)
{
    return &backend->events.channels.items[cpu_index * backend->events.channels_per_cpu];
}

static bool push_cpu_event(struct perf_backend *backend, size_t index, enum event_kind kind,
                           uint64_t time_ns)
{
    const struct event event = {
        .kind = kind,
        .cpu = first_channel(backend, index)->cpu,
        .time_ns = time_ns,
    };

    return event_queue_push(backend->queue, &event);
}

static int attach_cpu(struct perf_backend *backend, size_t index)
{
    if (perf_events_attach_cpu(&backend->events, first_channel(backend, index)) < 0)
        return -1;

    const uint64_t now_ns = clock_now_ns();
    if (!push_cpu_event(backend, index, EVENT_CPU_ON, now_ns)) {
        perf_events_detach_cpu(&backend->events, first_channel(backend, index));
        return -1;
    }
    backend->cpus.items[index] = (struct cpu_state){ .attached_ns = now_ns };
    return 0;
}

/* A CPU that goes offline kills its events for good, and the only sign is that their clock stands
 * still. */
static void detach_if_dead(struct perf_backend *backend, size_t index)
{
    struct cpu_state *cpu = &backend->cpus.items[index];
    struct perf_channel *first = first_channel(backend, index);

    cpu->enabled_ns = perf_channel_counts(first).enabled_ns;
    if (perf_channel_counts(first).enabled_ns != cpu->enabled_ns)
        return;
    /* A coarse clock can stand still between two readings as well. */
    const uint64_t death_ns = cpu->attached_ns + cpu->enabled_ns;
    if (clock_now_ns() < death_ns + 2 * TASK_PAUSE_NS ||
        !push_cpu_event(backend, index, EVENT_CPU_OFF, death_ns))
        return;
    perf_events_detach_cpu(&backend->events, first);
    cpu->attached_ns = 0;
}

static void check_cpus(struct perf_backend *backend)
{
    if (clock_now_ns() < backend->next_cpu_check_ns)
        return;
    backend->next_cpu_check_ns = clock_now_ns() + CPU_CHECK_NS;
    for (size_t i = 0; i < backend->cpus.count; i++) {
        if (backend->cpus.items[i].attached_ns != 0)
            detach_if_dead(backend, i);
        /* Tasks may have forked and mapped there unseen. */
        if (backend->cpus.items[i].attached_ns == 0 && attach_cpu(backend, i) == 0)
            push_cpu_event(backend, i, EVENT_RESCAN, clock_now_ns() - HOLD_BACK_NS);
    }
}

static int attach_cpus(struct perf_backend *backend, struct error *err)
{
    while (backend->cpus.count <
           backend->events.channels.count / backend->events.channels_per_cpu) {
        if (!ARRAY_PUSH(&backend->cpus))
            return error_no_memory(err);
        if (attach_cpu(backend, backend->cpus.count - 1) < 0 && errno != ENODEV)
            return error_set(err,
                             "cannot sample the whole system: %s; run as root, with room "
                             "under ulimit -n",
                             strerror(errno));
    }
    return 0;
}

/* The interface */

/* For edges, so that a ring that has to stay full does not keep us awake. */
static bool watch(const struct perf_backend *backend, int fd, enum wake_reason reason)
{
    struct epoll_event edge = { .events = (uint32_t)(EPOLLIN | EPOLLET), .data.u32 = reason };

    return epoll_ctl(backend->full_epoll_fd, EPOLL_CTL_ADD, fd, &edge) == 0 &&
           (reason == WAKE_TASKS ||
            epoll_ctl(backend->paused_epoll_fd, EPOLL_CTL_ADD, fd, &edge) == 0);
}

static int start_thread(struct perf_backend *backend, struct error *err)
{
    if (worker_open(&backend->drainer, err) < 0)
        return -1;
    backend->full_epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    backend->paused_epoll_fd = epoll_create1(EPOLL_CLOEXEC);

    bool watches =
        backend->paused_epoll_fd >= 0 && watch(backend, backend->drainer.quit_fd, WAKE_QUIT);
    for (size_t i = 0; watches && i < backend->events.channels.count; i++) {
        const struct perf_channel *channel = &backend->events.channels.items[i];
        watches = watch(backend, channel->owner_fd,
                        channel->stream == STREAM_TASKS ? WAKE_TASKS : WAKE_SAMPLES);
    }
    if (!watches)
        return error_set(err, "cannot watch the kernel's rings: %s; raise ulimit -n",
                         strerror(errno));
    return worker_start(&backend->drainer, "piprof-drain", run_drain, backend, err);
}

static void close_backend(void *state)
{
    struct perf_backend *backend = state;

    worker_close(&backend->drainer);
    perf_drain_close(backend->drain);
    perf_events_deinit(&backend->events);
    ARRAY_DEINIT(&backend->cpus);
    file_close(&backend->full_epoll_fd);
    file_close(&backend->paused_epoll_fd);
    pthread_mutex_destroy(&backend->lock);
    free(backend);
}

static int set_up(struct perf_backend *backend, const struct backend_request *request,
                  enum backend_refusal *refusal, struct error *err)
{
    if (perf_events_init(&backend->events, request, refusal, err) < 0)
        return -1;
    if (request->scope == SCOPE_SYSTEM && attach_cpus(backend, err) < 0)
        return -1;
    backend->drain = perf_drain_open(&backend->events, request->queue);
    return backend->drain ? start_thread(backend, err) : error_no_memory(err);
}

static void *open_backend(const struct backend_request *request, enum backend_refusal *refusal,
                          struct error *err)
{
    struct perf_backend *backend = calloc(1, sizeof *backend);

    *refusal = REFUSED_OTHER;
    if (!backend) {
        error_no_memory(err);
        return NULL;
    }
    backend->queue = request->queue;
    backend->full_epoll_fd = -1;
    backend->paused_epoll_fd = -1;
    pthread_mutex_init(&backend->lock, NULL);
    if (set_up(backend, request, refusal, err) < 0) {
        close_backend(backend);
        return NULL;
    }
    return backend;
}

static uint64_t collect(void *state, bool *more)
{
    struct perf_backend *backend = state;

    pthread_mutex_lock(&backend->lock);
    const uint64_t reached_ns = drain_ready(backend, more);
    if (!*more && backend->stop_ns == 0)
        check_cpus(backend);
    else if (!*more)
        *more = !perf_drain_settle(backend->drain, backend->stop_ns);
    pthread_mutex_unlock(&backend->lock);
    return backend->stop_ns ? MIN_OF(reached_ns, backend->stop_ns) : reached_ns;
}

static void stop(void *state)
{
    struct perf_backend *backend = state;

    worker_close(&backend->drainer);
    for (size_t i = 0; i < backend->cpus.count; i++) {
        if (backend->cpus.items[i].attached_ns != 0)
            detach_if_dead(backend, i);
    }
    perf_events_disable(&backend->events);
    backend->stop_ns = clock_now_ns();
}

static uint64_t target_cpu_ns(void *state)
{
    const struct perf_backend *backend = state;
    uint64_t total_ns = 0;

    for (size_t i = 0; backend->events.layout.inherit && i < backend->events.channels.count; i++) {
        const struct perf_channel *channel = &backend->events.channels.items[i];
        if (channel->stream == STREAM_SAMPLES)
            total_ns += perf_channel_counts(channel).value;
    }
    return total_ns;
}

const struct backend_ops perf_backend = {
    .name = "perf",
    .restarts_periods = true,
    .loses_privileged = true,
    .sees_waits = true,
    .open = open_backend,
    .collect = collect,
    .stop = stop,
    .target_cpu_ns = target_cpu_ns,
    .close = close_backend,
};

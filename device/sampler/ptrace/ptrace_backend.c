/* Sampling through ptrace, for kernels that refuse perf events. A process of its own does the
 * tracing; here, a thread moves what that process sends into the queue. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/thread.h"
#include "device/sampler/ptrace/ptrace_threads.h"
#include "device/sampler/ptrace/ptrace_tracer.h"

#define ANSWER_WAIT_NS NS_PER_S
#define LAST_ANSWER_WAIT_NS (10 * NS_PER_S)

enum {
    FULL_QUEUE_PAUSE_MS = 2
};

struct ptrace_backend {
    struct event_queue *queue;
    struct journal *journal;
    pid_t tracer;
    struct worker reader;
    uint64_t stop_ns;

    pthread_mutex_t lock; /* guards all that follows */
    struct ptrace_inbox inbox;
    bool awaits_exec;
    uint64_t reached_ns;
    uint64_t answers;
    uint64_t target_cpu_ns;
    uint64_t tracer_cpu_ns;
    struct error notice; /* these two are empty until the tracer has sent one */
    struct error failure;
};

/* Returns false when the queue is full. */
static bool take_message(struct ptrace_backend *backend, const struct ptrace_message *message)
{
    switch (message->kind) {
    case MESSAGE_EVENT:
        if (!event_queue_push(backend->queue, &message->event))
            return false;
        backend->awaits_exec &= message->event.kind != EVENT_EXEC;
        break;
    case MESSAGE_PROGRESS:
        backend->answers++;
        backend->target_cpu_ns = message->target_cpu_ns;
        backend->tracer_cpu_ns = message->tracer_cpu_ns;
        break;
    case MESSAGE_NOTICE:
        error_set(&backend->notice, "%s", message->event.text);
        break;
    case MESSAGE_FAILURE:
        error_set(&backend->failure, "%s", message->event.text);
        break;
    }
    backend->reached_ns = MAX_OF(backend->reached_ns, message->event.time_ns);
    return true;
}

/* Takes all that has come; false when the queue filled first. */
static bool take_messages(struct ptrace_backend *backend)
{
    struct ptrace_message message;

    while (ptrace_inbox_peek(&backend->inbox, &message)) {
        if (!take_message(backend, &message))
            return false;
        ptrace_inbox_pop(&backend->inbox);
    }
    return true;
}

/* False once no more can come, or `end_ns` has passed. */
static bool wait_for_messages(const struct ptrace_backend *backend, uint64_t end_ns)
{
    struct pollfd wait = { .fd = backend->inbox.fd, .events = POLLIN };

    return !backend->inbox.has_ended && poll(&wait, 1, clock_timeout_ms(end_ns)) != 0;
}

static void send_order(const struct ptrace_backend *backend, enum ptrace_order order)
{
    const char byte = (char)order;

    send(backend->inbox.fd, &byte, sizeof byte, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void *run_reader(void *argument)
{
    struct ptrace_backend *backend = argument;
    bool has_room = true;

    for (bool has_ended = false; !has_ended;) {
        struct pollfd waits[] = {
            { .fd = backend->reader.quit_fd, .events = POLLIN },
            { .fd = has_room ? backend->inbox.fd : -1, .events = POLLIN },
        };

        poll(waits, COUNT_OF(waits), has_room ? -1 : FULL_QUEUE_PAUSE_MS);
        if (waits[0].revents)
            break;
        pthread_mutex_lock(&backend->lock);
        has_room = take_messages(backend);
        has_ended = backend->inbox.has_ended;
        pthread_mutex_unlock(&backend->lock);
        event_queue_announce(backend->queue);
    }
    return NULL;
}

/* The interface */

static void close_backend(void *state)
{
    struct ptrace_backend *backend = state;

    worker_close(&backend->reader);
    file_close(&backend->inbox.fd);
    if (backend->tracer > 0) {
        kill(backend->tracer, SIGKILL);
        waitpid(backend->tracer, NULL, 0);
    }
    buffer_deinit(&backend->inbox.received);
    pthread_mutex_destroy(&backend->lock);
    free(backend);
}

static int start_tracer(struct ptrace_backend *backend, const struct backend_request *request,
                        struct error *err)
{
    const bool has_schedstat = ptrace_threads_have_schedstat();
    int ends[2];

    if (!has_schedstat)
        journal_notice(request->journal,
                       "this kernel counts CPU time in steps of 10 ms, so samples "
                       "come in lumps; build it with CONFIG_SCHEDSTATS");
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set(err, "cannot start the tracer: %s; raise ulimit -n", strerror(errno));
    backend->inbox.fd = ends[0];
    backend->tracer = fork();
    if (backend->tracer == 0) {
        file_close(&ends[0]);
        ptrace_tracer_run(request, has_schedstat, ends[1]);
    }
    file_close(&ends[1]);
    if (backend->tracer < 0)
        return error_set(err, "cannot start the tracer: %s; free some memory or raise ulimit -u",
                         strerror(errno));

    while (backend->answers == 0 && wait_for_messages(backend, TIME_NEVER))
        take_messages(backend);
    if (backend->answers > 0)
        return 0;
    if (backend->failure.message[0])
        return error_set(err, "%s", backend->failure.message);
    return error_set(err, "the tracer was killed as it began; let the container or the security "
                          "policy allow ptrace");
}

static int set_up(struct ptrace_backend *backend, const struct backend_request *request,
                  struct error *err)
{
    if (request->scope == SCOPE_SYSTEM)
        return error_set(err, "ptrace cannot record the whole system; record one program with "
                              "run, --pid or --process, or use --sampler perf");
    if (!unwind_supported())
        return error_set(err, "the ptrace sampler knows only x86-64, arm64 and ARM; use a kernel "
                              "that allows perf events");
    if (start_tracer(backend, request, err) < 0)
        return -1;

    if (request->off_cpu)
        journal_notice(request->journal, "no off-cpu trace: ptrace cannot see waits; 'piprof "
                                         "doctor' says how to get perf events");
    if (worker_open(&backend->reader, err) < 0)
        return -1;
    return worker_start(&backend->reader, "piprof-drain", run_reader, backend, err);
}

static void *open_backend(const struct backend_request *request, enum backend_refusal *refusal,
                          struct error *err)
{
    struct ptrace_backend *backend = calloc(1, sizeof *backend);

    *refusal = REFUSED_OTHER;
    if (!backend) {
        error_no_memory(err);
        return NULL;
    }
    backend->queue = request->queue;
    backend->journal = request->journal;
    backend->awaits_exec = request->scope == SCOPE_COMMAND;
    backend->inbox.fd = -1;
    pthread_mutex_init(&backend->lock, NULL);
    if (set_up(backend, request, err) < 0) {
        close_backend(backend);
        return NULL;
    }
    return backend;
}

static bool has_caught_up(const struct ptrace_backend *backend, uint64_t asked_ns)
{
    /* The other traces' first readings need the command, which has been let go by then. */
    const bool exec_is_near = backend->awaits_exec && backend->journal->start_ns != 0;

    return backend->stop_ns == 0 && backend->reached_ns >= asked_ns && !exec_is_near;
}

static void pass_on_news(struct ptrace_backend *backend)
{
    if (backend->notice.message[0])
        journal_notice(backend->journal, "%s", backend->notice.message);
    backend->notice.message[0] = '\0';
    if (backend->inbox.has_ended && backend->stop_ns == 0 && !backend->failure.message[0])
        error_set(&backend->failure, "the tracer process was killed, and the program runs on "
                                     "unrecorded; if memory ran out, free some");
    if (backend->failure.message[0])
        journal_fail(backend->journal, &backend->failure);
}

static uint64_t collect(void *state, bool *more)
{
    struct ptrace_backend *backend = state;
    const uint64_t asked_ns = clock_now_ns();
    const uint64_t end_ns = asked_ns + (backend->stop_ns ? LAST_ANSWER_WAIT_NS : ANSWER_WAIT_NS);

    pthread_mutex_lock(&backend->lock);
    if (backend->stop_ns == 0)
        send_order(backend, ORDER_REPORT);
    do {
        *more = !take_messages(backend);
    } while (!*more && !has_caught_up(backend, asked_ns) && wait_for_messages(backend, end_ns));
    pass_on_news(backend);

    const uint64_t reached_ns = backend->reached_ns;
    pthread_mutex_unlock(&backend->lock);
    return backend->stop_ns ? MIN_OF(reached_ns, backend->stop_ns) : reached_ns;
}

/* The tracer's last samples must have their times before the recording's end has one. */
static void stop(void *state)
{
    struct ptrace_backend *backend = state;
    const uint64_t end_ns = clock_now_ns() + ANSWER_WAIT_NS;

    worker_close(&backend->reader);
    take_messages(backend);
    pass_on_news(backend);
    send_order(backend, ORDER_FINISH);
    while (take_messages(backend) && wait_for_messages(backend, end_ns))
        continue;
    backend->stop_ns = clock_now_ns();
}

static uint64_t target_cpu_ns(void *state)
{
    struct ptrace_backend *backend = state;

    pthread_mutex_lock(&backend->lock);
    const uint64_t used_ns = backend->target_cpu_ns;
    pthread_mutex_unlock(&backend->lock);
    return used_ns;
}

static uint64_t helper_cpu_ns(void *state)
{
    struct ptrace_backend *backend = state;

    pthread_mutex_lock(&backend->lock);
    const uint64_t used_ns = backend->tracer_cpu_ns;
    pthread_mutex_unlock(&backend->lock);
    return used_ns;
}

const struct backend_ops ptrace_backend = {
    .name = "ptrace",
    .open = open_backend,
    .collect = collect,
    .stop = stop,
    .target_cpu_ns = target_cpu_ns,
    .helper_cpu_ns = helper_cpu_ns,
    .close = close_backend,
};

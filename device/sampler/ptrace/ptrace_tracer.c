#include "device/sampler/ptrace/ptrace_tracer.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/version.h"
#include "device/sampler/ptrace/ptrace_attach.h"

#define LAST_STOPS_WAIT_NS (500 * NS_PER_MS)

enum {
    TRACER_NICE = -10,
    STOPS_PER_ROUND = 64,
    SIGNAL_MASK = 0xff,
};

struct tracer {
    struct ptrace_sampling sampling;
    int signal_fd;
    bool must_finish;
    bool lacks_memory;
};

static struct traced_thread *find_thread(const struct tracer *tracer, uint32_t tid)
{
    return object_map_get(&tracer->sampling.table.threads, tid);
}

static struct traced_thread *add_thread(struct tracer *tracer, uint32_t pid, uint32_t tid)
{
    struct traced_thread *thread = ptrace_threads_add(&tracer->sampling.table, pid, tid);

    tracer->lacks_memory |= !thread;
    return thread;
}

static uint32_t read_event_tid(uint32_t tid)
{
    unsigned long other = tid;

    ptrace_call(PTRACE_GETEVENTMSG, tid, 0, (uintptr_t)&other);
    return (uint32_t)other;
}

/* Births, execs and deaths */

/* Either the parent's stop or the child's first may come first; `parent` is NULL in the second. */
static struct traced_thread *adopt(struct tracer *tracer, uint32_t tid,
                                   const struct traced_thread *parent)
{
    uint64_t pid = tid;
    uint64_t parent_pid = 0;

    procfs_status_number(tid, "Tgid:", &pid);
    if (!parent && pid == tid)
        procfs_status_number(tid, "PPid:", &parent_pid);
    if (!parent)
        parent = find_thread(tracer, (uint32_t)(pid == tid ? parent_pid : pid));

    struct traced_thread *thread = add_thread(tracer, (uint32_t)pid, tid);
    if (!thread)
        return NULL;

    struct event event = ptrace_sampling_event(thread, EVENT_FORK);
    if (parent) {
        event.parent.pid = parent->process->pid;
        event.parent.tid = parent->tid;
        thread->calls = parent->calls;
    }
    ptrace_outbox_put_event(&tracer->sampling.outbox, &event);
    ptrace_sampling_begin(&tracer->sampling, thread, true);
    return thread;
}

static void note_birth(struct tracer *tracer, const struct traced_thread *parent)
{
    const uint32_t tid = read_event_tid(parent->tid);

    if (!find_thread(tracer, tid) && ptrace_attach_holds(tid))
        adopt(tracer, tid, parent);
}

static void note_exit(struct tracer *tracer, struct traced_thread *thread)
{
    if (!thread->is_sampled)
        return;
    ptrace_sampling_end(&tracer->sampling, thread);

    const struct event event = ptrace_sampling_event(thread, EVENT_EXIT);
    ptrace_outbox_put_event(&tracer->sampling.outbox, &event);
}

static void read_maps(struct tracer *tracer, struct traced_thread *thread)
{
    const struct event origin = ptrace_sampling_event(thread, EVENT_MAP);

    if (tracer->sampling.request->mappings)
        ptrace_maps_read(&thread->process->maps, &tracer->sampling.outbox, &origin);
}

static void warn_of_lost_rights(struct tracer *tracer, const struct traced_thread *thread)
{
    char text[256];
    struct stat status;

    text_format(text, sizeof text, "/proc/%" PRIu32 "/exe", thread->tid);
    if (geteuid() == 0 || stat(text, &status) < 0 || !(status.st_mode & (S_ISUID | S_ISGID)))
        return;
    text_format(text, sizeof text,
                "%s is setuid or setgid, and ran without those rights under ptrace; record it "
                "as root",
                thread->stat.name);
    ptrace_outbox_put_text(&tracer->sampling.outbox, MESSAGE_NOTICE, text);
}

/* Whichever thread made the call now has the process's id, and the others are gone. */
static void note_exec(struct tracer *tracer, uint32_t pid)
{
    struct ptrace_sampling *sampling = &tracer->sampling;
    siginfo_t info;

    /* As the id may have changed hands, the kernel takes no request until the stop is waited for.
     */
    waitid(P_PID, pid, &info, WSTOPPED | WNOHANG | __WALL);

    const uint32_t callers[] = { read_event_tid(pid), pid };
    for (size_t i = 0; i < COUNT_OF(callers); i++) {
        struct traced_thread *old = find_thread(tracer, callers[i]);
        if (!old)
            continue;
        ptrace_sampling_end(sampling, old);
        ptrace_threads_remove(&sampling->table, old);
    }

    struct traced_thread *thread = add_thread(tracer, pid, pid);
    if (!thread)
        return;
    ptrace_threads_read_stat(&sampling->table, thread, &thread->stat);

    struct event event = ptrace_sampling_event(thread, EVENT_EXEC);
    event.text = thread->stat.name;
    ptrace_outbox_put_event(&sampling->outbox, &event);
    ptrace_maps_deinit(&thread->process->maps);
    read_maps(tracer, thread);
    warn_of_lost_rights(tracer, thread);
    ptrace_sampling_begin(sampling, thread, false);
}

static void note_death(struct tracer *tracer, uint32_t tid)
{
    struct traced_thread *thread = find_thread(tracer, tid);
    siginfo_t info;

    if (thread) {
        note_exit(tracer, thread);
        ptrace_threads_remove(&tracer->sampling.table, thread);
    }
    /* Only now does its real parent hear of it. */
    waitid(P_PID, tid, &info, WEXITED | WNOHANG | __WALL);
}

/* Stops */

static void note_pause(struct tracer *tracer, struct traced_thread *thread, int event, int signal)
{
    const bool is_in_call = event != 0 && event != STOP_EVENT;
    struct ptrace_stop stop;

    if ((is_in_call && !thread->is_interrupted) || !ptrace_stop_read(&stop, thread->tid))
        return;
    if (thread->is_interrupted && thread->is_sampled)
        ptrace_sampling_take(&tracer->sampling, thread, &stop);
    if (!is_in_call)
        ptrace_stop_restart_call(&stop, &thread->calls, signal);
}

static void note_stop(struct tracer *tracer, uint32_t tid, int event, int signal)
{
    if (event == PTRACE_EVENT_EXEC) {
        note_exec(tracer, tid);
        return;
    }

    struct traced_thread *thread = find_thread(tracer, tid);
    if (!thread)
        thread = adopt(tracer, tid, NULL);
    if (!thread)
        return;
    if (event == PTRACE_EVENT_EXIT) {
        /* Libraries that no sample fell in still name other traces' addresses. With more threads
         * one may be in exec, and kernels before 5.7 would then block the reading for good. */
        if (thread->is_sampled && thread->process->threads == 1)
            read_maps(tracer, thread);
        note_exit(tracer, thread);
    } else {
        note_pause(tracer, thread, event, signal);
    }
    thread->is_interrupted = false;
    if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK || event == PTRACE_EVENT_CLONE)
        note_birth(tracer, thread);
}

static void serve_stop(struct tracer *tracer, uint32_t tid, int status)
{
    const int event = status >> STOP_EVENT_SHIFT;
    const int signal = event == 0 ? status & SIGNAL_MASK : 0;
    const bool is_job_stop = event == STOP_EVENT && (status & SIGNAL_MASK) != SIGTRAP;

    tracer->sampling.cost.stops++;
    note_stop(tracer, tid, event, signal);
    /* PTRACE_LISTEN leaves it stopped until SIGCONT, as it would be without us. */
    ptrace_call(is_job_stop ? PTRACE_LISTEN : PTRACE_CONT, tid, 0, (uintptr_t)signal);
}

/* A stop is only peeked at: the kernel then still delivers its signal, should this process be
 * killed before it has passed that on. */
static bool find_news(siginfo_t *info)
{
    int status = 0;

    if (waitid(P_ALL, 0, info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) == 0)
        return info->si_pid != 0;
    if (errno != EINVAL)
        return false;
    /* Before Linux 4.7 only waitpid takes __WALL, and it cannot peek. */
    info->si_pid = waitpid(-1, &status, WNOHANG | __WALL);
    info->si_code = WIFSTOPPED(status) ? CLD_TRAPPED : CLD_EXITED;
    info->si_status = status >> CHAR_BIT;
    return info->si_pid > 0;
}

/* Returns true when more may be waiting. */
static bool serve_stops(struct tracer *tracer)
{
    for (unsigned i = 0; i < STOPS_PER_ROUND; i++) {
        siginfo_t info = { 0 };

        if (!find_news(&info))
            return false;
        if (info.si_code == CLD_TRAPPED || info.si_code == CLD_STOPPED)
            serve_stop(tracer, (uint32_t)info.si_pid, info.si_status);
        else
            note_death(tracer, (uint32_t)info.si_pid);
    }
    return true;
}

/* Life */

static void take_orders(struct tracer *tracer)
{
    struct ptrace_sampling *sampling = &tracer->sampling;
    char orders[64];
    const ssize_t count = recv(sampling->outbox.fd, orders, sizeof orders, MSG_DONTWAIT);

    if (count < 0 && errno == EAGAIN)
        return;
    if (count <= 0 || memchr(orders, ORDER_FINISH, (size_t)count))
        tracer->must_finish = true;
    else
        ptrace_outbox_put_progress(&sampling->outbox, sampling->target_cpu_ns);
}

static void wait_until(struct tracer *tracer, uint64_t due_ns)
{
    struct ptrace_outbox *outbox = &tracer->sampling.outbox;
    const short link_events = ptrace_outbox_send(outbox) ? POLLIN | POLLOUT : POLLIN;
    struct pollfd waits[] = {
        { .fd = tracer->signal_fd, .events = POLLIN },
        { .fd = tracer->must_finish ? -1 : outbox->fd, .events = link_events },
    };
    const uint64_t now_ns = clock_now_ns();
    const struct timespec timeout = clock_timespec(due_ns - MIN_OF(now_ns, due_ns));
    struct signalfd_siginfo taken;

    ppoll(waits, COUNT_OF(waits), due_ns == TIME_NEVER ? NULL : &timeout, NULL);
    if (waits[0].revents)
        file_read(tracer->signal_fd, &taken, sizeof taken);
    if (waits[1].revents & ~POLLOUT)
        take_orders(tracer);
}

static bool awaits_stop(const struct tracer *tracer)
{
    const struct object_map *threads = &tracer->sampling.table.threads;

    for (size_t i = 0; i < threads->entries.count; i++) {
        const struct traced_thread *thread = threads->entries.items[i].object;
        if (thread->is_interrupted)
            return true;
    }
    return false;
}

/* PTRACE_DETACH would need every thread stopped once more; an exit lets go of them as they are.
 * Only the interruptions under way must be seen through, for the calls that they cut short. */
static void finish(struct tracer *tracer)
{
    struct ptrace_sampling *sampling = &tracer->sampling;
    const uint64_t end_ns = clock_now_ns() + LAST_STOPS_WAIT_NS;

    tracer->must_finish = true;
    while (awaits_stop(tracer) && clock_now_ns() < end_ns) {
        if (!serve_stops(tracer) && awaits_stop(tracer))
            wait_until(tracer, end_ns);
    }
    for (size_t i = 0; i < sampling->table.threads.entries.count; i++)
        ptrace_sampling_end(sampling, sampling->table.threads.entries.items[i].object);
    ptrace_outbox_put_progress(&sampling->outbox, sampling->target_cpu_ns);
}

static int set_up(struct tracer *tracer, struct error *err)
{
    sigset_t signals;

    /* The terminal's signals are for the recorder and its command. */
    setsid();
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    signal(SIGCHLD, SIG_DFL);
    file_close_others(0, tracer->sampling.outbox.fd);
    prctl(PR_SET_NAME, "piprof-tracer", 0UL, 0UL, 0UL);
    /* Only root may do this; it shortens the stops on a busy device. */
    setpriority(PRIO_PROCESS, 0, TRACER_NICE);

    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    tracer->signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    if (tracer->signal_fd < 0)
        return error_set(err, "cannot watch for signals: %s; raise ulimit -n", strerror(errno));
    return ptrace_attach_all(&tracer->sampling, err);
}

static int trace(struct tracer *tracer, struct error *err)
{
    struct ptrace_sampling *sampling = &tracer->sampling;

    ptrace_outbox_put_progress(&sampling->outbox, 0);
    while (!tracer->must_finish && !tracer->lacks_memory && !sampling->outbox.backlog.failed) {
        const bool has_more = serve_stops(tracer);
        const uint64_t due_ns = ptrace_sampling_look(sampling);
        wait_until(tracer, has_more ? 0 : due_ns);
    }

    const bool was_asked = tracer->must_finish;
    finish(tracer);
    return was_asked ? 0 : error_no_memory(err);
}

_Noreturn void ptrace_tracer_run(const struct backend_request *request, bool has_schedstat,
                                 int link_fd)
{
    struct tracer tracer = { .sampling = { .request = request, .outbox.fd = link_fd } };
    struct ptrace_outbox *outbox = &tracer.sampling.outbox;
    struct pollfd room = { .fd = link_fd, .events = POLLOUT };
    struct error err;

    ptrace_threads_init(&tracer.sampling.table, has_schedstat);
    if (set_up(&tracer, &err) < 0 || trace(&tracer, &err) < 0)
        ptrace_outbox_put_text(outbox, MESSAGE_FAILURE, err.message);
    while (ptrace_outbox_send(outbox))
        poll(&room, 1, -1);
    _exit(STATUS_DONE);
}

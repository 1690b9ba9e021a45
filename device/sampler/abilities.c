#include "device/sampler/abilities.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "device/sampler/kallsyms.h"
#include "device/sampler/perf/perf_events.h"
#include "device/sampler/preload/launch.h"
#include "device/sampler/traces/tracefs.h"

enum {
    TRIAL_QUEUE_BYTES = 64 * 1024
};

/* A child that lives until the descriptor is closed. As a command, it lets its siblings trace. */
static pid_t start_idler(bool is_command, int *life_fd)
{
    int ends[2];
    char byte = 0;

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;

    const pid_t pid = fork();
    if (pid == 0) {
        file_close(&ends[0]);
        if (is_command)
            prctl(PR_SET_PTRACER, (unsigned long)getppid(), 0UL, 0UL, 0UL);
        file_write_all(ends[1], &byte, sizeof byte);
        file_read(ends[1], &byte, sizeof byte);
        _exit(0);
    }
    file_close(&ends[1]);
    file_read(ends[0], &byte, sizeof byte);
    *life_fd = ends[0];
    return pid;
}

static int open_and_close(const struct backend_ops *ops, struct backend_request request,
                          struct error *err)
{
    enum backend_refusal refusal = REFUSED_OTHER;

    request.period_ns = NS_PER_MS;
    request.queue = event_queue_open(TRIAL_QUEUE_BYTES, err);

    void *state = request.queue ? ops->open(&request, &refusal, err) : NULL;
    const int result = state ? 0 : -1;
    if (state)
        ops->close(state);
    event_queue_close(request.queue);
    return result;
}

/* Attaches a back end to an idle child. Its warnings are left in the request's journal. */
static int try_backend(const struct backend_ops *ops, struct backend_request request,
                       struct error *err)
{
    int life_fd = -1;
    const pid_t pid = start_idler(request.scope == SCOPE_COMMAND, &life_fd);
    uint32_t id = (uint32_t)pid;
    const struct pid_list pids = { .ids = { .items = &id, .count = 1 } };

    if (pid < 0) {
        file_close(&life_fd);
        return error_set(err, "cannot start a process: %s; free some memory or raise ulimit -u",
                         strerror(errno));
    }
    request.pids = &pids;

    const int result = open_and_close(ops, request, err);
    file_close(&life_fd);
    waitpid(pid, NULL, 0);
    return result;
}

static int succeed(struct error *answer, const char *words)
{
    text_copy(answer->message, sizeof answer->message, words);
    return 0;
}

static int try_either(enum recording_scope scope, struct error *answer)
{
    struct journal journal = { 0 };
    const struct backend_request request = { .scope = scope, .journal = &journal };
    struct perf_layout layout = { 0 };

    if (perf_layout_probe(&layout) == 0)
        return try_backend(&perf_backend, request, answer) < 0
                   ? -1
                   : succeed(answer, "through perf events");
    if (try_backend(&ptrace_backend, request, answer) < 0)
        return error_prefix(answer, "perf events are refused, and so is ptrace");
    succeed(answer, "through ptrace, which slows the program more");
    if (journal.notices[0])
        text_append(answer->message, sizeof answer->message, "; %s", text_trim(journal.notices));
    return 0;
}

int ability_run(struct error *answer)
{
    return try_either(SCOPE_COMMAND, answer);
}

int ability_attach(struct error *answer)
{
    return try_either(SCOPE_PROCESSES, answer);
}

int ability_perf(struct error *answer)
{
    struct perf_layout layout = { 0 };

    return perf_layout_probe(&layout) < 0 ? perf_events_explain_denial(answer)
                                          : succeed(answer, "");
}

/* Why perf events do not go as far as a perf_event_paranoid of `level` lets everyone. */
static int explain_limit(int level, struct error *answer)
{
    struct perf_layout layout = { 0 };

    if (perf_layout_probe(&layout) < 0 &&
        (errno != EACCES || perf_events_paranoia() <= PARANOIA_FOR_OWN_PROGRAMS))
        return error_set(answer, "it needs perf events; see 'piprof doctor perf'");
    if (perf_events_paranoia() <= level)
        return error_set(answer, "a security policy denies it; allow perf events there");
    return error_set(answer,
                     "kernel.perf_event_paranoid is %d; run %s, or have root run: sysctl -w "
                     "kernel.perf_event_paranoid=%d",
                     perf_events_paranoia(), geteuid() == 0 ? "with CAP_PERFMON" : "as root",
                     level);
}

int ability_system(struct error *answer)
{
    struct perf_layout layout = { 0 };

    if (perf_layout_probe(&layout) < 0 || !perf_events_may_sample_system())
        return explain_limit(0, answer);
    return succeed(answer, "");
}

int ability_kernel(struct error *answer)
{
    struct perf_layout layout = { 0 };

    if (perf_layout_probe(&layout) < 0 || !layout.kernel)
        return explain_limit(1, answer);
    return succeed(answer, "");
}

int ability_kernel_names(struct error *answer)
{
    FILE *listing = fopen("/proc/kallsyms", "re");

    if (!listing)
        return error_set(answer, "there is no /proc/kallsyms to read; build the kernel with "
                                 "CONFIG_KALLSYMS, or give piview its vmlinux with --symbols");

    const bool shows_addresses = kallsyms_text_start(listing) != 0;
    fclose(listing);
    if (shows_addresses)
        return succeed(answer, "");
    if (geteuid() == 0)
        return error_set(answer, "/proc/kallsyms hides its addresses; run with CAP_SYSLOG, after: "
                                 "sysctl -w kernel.kptr_restrict=1");
    return error_set(answer,
                     "/proc/kallsyms hides its addresses; run as root, or have root run: sysctl "
                     "-w kernel.kptr_restrict=0 kernel.perf_event_paranoid=1");
}

int ability_calls(struct error *answer)
{
    struct journal journal = { 0 };
    const struct backend_request request = { .scope = SCOPE_COMMAND,
                                             .stacks = true,
                                             .journal = &journal };
    struct error unused;

    if (!unwind_supported())
        return error_set(answer, "this processor's programs cannot be unwound; stacks need x86-64, "
                                 "arm64 or ARM");
    if (ability_perf(&unused) < 0)
        return ability_run(&unused) < 0
                   ? error_set(answer, "it needs a sampler; see 'piprof doctor run'")
                   : succeed(answer, "without the kernel's part");
    if (try_backend(&perf_backend, request, answer) < 0)
        return -1;
    return succeed(answer, strstr(journal.notices, "ulimit -l")
                               ? "but deep ones are cut until ulimit -l is raised"
                               : "");
}

int ability_off_cpu(struct error *answer)
{
    struct perf_layout layout = { 0 };

    if (perf_layout_probe(&layout) < 0)
        return explain_limit(1, answer);
    return succeed(answer, layout.kernel ? "" : "without stacks, which need time in the kernel");
}

int ability_preload(struct error *answer)
{
    const struct settings settings = { .heap = true };
    struct preload_launch launch;

    if (preload_launch_init(&launch, &settings, "sh", answer) < 0)
        return -1;
    preload_launch_deinit(&launch);
    return succeed(answer, "");
}

static int check_tracing(const struct tracefs *tracefs, struct error *answer)
{
    struct tracefs_event event;

    if (faccessat(tracefs->folder_fd, "uprobe_events", W_OK, 0) < 0)
        return error_set(answer, "functions cannot be probed (%s); %s", strerror(errno),
                         errno == ENOENT ? "use a kernel with CONFIG_UPROBE_EVENTS"
                                         : "run as root, with tracefs mounted for writing");
    if (tracefs_describe(tracefs, "raw_syscalls", "sys_enter", "id", &event) < 0)
        return succeed(answer, "but system calls need a kernel with CONFIG_FTRACE_SYSCALLS");
    return succeed(answer, "");
}

int ability_count(struct error *answer)
{
    struct tracefs tracefs;
    const bool has_tracing =
        tracefs_init(&tracefs, answer) == 0 && check_tracing(&tracefs, answer) == 0;
    struct perf_layout layout = { 0 };

    tracefs_deinit(&tracefs);
    if (!has_tracing)
        return -1;
    return perf_layout_probe(&layout) < 0 ? explain_limit(1, answer) : 0;
}

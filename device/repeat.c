#include "device/repeat.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/message.h"
#include "base/text.h"
#include "base/version.h"
#include "device/engine/engine.h"
#include "device/engine/stop_signals.h"
#include "device/summary.h"

/* A running mean and sum of squared deviations, by Welford's method. */
struct series {
    uint32_t count;
    double mean;
    double squares;
    double least;
    double most;
};

/* What stop_signals_open changes, and each command must get as it was. */
struct inherited_signals {
    sigset_t mask;
    struct sigaction pipe;
    struct sigaction file_size;
};

struct repetition {
    const struct settings *settings;
    char *const *command;
    struct inherited_signals inherited;
    int signal_fd;
    bool was_interrupted;
    struct status *latest; /* shared with the process that records */
    struct status before;  /* of the run before */
    struct series elapsed;
    struct series cpu;
    struct buffer files; /* as words of a shell, each after a blank */
};

static void series_add(struct series *series, uint64_t time_ns)
{
    const double value = (double)time_ns / NS_PER_MS;
    const double deviation = value - series->mean;

    series->least = series->count == 0 ? value : MIN_OF(series->least, value);
    series->most = MAX_OF(series->most, value);
    series->mean += deviation / ++series->count;
    series->squares += deviation * (value - series->mean);
}

static void series_print(const struct series *series, const char *name)
{
    const double deviation = sqrt(series->squares / (series->count - 1));

    if (series->mean > 0)
        message_print("%s: mean %.1f ms, standard deviation %.1f ms (%.1f%%), from %.1f to %.1f ms",
                      name, series->mean, deviation, 100 * deviation / series->mean, series->least,
                      series->most);
}

/* One run, in a process of its own, since the engine takes over the signals and limits. */

static void keep_status(void *context, const struct status *status)
{
    struct repetition *repetition = context;
    size_t told = strlen(repetition->latest->notices);

    /* Warnings that the run before gave too are not given again. */
    if (!text_starts_with(repetition->before.notices, status->notices))
        summary_warn(status, &told);
    *repetition->latest = *status;
}

_Noreturn static void record(struct repetition *repetition)
{
    const struct engine_job job = {
        .settings = repetition->settings,
        .command = repetition->command,
        .tell = keep_status,
        .context = repetition,
    };
    struct error err;

    file_close(&repetition->signal_fd);
    sigaction(SIGPIPE, &repetition->inherited.pipe, NULL);
    sigaction(SIGXFSZ, &repetition->inherited.file_size, NULL);
    sigprocmask(SIG_SETMASK, &repetition->inherited.mask, NULL);

    const int status = engine_run(&job, &err);
    _exit(status < 0 ? message_fail(STATUS_FAILED, &err) : status);
}

static int run_once(struct repetition *repetition)
{
    struct pollfd wait = { .fd = repetition->signal_fd, .events = POLLIN };
    int status = 0;

    repetition->before = *repetition->latest;
    memset(repetition->latest, 0, sizeof *repetition->latest);

    const pid_t pid = fork();
    if (pid == 0)
        record(repetition);
    if (pid < 0) {
        message_print("cannot start the next run: %s; free some memory or raise ulimit -u",
                      strerror(errno));
        return STATUS_FAILED;
    }
    do {
        poll(&wait, 1, -1);
        repetition->was_interrupted |= stop_signals_take(repetition->signal_fd, pid) != 0;
    } while (waitpid(pid, &status, WNOHANG) == 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_FAILED;
}

/* All of them */

static void take_run(struct repetition *repetition)
{
    const struct status *status = repetition->latest;
    char word[2 * PATH_MAX] = " ";

    series_add(&repetition->elapsed, status->elapsed_ns);
    series_add(&repetition->cpu, status->target_cpu_ns);
    if (status->file[0] &&
        text_append_shell_word(word, sizeof word, summary_short_path(status->file)))
        buffer_put(&repetition->files, word, strlen(word));
}

static void print_summary(struct repetition *repetition)
{
    if (repetition->elapsed.count < 2)
        return;
    series_print(&repetition->elapsed, "elapsed");
    series_print(&repetition->cpu, "CPU time");
    buffer_put_u8(&repetition->files, '\0');
    if (repetition->files.size == 1 || repetition->files.failed)
        return;
    /* A message would be cut at a few hundred names. */
    text_clean((char *)repetition->files.bytes);
    fprintf(stderr, "piprof: merge the %" PRIu32 " runs with: piview report%s\n",
            repetition->elapsed.count, (const char *)repetition->files.bytes);
}

static int run_all(struct repetition *repetition)
{
    const uint32_t count = repetition->settings->repeat;
    int status = STATUS_DONE;

    for (uint32_t run = 1; run <= count; run++) {
        status = run_once(repetition);
        if (repetition->latest->state == STATE_FINISHED)
            summary_one_of(repetition->latest, run, count);
        if (status != STATUS_DONE || repetition->was_interrupted) {
            if (repetition->latest->state == STATE_FINISHED)
                message_print("run %" PRIu32 " %s with status %d, so the repeats end; it is not "
                              "in the mean",
                              run, repetition->was_interrupted ? "was interrupted" : "ended",
                              status);
            break;
        }
        take_run(repetition);
    }
    print_summary(repetition);
    return status;
}

int repeat_command(const struct settings *settings, char *const *command)
{
    struct repetition repetition = { .settings = settings, .command = command };
    struct error err;

    if (!settings->port[0] && !strchr(settings->prefix, '#')) {
        message_print("with --repeat, each run would overwrite the one before; put a '#' in the "
                      "prefix");
        return STATUS_USAGE;
    }
    repetition.latest = mmap(NULL, sizeof *repetition.latest, PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (repetition.latest == MAP_FAILED) {
        error_no_memory(&err);
        return message_fail(STATUS_FAILED, &err);
    }

    /* Were it left ignored, the kernel would throw the runs' statuses away. */
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_SETMASK, NULL, &repetition.inherited.mask);
    sigaction(SIGPIPE, NULL, &repetition.inherited.pipe);
    sigaction(SIGXFSZ, NULL, &repetition.inherited.file_size);
    repetition.signal_fd = stop_signals_open(&err);

    const int status =
        repetition.signal_fd < 0 ? message_fail(STATUS_FAILED, &err) : run_all(&repetition);
    file_close(&repetition.signal_fd);
    buffer_deinit(&repetition.files);
    munmap(repetition.latest, sizeof *repetition.latest);
    return status;
}

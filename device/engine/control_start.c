/* Starts the background engine, and brings back how its start went. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/version.h"
#include "device/engine/control.h"
#include "device/engine/engine.h"
#include "device/engine/port_link.h"

/* Only the first status goes back to the starter; the socket serves from then on. */
static void report(void *context, const struct status *status)
{
    int *report_fd = context;
    struct buffer encoded = { 0 };

    if (*report_fd < 0)
        return;
    status_encode(status, &encoded);
    file_write_all(*report_fd, encoded.bytes, encoded.failed ? 0 : encoded.size);
    buffer_deinit(&encoded);
    file_close(report_fd);
}

static void leave_terminal(int kept_fd, bool keeps_stdout)
{
    sigset_t none;

    /* The menu's handlers would draw on a terminal that is no longer ours. */
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    const int null_fd = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fd == STDOUT_FILENO && keeps_stdout)
            continue;
        if (null_fd < 0)
            close(fd);
        else
            dup2(null_fd, fd);
    }
    /* A pipe or a terminal that the engine kept open would hold up whoever started it. */
    file_close_others(STDERR_FILENO + 1, kept_fd);
}

_Noreturn static void become_engine(const struct settings *settings, int pipe_fd)
{
    /* Above the standard three, in case the starter had those closed. */
    int report_fd = fcntl(pipe_fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    const struct engine_job job = { .settings = settings, .tell = report, .context = &report_fd };
    struct status failed = { .state = STATE_FINISHED };
    struct error err;

    port_link_keep_callers(settings->port);
    /* The second fork leaves no child for the starter to wait for, and no session leader that a
     * serial port could become the terminal of. */
    setsid();
    if (fork() != 0)
        _exit(STATUS_DONE);
    leave_terminal(report_fd, port_link_is_callers(settings->port));

    const int result = engine_run(&job, &err);
    if (result < 0) {
        text_copy(failed.failure, sizeof failed.failure, err.message);
        report(&report_fd, &failed);
    }
    _exit(result < 0 ? STATUS_FAILED : result);
}

int control_start(const struct settings *settings, struct status *status, struct error *err)
{
    struct buffer encoded = { 0 };
    int pipe_fds[2];

    if (pipe2(pipe_fds, O_CLOEXEC) < 0)
        return error_set(err, "cannot start the recorder: %s; raise ulimit -n", strerror(errno));

    const pid_t pid = fork();
    if (pid == 0)
        become_engine(settings, pipe_fds[1]);
    file_close(&pipe_fds[1]);
    if (pid > 0) {
        file_read_all(pipe_fds[0], 2 * sizeof *status, &encoded);
        waitpid(pid, NULL, 0);
    }
    file_close(&pipe_fds[0]);
    status_decode(status, encoded.bytes, encoded.size);
    buffer_deinit(&encoded);

    if (status->failure[0])
        return error_set(err, "%s", status->failure);
    if (status->state == STATE_READY)
        return error_set(err, "the recorder ended as it began; free some memory, or see why with "
                              "'piprof start --foreground'");
    return 0;
}

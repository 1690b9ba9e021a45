#include "device/engine/child.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/version.h"

enum {
    SIGNAL_STATUS_BASE = 128
};

/* The gate closes on exec; a failure sends its errno through it instead. */
_Noreturn static void run_when_released(int gate_fd, char *const *command,
                                        const struct preload_launch *preload)
{
    char go = 0;

    /* Yama lets only ancestors trace, and the ptrace back end's tracer is a sibling. */
    prctl(PR_SET_PTRACER, (unsigned long)getppid(), 0UL, 0UL, 0UL);
    file_write_all(gate_fd, &go, sizeof go);
    if (file_read(gate_fd, &go, sizeof go) == sizeof go) {
        prctl(PR_SET_PTRACER, 0UL, 0UL, 0UL, 0UL);
        preload_launch_enter(preload);
        execvp(command[0], command);
        const int cause = errno;
        file_write_all(gate_fd, &cause, sizeof cause);
    }
    _exit(STATUS_FAILED);
}

int child_init(struct child *child, char *const *command, const struct preload_launch *preload,
               struct error *err)
{
    int gate[2];
    char ready = 0;

    *child = (struct child){ .gate_fd = -1, .command = command };
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) < 0)
        return error_set(err, "cannot start %s: %s; raise ulimit -n", command[0], strerror(errno));

    const pid_t pid = fork();
    if (pid == 0) {
        file_close(&gate[0]);
        run_when_released(gate[1], command, preload);
    }
    file_close(&gate[1]);
    if (pid < 0) {
        file_close(&gate[0]);
        return error_set(err, "cannot start %s: %s; free some memory or raise ulimit -u",
                         command[0], strerror(errno));
    }
    /* Were it left ignored, the kernel would throw the command's status away. */
    signal(SIGCHLD, SIG_DFL);
    file_read(gate[0], &ready, sizeof ready);
    child->pid = pid;
    child->gate_fd = gate[0];
    return 0;
}

void child_deinit(struct child *child)
{
    if (child->pid == 0 || child->gate_fd < 0)
        return;
    file_close(&child->gate_fd);
    waitpid(child->pid, NULL, 0);
    child->pid = 0;
}

int child_release(struct child *child, struct error *err)
{
    int cause = 0;

    send(child->gate_fd, "g", 1, MSG_NOSIGNAL);
    if (file_read(child->gate_fd, &cause, sizeof cause) == sizeof cause)
        return error_set(err, "cannot run '%s': %s; check its name, its mode and PATH",
                         child->command[0],
                         cause == ENOENT ? "command not found" : strerror(cause));
    file_close(&child->gate_fd);
    return 0;
}

bool child_has_ended(struct child *child)
{
    int status = 0;

    if (child->pid != 0 && waitpid(child->pid, &status, WNOHANG) == child->pid) {
        child->exit_status =
            WIFSIGNALED(status) ? SIGNAL_STATUS_BASE + WTERMSIG(status) : WEXITSTATUS(status);
        child->pid = 0;
    }
    return child->pid == 0;
}

#include "device/engine/stop_signals.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

int stop_signals_open(struct error *err)
{
    struct sigaction hangup;
    sigset_t signals;

    /* A dead pipe and a file at its size limit are then errors that we can explain. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGQUIT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGCHLD);
    /* Under nohup, a hang-up is to change nothing. */
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);

    const int fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    if (fd < 0)
        return error_set(err, "cannot watch for signals: %s; raise ulimit -n", strerror(errno));
    return fd;
}

int stop_signals_take(int fd, pid_t child)
{
    struct signalfd_siginfo info;

    while (read(fd, &info, sizeof info) == sizeof info) {
        if (info.ssi_signo == SIGCHLD)
            continue;
        /* A terminal's keys reach the whole process group; its hang-up only the session's leader.
         */
        const bool from_keyboard = info.ssi_code == SI_KERNEL && info.ssi_signo != SIGHUP;
        if (child != 0 && !from_keyboard && (pid_t)info.ssi_pid != child)
            kill(child, (int)info.ssi_signo);
        return (int)info.ssi_signo;
    }
    return 0;
}

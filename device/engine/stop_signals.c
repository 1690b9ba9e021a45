#include "device/engine/stop_signals.h"

#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/array.h"
#include "base/signals.h"

int stop_signals_open(struct error *err)
{
    static const int numbers[] = { SIGINT, SIGQUIT, SIGTERM, SIGCHLD };

    /* A dead pipe and a file at its size limit are then errors that we can explain. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return signals_open(numbers, COUNT_OF(numbers), err);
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

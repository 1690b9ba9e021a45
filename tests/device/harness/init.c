/* Process 1 of a board, once boot.sh is done. It runs the PC's commands and reaps orphans.
 *
 * The PC writes a shell script as /share/.jobs/JOB and sends the line "JOB UID" on the port that
 * is standard input and output here. The answers are "started JOB PID" and "ended JOB STATUS".
 * The script runs in a session of its own, and writes to JOB.out and JOB.err. */
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_RUNNING = 256,
    MAX_SCRIPT_BYTES = 100000,
    STATUS_NOT_RUN = 126,
};

static struct {
    unsigned long job;
    pid_t pid;
} running[MAX_RUNNING];

static int open_job_file(unsigned long job, const char *suffix, int flags)
{
    char path[64];

    snprintf(path, sizeof path, "/share/.jobs/%lu%s", job, suffix);
    return open(path, flags | O_CLOEXEC);
}

static bool replace(int target, int fd)
{
    return fd >= 0 && dup2(fd, target) == target;
}

static void become_script(unsigned long job, uid_t uid)
{
    static char script[MAX_SCRIPT_BYTES + 1];
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    if (replace(STDIN_FILENO, open("/dev/null", O_RDONLY | O_CLOEXEC)) &&
        replace(STDOUT_FILENO, open_job_file(job, ".out", O_WRONLY | O_APPEND)) &&
        replace(STDERR_FILENO, open_job_file(job, ".err", O_WRONLY | O_APPEND)) &&
        read(open_job_file(job, "", O_RDONLY), script, MAX_SCRIPT_BYTES) > 0 &&
        setgroups(0, NULL) == 0 && setgid(uid) == 0 && setuid(uid) == 0)
        execl("/bin/sh", "sh", "-c", script, (char *)NULL);
    perror("cannot run the script");
    _exit(STATUS_NOT_RUN);
}

/* MAX_RUNNING when there is none; a free place has pid 0. */
static size_t place_of(pid_t pid)
{
    size_t place = 0;

    while (place < MAX_RUNNING && running[place].pid != pid)
        place++;
    return place;
}

static void start_job(void)
{
    char line[64];
    char *rest = NULL;

    if (!fgets(line, sizeof line, stdin))
        exit(EXIT_SUCCESS); /* the PC has gone; the kernel's panic ends the emulator */

    const unsigned long job = strtoul(line, &rest, 10);
    const size_t place = place_of(0);
    const pid_t pid = place < MAX_RUNNING ? fork() : -1;

    if (pid == 0)
        become_script(job, (uid_t)strtoul(rest, NULL, 10));
    dprintf(STDOUT_FILENO, "started %lu %d\n", job, pid);
    if (pid < 0) {
        dprintf(STDOUT_FILENO, "ended %lu %d\n", job, STATUS_NOT_RUN);
        return;
    }
    running[place].job = job;
    running[place].pid = pid;
}

static void reap(void)
{
    int status = 0;

    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        const size_t place = place_of(pid);
        if (place == MAX_RUNNING)
            continue;
        dprintf(STDOUT_FILENO, "ended %lu %d\n", running[place].job,
                WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
        running[place].pid = 0;
    }
}

/* The kernel patches its scheduler when the first perf event opens and when the last one closes.
 * QEMU 7.2 can miss a patch to code that another CPU is running, and a half-patched scheduler
 * panics. So one event stays open for good, from a time when only one CPU runs. */
static bool keep_scheduler_patched(void)
{
    const struct perf_event_attr switches = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof switches,
        .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
    };

    return syscall(SYS_perf_event_open, &switches, 0, -1, -1, PERF_FLAG_FD_CLOEXEC) >= 0;
}

static bool start_other_cpus(void)
{
    glob_t switches = { 0 };
    bool started = true;

    glob("/sys/devices/system/cpu/cpu[1-9]*/online", 0, NULL, &switches);
    for (size_t i = 0; started && i < switches.gl_pathc; i++) {
        const int fd = open(switches.gl_pathv[i], O_WRONLY | O_CLOEXEC);
        started = fd >= 0 && write(fd, "1", 1) == 1 && close(fd) == 0;
    }
    globfree(&switches);
    return started;
}

int main(void)
{
    sigset_t children;

    if (!keep_scheduler_patched() || !start_other_cpus()) {
        perror("cannot prepare the board");
        return EXIT_FAILURE;
    }
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    setvbuf(stdin, NULL, _IONBF, 0); /* or poll would miss a second line */

    struct pollfd sources[] = {
        { .fd = STDIN_FILENO, .events = POLLIN },
        { .fd = signalfd(-1, &children, SFD_CLOEXEC), .events = POLLIN },
    };
    struct signalfd_siginfo notice;

    dprintf(STDOUT_FILENO, "ready 0 0\n");
    while (poll(sources, 2, -1) > 0) {
        if (sources[0].revents)
            start_job();
        if (sources[1].revents && read(sources[1].fd, &notice, sizeof notice) > 0)
            reap();
    }
    return EXIT_FAILURE;
}

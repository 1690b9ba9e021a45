/* Programs that would notice a careless tracer. The first argument names the scene, and the second
 * is its count of rounds. Each prints what it saw. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

enum {
    MS = 1000,
    PATIENCE_MS = 20000,
    MOST_STATUS = 255,
};

DEFINE_BURNER(burn_bursts)
DEFINE_BURNER(burn_steadily)

static volatile sig_atomic_t handled;
static char **command;

static void count_signal(int number)
{
    (void)number;
    handled++;
}

static void pause_us(long time_us)
{
    nanosleep(&(struct timespec){ .tv_nsec = time_us * 1000 }, NULL);
}

static int watch(int fd)
{
    const int epoll_fd = epoll_create1(0);

    epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN });
    return epoll_fd;
}

/* Each side waits in a call that the kernel does not restart by itself. Returns its failures. */
static int bounce(int in_fd, int out_fd, long rounds, pid_t pestered)
{
    const int epoll_fd = watch(in_fd);
    struct epoll_event event;
    int failures = 0;
    char ball = 0;

    for (long i = 0; i < rounds; i++) {
        if (pestered && i % 16 == 0) {
            kill(pestered, SIGWINCH);
            pause_us(100);
        }
        failures += write(out_fd, &ball, 1) != 1;
        failures += epoll_wait(epoll_fd, &event, 1, PATIENCE_MS) != 1;
        failures += read(in_fd, &ball, 1) != 1;
    }
    return failures;
}

/* Two processes are forever entering epoll_wait, and one also gets a signal that it ignores. */
static void wait_often(long rounds)
{
    int there[2];
    int back[2];
    int status = 0;
    char ball = 0;

    if (pipe(there) < 0 || pipe(back) < 0)
        exit(1);
    const pid_t child = fork();
    if (child == 0) {
        status += read(there[0], &ball, 1) != 1;
        status += bounce(there[0], back[1], rounds - 1, 0);
        status += write(back[1], &ball, 1) != 1;
        _exit(status < MOST_STATUS ? status : MOST_STATUS);
    }
    const int failures = bounce(back[0], there[1], rounds, child);
    wait(&status);
    printf("%d failures\n", failures + WEXITSTATUS(status) + WIFSIGNALED(status));
}

/* Every signal must run its handler once, and end the wait that lets it in. */
static void take_signals(long rounds)
{
    const int epoll_fd = epoll_create1(0);
    struct epoll_event event;
    sigset_t blocked;
    sigset_t open;
    long interrupted = 0;

    sigaction(SIGRTMIN, &(struct sigaction){ .sa_handler = count_signal }, NULL);
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGRTMIN);
    sigprocmask(SIG_BLOCK, &blocked, &open);
    if (fork() == 0) {
        for (long i = 0; i < rounds; i++) {
            kill(getppid(), SIGWINCH);
            kill(getppid(), SIGRTMIN);
            pause_us(50);
        }
        _exit(0);
    }
    for (int result = -1; handled < rounds && result != 0;) {
        const long before = handled;
        result = epoll_pwait(epoll_fd, &event, 1, PATIENCE_MS, &open);
        interrupted += result < 0 && errno == EINTR ? handled - before : 0;
    }
    printf("%ld handled, %ld interrupted\n", (long)handled, interrupted);
}

static void *sleep_forever(void *unused)
{
    prctl(PR_SET_NAME, "asleep");
    for (;;)
        pause();
    return unused;
}

static void *work_in_bursts(void *rounds)
{
    prctl(PR_SET_NAME, "bursty");
    for (long i = 0; i < *(const long *)rounds; i++) {
        burn_bursts(MS / 2);
        pause_us(2L * MS);
    }
    return NULL;
}

/* A thread that mostly sleeps uses as much CPU time as one that never does; a third only sleeps. */
static void mix_threads(long rounds)
{
    pthread_t thread;

    pthread_create(&thread, NULL, sleep_forever, NULL);
    pthread_create(&thread, NULL, work_in_bursts, &rounds);
    burn_steadily(rounds * MS / 2);
    pthread_join(thread, NULL);
}

static void *become_command(void *unused)
{
    execv(command[0], command);
    return unused;
}

static void exec_from_thread(long rounds)
{
    pthread_t thread;

    burn_steadily(rounds * MS);
    pthread_create(&thread, NULL, sleep_forever, NULL);
    pthread_create(&thread, NULL, become_command, NULL);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(long rounds);
    } scenes[] = {
        { "waits", wait_often },
        { "signals", take_signals },
        { "mix", mix_threads },
        { "thread-exec", exec_from_thread },
    };

    for (size_t i = 0; argc > 2 && i < sizeof scenes / sizeof scenes[0]; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            command = argv + 3;
            scenes[i].play(strtol(argv[2], NULL, 10));
            return 0;
        }
    }
    return 2;
}

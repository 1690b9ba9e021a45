/* Makes known numbers of calls; for -finstrument-functions. The argument names one of `modes`. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static void *volatile held;
static sigjmp_buf landing;
static volatile sig_atomic_t signals;

APART static void leaf(void)
{
}

static inline __attribute__((always_inline)) void inlined(void)
{
    leaf();
}

APART static void twice(void)
{
    leaf();
    inlined();
}

APART static void nap(void)
{
    usleep(100000);
}

APART static void take(void)
{
    held = malloc(1000);
}

APART static void give_back(void)
{
    free(held);
    held = malloc(300);
}

APART static void plain(void)
{
    for (int i = 0; i < 1000; i++)
        twice();
    nap();
    take();
    give_back();
}

APART static void pong(int depth);

APART static void ping(int depth)
{
    if (depth > 0)
        pong(depth - 1);
}

APART static void pong(int depth)
{
    ping(depth);
    leaf();
}

APART static void deep(void)
{
    ping(5000);
}

APART static void *work(void *unused)
{
    for (int i = 0; i < 50; i++)
        twice();
    pthread_exit(unused);
}

APART static void threads(void)
{
    pthread_t started[5];

    for (int round = 0; round < 20; round++) {
        for (int i = 0; i < 5; i++)
            pthread_create(&started[i], NULL, work, NULL);
        for (int i = 0; i < 5; i++)
            pthread_join(started[i], NULL);
    }
}

APART static void forks(void)
{
    leaf();
    if (fork() == 0) {
        twice();
        _exit(0);
    }
    wait(NULL);
}

APART static void jump(void)
{
    siglongjmp(landing, 1);
}

APART static void on_the_way(void)
{
    jump();
}

/* Its frame is larger than those that were jumped out of. */
APART static void after_jump(void)
{
    volatile char room[2000];

    room[0] = 0;
    (void)room[0];
}

APART static void jumps(void)
{
    for (volatile int i = 0; i < 100; i++) {
        if (sigsetjmp(landing, 0) == 0)
            on_the_way();
        if (i % 2 == 0)
            after_jump();
    }
}

APART static void on_signal(int signal)
{
    if (++signals % 10 == 0 && signal == SIGVTALRM)
        siglongjmp(landing, 1);
}

/* Prints how often the handler and `leaf` ran. */
static void interrupt(int timer, int signal, int wanted)
{
    static volatile long calls;

    sigaction(signal, &(struct sigaction){ .sa_handler = on_signal }, NULL);
    if (sigsetjmp(landing, 1) == 0)
        setitimer(timer, &(struct itimerval){ { 0, 1000 }, { 0, 1000 } }, NULL);
    for (; signals < wanted; calls++)
        leaf();
    sigaction(signal, &(struct sigaction){ .sa_handler = SIG_IGN }, NULL);
    twice();
    printf("%d %ld\n", (int)signals, calls + 2);
}

APART static void interrupted(void)
{
    interrupt(ITIMER_REAL, SIGALRM, 200);
}

APART static void jumped_out_of(void)
{
    interrupt(ITIMER_VIRTUAL, SIGVTALRM, 55);
}

APART static void crash(void)
{
    twice();
    usleep(100000);
    raise(SIGKILL);
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {
        { "plain", plain },
        { "deep", deep },
        { "threads", threads },
        { "forks", forks },
        { "jumps", jumps },
        { "interrupted", interrupted },
        { "jumped-out-of", jumped_out_of },
        { "crash", crash },
    };

    for (size_t i = 0; count > 1 && i < sizeof modes / sizeof modes[0]; i++) {
        if (strcmp(words[1], modes[i].name) == 0) {
            modes[i].run();
            return 0;
        }
    }
    return 2;
}

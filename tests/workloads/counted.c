/* Makes a known number of calls to its own functions and to getppid, in threads and in children.
 *
 * "counted N": main calls counted_tick N times, each of two threads 2N, a child 3N and a grandchild
 * 4N; then the child, which outlives the grandchild, N more, and main N more. Each call makes one
 * getppid. Main calls counted_tock 7 times.
 *
 * "counted N wait": the same, with the threads made first and begun when the file "go" exists.
 *
 * "counted N forks": calls counted_tick N times, each after a child has come and gone.
 *
 * "counted N load LIBRARY": loads the library, and calls nothing. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

void counted_tick(void);
void counted_tock(void);

static long calls;
static bool waits;

__attribute__((noinline)) void counted_tick(void)
{
    syscall(SYS_getppid);
    __asm__ volatile("");
}

__attribute__((noinline)) void counted_tock(void)
{
    __asm__ volatile("");
}

static void tick(long times)
{
    while (waits && access("go", F_OK) != 0)
        usleep(10000);
    for (long i = 0; i < times * calls; i++)
        counted_tick();
}

static void *work(void *name)
{
    prctl(PR_SET_NAME, name);
    tick(2);
    return NULL;
}

/* True in the child. The parent returns when that has ended. */
static bool fork_as(const char *name)
{
    const pid_t child = fork();

    if (child < 0)
        abort();
    if (child == 0)
        prctl(PR_SET_NAME, name);
    else
        waitpid(child, NULL, 0);
    return child == 0;
}

static int tick_between_children(void)
{
    for (long i = 0; i < calls; i++) {
        if (fork_as("brief"))
            _exit(0);
        counted_tick();
    }
    return 0;
}

int main(int argc, char **argv)
{
    char names[2][8] = { "first", "second" };
    pthread_t threads[2];

    if (argc > 3 && strcmp(argv[2], "load") == 0)
        return dlopen(argv[3], RTLD_NOW) ? 0 : 1;
    calls = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    if (argc > 2 && strcmp(argv[2], "forks") == 0)
        return tick_between_children();
    waits = argc > 2;
    for (size_t i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, work, names[i]);
    puts("ready");
    fflush(stdout);
    tick(1);
    for (size_t i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);

    if (fork_as("child")) {
        tick(3);
        if (fork_as("grandchild")) {
            tick(4);
            _exit(0);
        }
        tick(1);
        _exit(0);
    }
    tick(1);
    for (int i = 0; i < 7; i++)
        counted_tock();
    return 0;
}

/* Many tasks at once. "storm forks N" has N short-lived children, half of which run this program
 * anew. "storm threads N" starts N threads, prints a line, and lets them work when input comes or
 * ends. They take turns, so that they do not starve other tests. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

enum {
    CHILDREN_AT_ONCE = 4,
    CHILD_WORK_US = 4000,
    THREAD_WORK_US = 1500,
    THREAD_STACK_BYTES = 128 * 1024,
};

DEFINE_BURNER(burn_forked)
DEFINE_BURNER(burn_anew)
DEFINE_BURNER(burn_thread)

static sem_t turn;

static void fork_children(long count)
{
    for (long i = 0; i < count; i++) {
        if (i >= CHILDREN_AT_ONCE)
            wait(NULL);
        if (fork() != 0)
            continue;
        if (i % 2)
            execl("/proc/self/exe", "storm", "anew", "0", (char *)NULL);
        burn_forked(CHILD_WORK_US);
        _exit(0);
    }
    while (wait(NULL) > 0)
        continue;
}

static void *work(void *unused)
{
    sem_wait(&turn);
    burn_thread(THREAD_WORK_US);
    sem_post(&turn);
    return unused;
}

static int start_threads(long count)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    sem_init(&turn, 0, 0);
    for (long i = 0; i < count; i++) {
        if (pthread_create(&thread, &attributes, work, NULL) != 0)
            return 1;
    }
    puts("ready");
    fflush(stdout);
    getchar();
    sem_post(&turn);
    pthread_exit(NULL);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    if (strcmp(argv[1], "threads") == 0)
        return start_threads(strtol(argv[2], NULL, 10));
    if (strcmp(argv[1], "forks") == 0)
        fork_children(strtol(argv[2], NULL, 10));
    else
        burn_anew(CHILD_WORK_US);
    return 0;
}

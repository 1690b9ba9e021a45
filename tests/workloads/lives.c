/* Processes and threads that are hard to keep apart. The first argument names the scene. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

enum {
    MS = 1000,
    CROWD = 200,
    RENAMES = 20000
};

DEFINE_BURNER(burn_parent)
DEFINE_BURNER(burn_child)
DEFINE_BURNER(burn50)
DEFINE_BURNER(burn30)
DEFINE_BURNER(burn20)

static void await_line(void)
{
    puts("ready");
    fflush(stdout);
    if (getchar() == EOF)
        exit(0);
}

static void *burn_in_thread(void *name)
{
    prctl(PR_SET_NAME, name);
    burn_child(300 * MS);
    return NULL;
}

static void rename_self(char **arguments)
{
    (void)arguments;
    prctl(PR_SET_NAME, "a");
    burn_parent(300 * MS);
    prctl(PR_SET_NAME, "b");
    burn_parent(300 * MS);
}

/* Splits so many milliseconds 50/30/20, in one stretch each. */
static void split(char **arguments)
{
    const long percent_us = strtol(arguments[0], NULL, 10) * MS / 100;

    burn50(50 * percent_us);
    burn30(30 * percent_us);
    burn20(20 * percent_us);
}

static void (*load(const char *path, void **handle))(long)
{
    *handle = dlopen(path, RTLD_NOW);
    if (!*handle)
        exit(1);
    return *(void (**)(long))dlsym(*handle, "plug_in_entry");
}

/* Prints where each plug-in's function lay. */
static void swap_plug_ins(char **paths)
{
    for (; *paths; paths++) {
        void *handle = NULL;
        void (*burn)(long) = load(*paths, &handle);
        printf("%lx\n", (unsigned long)burn);
        burn(300 * MS);
        dlclose(handle);
    }
}

static void fork_without_exec(char **paths)
{
    void *handle = NULL;
    void (*burn)(long) = load(paths[0], &handle);

    if (fork() == 0) {
        burn(300 * MS);
        _exit(0);
    }
    burn_parent(300 * MS);
    wait(NULL);
}

/* One thread from before the recording, and one from after its start. */
static void *burn_when_told(void *name)
{
    await_line();
    return burn_in_thread(name);
}

static void old_and_new_threads(char **arguments)
{
    static char old_name[] = "old";
    static char new_name[] = "new";
    pthread_t thread;

    (void)arguments;
    pthread_create(&thread, NULL, burn_when_told, old_name);
    pthread_join(thread, NULL);
    pthread_create(&thread, NULL, burn_in_thread, new_name);
    pthread_join(thread, NULL);
}

static pthread_barrier_t crowd_gate;
static void (*crowd_burn)(long);

static void *join_crowd(void *unused)
{
    prctl(PR_SET_NAME, "crowd");
    pthread_barrier_wait(&crowd_gate);
    crowd_burn(3 * MS);
    return unused;
}

/* Overflows the ring of task events, then loads a plug-in and starts threads that nobody hears of.
 */
static void crowd(char **paths)
{
    pthread_t threads[CROWD];
    void *handle = NULL;

    await_line();
    for (int i = 0; i < RENAMES; i++)
        prctl(PR_SET_NAME, "lives");
    crowd_burn = load(paths[0], &handle);
    pthread_barrier_init(&crowd_gate, NULL, CROWD + 1);
    for (int i = 0; i < CROWD; i++)
        pthread_create(&threads[i], NULL, join_crowd, NULL);
    await_line();
    pthread_barrier_wait(&crowd_gate);
    for (int i = 0; i < CROWD; i++)
        pthread_join(threads[i], NULL);
}

static long wall_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000L + now.tv_nsec / 1000;
}

/* Spins while the wall clock's microsecond within its millisecond lies in [from_us, to_us). */
#define DEFINE_PHASE(name, from_us, to_us)                                                         \
    __attribute__((noinline)) void name(void)                                                      \
    {                                                                                              \
        static volatile unsigned long kept;                                                        \
        for (long us = wall_us() % MS; us >= (from_us) && us < (to_us); us = wall_us() % MS) {     \
            for (int i = 0; i < 2000; i++)                                                         \
                kept = kept * 31 + 1;                                                              \
        }                                                                                          \
    }

DEFINE_PHASE(burn_tick, 0, 200)
DEFINE_PHASE(burn_rest, 200, MS)

/* Works in one function for the first 200 us of every millisecond of the clock, and in another for
 * the rest. Prints the first one's true share of the CPU time. */
static void lockstep(char **arguments)
{
    const long end_us = thread_cpu_us() + 2000 * MS;
    long tick_us = 0;

    (void)arguments;
    for (long now_us = thread_cpu_us(); now_us < end_us; now_us = thread_cpu_us()) {
        burn_tick();
        tick_us += thread_cpu_us() - now_us;
        burn_rest();
    }
    printf("%.1f\n", 100.0 * (double)tick_us / (2000 * MS));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(char **arguments);
    } scenes[] = {
        { "rename", rename_self },          { "split", split },
        { "plug-ins", swap_plug_ins },      { "fork", fork_without_exec },
        { "threads", old_and_new_threads }, { "crowd", crowd },
        { "lockstep", lockstep },
    };

    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof scenes[0]; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].play(argv + 2);
            return 0;
        }
    }
    return 2;
}

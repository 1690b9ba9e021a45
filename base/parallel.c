#include "base/parallel.h"

#include <sched.h>
#include <stdbool.h>

#include "base/array.h"
#include "base/thread.h"

enum {
    LEAST_STEPS_A_PART = 1 << 18 /* far more work than starting a thread */
};

struct part {
    void (*work)(void *context, size_t part);
    void *context;
    size_t number;
    pthread_t thread;
    bool started;
};

size_t parallel_parts(size_t steps)
{
    const size_t wanted = MIN_OF(steps / LEAST_STEPS_A_PART, PARALLEL_MAX_PARTS);
    cpu_set_t cpus;

    if (wanted < 2 || sched_getaffinity(0, sizeof cpus, &cpus) < 0)
        return 1;
    return MIN_OF(wanted, (size_t)CPU_COUNT(&cpus));
}

static void *run_part(void *argument)
{
    const struct part *part = argument;

    part->work(part->context, part->number);
    return NULL;
}

void parallel_run(size_t parts, void (*work)(void *context, size_t part), void *context)
{
    struct part all[PARALLEL_MAX_PARTS];
    struct error ignored;

    for (size_t i = 0; i < parts; i++) {
        all[i] = (struct part){ work, context, .number = i };
        all[i].started =
            i > 0 && thread_start(&all[i].thread, "query", run_part, &all[i], &ignored) == 0;
    }
    for (size_t i = 0; i < parts; i++) {
        if (all[i].started)
            pthread_join(all[i].thread, NULL);
        else
            work(context, i);
    }
}

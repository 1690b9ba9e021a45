/* Frequencies, temperatures, interrupts, GPU use and the user's own numbers. */
#include <stdlib.h>

#include "base/text.h"
#include "device/sampler/traces/counter_source.h"

/* The user's come first, so that the bound on counters never leaves them out. */
static const struct counter_source *const sources[] = {
    &user_counters,
    &sensor_counters,
    &gpu_counters,
    &interrupt_counters,
};

struct counters {
    const struct trace_host *host;
    struct counter_table table;
    void *states[COUNT_OF(sources)]; /* NULL for a source that has nothing to read */
};

static void close_source(struct counters *counters, size_t index)
{
    if (counters->states[index])
        sources[index]->close(counters->states[index]);
    free(counters->states[index]);
    counters->states[index] = NULL;
}

static void close_counters(void *trace)
{
    struct counters *counters = trace;

    for (size_t i = 0; i < COUNT_OF(sources); i++)
        close_source(counters, i);
    counter_table_deinit(&counters->table);
    free(counters);
}

/* Returns how many have something to read, or -1. */
static int open_sources(struct counters *counters, struct error *err)
{
    int count = 0;

    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        counters->states[i] = calloc(1, sources[i]->state_size);
        if (!counters->states[i])
            return error_no_memory(err);

        const int found = sources[i]->open(counters->states[i], counters->host, err);
        if (found < 0)
            return -1;
        if (found == 0)
            close_source(counters, i);
        count += found;
    }
    return count;
}

static void *open_counters(const struct trace_host *host, bool *fatal, struct error *err)
{
    struct counters *counters = trace_allocate(sizeof *counters, fatal, err);

    if (!counters)
        return NULL;
    counters->host = host;
    counters->table.journal = host->journal;

    const int found = open_sources(counters, err);
    if (found > 0)
        return counters;
    *fatal = found < 0;
    if (found == 0)
        error_set(err, "/sys and /proc show no frequency, temperature, interrupt or GPU; mount "
                       "them, or name a file with --counter");
    close_counters(counters);
    return NULL;
}

static uint64_t read_counters(void *trace, enum trace_moment moment, uint64_t now_ns)
{
    struct counters *counters = trace;

    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        if (counters->states[i])
            sources[i]->read(counters->states[i], &counters->table, now_ns);
    }
    counter_table_settle(&counters->table, moment, now_ns);
    return trace_next_ns(counters->host, counters->host->settings->counter_interval_ms, now_ns);
}

static void describe_counters(const void *trace, char *out, size_t size)
{
    const struct counters *counters = trace;

    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        if (!counters->states[i])
            continue;
        text_append(out, size, "%s", *out ? ", " : "");
        sources[i]->describe(counters->states[i], out, size);
    }
}

static bool wants_counters(const struct settings *settings)
{
    return settings->counters || settings->counter_list[0];
}

const struct trace_ops counters_trace = {
    .name = "counters",
    .is_wanted = wants_counters,
    .open = open_counters,
    .read = read_counters,
    .close = close_counters,
    .describe = describe_counters,
    .is_paced = true,
};

/* The scheduling policy, priority and nice value of every recorded thread. */
#include <stdlib.h>

#include "base/text.h"
#include "device/sampler/process_copy.h"
#include "device/sampler/trace.h"

/* Many threads live for less than the trace's interval, so new ones are read sooner. */
enum {
    NEW_THREADS_INTERVAL_MS = 250
};

/* The records are copies, as the last word about a thread comes after its end. */
struct watched_thread {
    struct process_copy process;
    struct record_thread thread;
    char name[TASK_NAME_BYTES];
    struct record_priority stored;
};

struct priorities {
    const struct trace_host *host;
    struct object_map watched; /* by tid */
    uint64_t next_round_ns;
};

static void put_stored(const struct priorities *priorities, struct watched_thread *watched,
                       uint32_t phase, uint64_t time_ns)
{
    struct journal *journal = priorities->host->journal;

    watched->stored.time_ns = MAX_OF(watched->stored.time_ns, journal_time(journal, time_ns));
    watched->stored.phase = phase;
    journal_put(journal, &(struct record){ .type = RECORD_PRIORITY, .priority = watched->stored });
}

static void copy_thread(struct watched_thread *watched, const struct thread *thread)
{
    process_copy_take(&watched->process, thread->process);
    text_copy(watched->name, sizeof watched->name, thread->name);
    watched->thread = thread->record;
    watched->thread.process = &watched->process.record;
    watched->thread.name = watched->name;
    watched->stored.thread = &watched->thread;
}

static void forget_ended(struct priorities *priorities, uint64_t now_ns)
{
    const struct tasks *tasks = priorities->host->tasks;

    for (size_t i = priorities->watched.entries.count; i-- > 0;) {
        struct watched_thread *watched = priorities->watched.entries.items[i].object;
        const struct thread *thread = object_map_get(&tasks->threads, watched->thread.tid);
        const bool is_same = thread && thread->process->record.id == watched->process.record.id;

        if (is_same)
            copy_thread(watched, thread);
        if (is_same && thread->ended_ns == 0)
            continue;
        put_stored(priorities, watched, PHASE_GONE,
                   is_same ? thread->ended_ns
                           : process_copy_end_ns(&watched->process, tasks, now_ns));
        object_map_remove(&priorities->watched, watched->thread.tid);
        free(watched);
    }
}

static struct watched_thread *watch(struct priorities *priorities, const struct thread *thread)
{
    struct watched_thread *watched = calloc(1, sizeof *watched);

    if (!watched || !object_map_add(&priorities->watched, thread->record.tid, watched)) {
        free(watched);
        journal_fail_memory(priorities->host->journal);
        return NULL;
    }
    copy_thread(watched, thread);
    return watched;
}

static void read_thread(struct priorities *priorities, const struct thread *thread,
                        struct watched_thread *watched, enum trace_moment moment, uint64_t now_ns)
{
    const bool is_new = !watched;
    bool has_changed = false;
    struct procfs_stat stat;
    uint32_t phase = 0;

    if (procfs_read_stat(thread->process->record.pid, thread->record.tid, &stat)) {
        watched = is_new ? watch(priorities, thread) : watched;
        if (!watched)
            return;
        has_changed = watched->stored.policy != stat.policy ||
                      watched->stored.priority != stat.priority ||
                      watched->stored.nice != stat.nice;
        watched->stored.policy = stat.policy;
        watched->stored.priority = stat.priority;
        watched->stored.nice = stat.nice;
    }
    if (watched && trace_phase(moment, is_new, has_changed, &phase))
        put_stored(priorities, watched, phase, now_ns);
}

static uint64_t read_priorities(void *trace, enum trace_moment moment, uint64_t now_ns)
{
    struct priorities *priorities = trace;
    const struct trace_host *host = priorities->host;
    const bool reads_all = moment != TRACE_DUE || now_ns >= priorities->next_round_ns;

    forget_ended(priorities, now_ns);
    for (size_t i = 0; i < host->tasks->threads.entries.count; i++) {
        const struct thread *thread = host->tasks->threads.entries.items[i].object;
        struct watched_thread *watched = object_map_get(&priorities->watched, thread->record.tid);

        if (thread->ended_ns == 0 && process_is_live(thread->process) && (reads_all || !watched))
            read_thread(priorities, thread, watched, moment, now_ns);
    }
    priorities->next_round_ns = trace_next_ns(host, host->settings->priority_interval_ms, now_ns);
    return MIN_OF(priorities->next_round_ns, trace_next_ns(host, NEW_THREADS_INTERVAL_MS, now_ns));
}

static void *open_priorities(const struct trace_host *host, bool *fatal, struct error *err)
{
    struct priorities *priorities = trace_allocate(sizeof *priorities, fatal, err);

    if (priorities)
        priorities->host = host;
    return priorities;
}

static void close_priorities(void *trace)
{
    struct priorities *priorities = trace;

    for (size_t i = 0; i < priorities->watched.entries.count; i++)
        free(priorities->watched.entries.items[i].object);
    object_map_deinit(&priorities->watched);
    free(priorities);
}

static void describe_priorities(const void *trace, char *out, size_t size)
{
    (void)trace;
    text_copy(out, size, "policy, priority and nice of each thread");
}

static bool wants_priorities(const struct settings *settings)
{
    return settings->priority;
}

const struct trace_ops priority_trace = {
    .name = "priority",
    .is_wanted = wants_priorities,
    .open = open_priorities,
    .read = read_priorities,
    .close = close_priorities,
    .describe = describe_priorities,
    .is_paced = true,
};

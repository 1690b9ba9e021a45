#include "device/sampler/tasks.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "device/sampler/process_maps.h"

static const char unknown_name[] = "[unknown]";

static bool is_stand_in(uint32_t pid)
{
    return pid == 0 || pid == PID_HIDDEN;
}

bool process_is_live(const struct process *process)
{
    return process->live_threads > 0 && !is_stand_in(process->record.pid);
}

static void remove_thread(struct tasks *tasks, struct thread *thread)
{
    *thread->link = thread->next;
    if (thread->next)
        thread->next->link = thread->link;
    object_map_remove(&tasks->threads, thread->record.tid);
    free(thread);
}

static void remove_process(struct tasks *tasks, struct process *process)
{
    for (struct thread *thread = process->threads, *next = NULL; thread; thread = next) {
        next = thread->next;
        remove_thread(tasks, thread);
    }
    object_map_remove(&tasks->processes, process->record.pid);
    address_space_deinit(&process->space);
    binary_release(process->generated);
    free(process);
}

void tasks_deinit(struct tasks *tasks)
{
    while (tasks->processes.entries.count > 0)
        remove_process(tasks, tasks->processes.entries.items[0].object);
    object_map_deinit(&tasks->processes);
    object_map_deinit(&tasks->threads);
}

static void end_thread(struct tasks *tasks, struct thread *thread, uint64_t time_ns)
{
    struct process *process = thread->process;
    struct record exit = { .type = RECORD_EXIT };

    if (thread->ended_ns != 0)
        return;
    thread->ended_ns = MAX_OF(time_ns, 1);
    exit.exit = (struct record_exit){ journal_time(tasks->journal, time_ns), &process->record };
    /* A fork's short life before its exec is of interest only for its samples. */
    if (--process->live_threads == 0 && !process->has_parent_s_name)
        journal_put(tasks->journal, &exit);
}

static void end_process(struct tasks *tasks, struct process *process, uint64_t time_ns)
{
    for (struct thread *thread = process->threads; thread; thread = thread->next)
        end_thread(tasks, thread, time_ns);
}

/* Whatever had the pid before is over. */
static struct process *add_process(struct tasks *tasks, uint32_t pid, const char *name,
                                   uint64_t time_ns)
{
    struct process *process = calloc(1, sizeof *process);
    struct process *earlier = object_map_get(&tasks->processes, pid);

    if (process)
        text_copy(process->name, sizeof process->name, name);
    if (earlier) {
        end_process(tasks, earlier, time_ns);
        remove_process(tasks, earlier);
    }
    if (!process || !object_map_add(&tasks->processes, pid, process)) {
        free(process);
        journal_fail_memory(tasks->journal);
        return NULL;
    }
    process->record = (struct record_process){ ++tasks->last_process_id, pid, process->name };
    return process;
}

static struct thread *add_thread(struct tasks *tasks, struct process *process, uint32_t tid,
                                 const char *name, uint64_t time_ns)
{
    struct thread *thread = process ? calloc(1, sizeof *thread) : NULL;
    struct thread *earlier = object_map_get(&tasks->threads, tid);

    if (thread) {
        text_copy(thread->name, sizeof thread->name, name);
        process->live_threads++;
    }
    if (earlier) {
        end_thread(tasks, earlier, time_ns);
        remove_thread(tasks, earlier);
    }
    if (!thread || !object_map_add(&tasks->threads, tid, thread)) {
        free(thread);
        journal_fail_memory(tasks->journal);
        return NULL;
    }
    thread->record =
        (struct record_thread){ ++tasks->last_thread_id, &process->record, tid, thread->name };
    thread->process = process;
    thread->next = process->threads;
    thread->link = &process->threads;
    if (thread->next)
        thread->next->link = &thread->next;
    process->threads = thread;
    return thread;
}

static struct thread *known_thread(const struct tasks *tasks, uint32_t pid, uint32_t tid)
{
    struct thread *thread = object_map_get(&tasks->threads, tid);

    return thread && thread->process->record.pid == pid ? thread : NULL;
}

static void rename_thread(struct tasks *tasks, struct thread *thread, const char *name)
{
    struct process *process = thread->process;

    if (strcmp(thread->name, name) == 0)
        return;
    text_copy(thread->name, sizeof thread->name, name);
    thread->record.id = ++tasks->last_thread_id;

    /* A server's worker or a zygote's child has no name of its own but the one that it takes. */
    if (process->has_parent_s_name && thread->record.tid == process->record.pid) {
        text_copy(process->name, sizeof process->name, name);
        journal_put(tasks->journal,
                    &(struct record){ .type = RECORD_PROCESS, .process = process->record });
    }
}

/* From /proc */

static void read_threads(struct tasks *tasks, struct process *process, const struct pid_list *tids,
                         uint64_t time_ns)
{
    const uint32_t pid = process->record.pid;
    struct procfs_stat stat;

    for (size_t i = 0; i < tids->ids.count; i++) {
        const uint32_t tid = tids->ids.items[i];
        const struct thread *thread = known_thread(tasks, pid, tid);
        if (!thread && procfs_read_stat(pid, tid, &stat) && procfs_is_alive(&stat))
            add_thread(tasks, process, tid, stat.name, time_ns);
    }
}

static void check_threads(struct tasks *tasks, const struct process *process)
{
    const uint64_t now_ns = clock_now_ns();
    struct procfs_stat stat;

    for (struct thread *thread = process->threads; thread; thread = thread->next) {
        if (procfs_read_stat(process->record.pid, thread->record.tid, &stat) &&
            procfs_is_alive(&stat))
            rename_thread(tasks, thread, stat.name);
        else
            end_thread(tasks, thread, now_ns);
    }
}

void tasks_read_process(struct tasks *tasks, uint32_t pid, uint64_t time_ns)
{
    struct process *process = object_map_get(&tasks->processes, pid);
    struct pid_list tids = { 0 };
    struct procfs_stat stat;
    const bool exists = procfs_read_stat(pid, pid, &stat) && procfs_list_threads(pid, &tids);
    const bool was_known = process != NULL;
    const bool is_same = process && (!exists || process_maps_still_hold(tasks, process));

    if (!is_same && exists)
        process = add_process(tasks, pid, stat.name, time_ns);
    if (process) {
        read_threads(tasks, process, &tids, time_ns);
        if (is_same)
            check_threads(tasks, process);
        /* One that has gone may have run anything since we last heard of it; and of one that
         * exec'd unseen, we cannot tell which of its programs an earlier sample was in. */
        if (exists)
            process_maps_read(tasks, process, was_known && !is_same);
        else
            address_space_deinit(&process->space);
    }
    ARRAY_DEINIT(&tids.ids);
}

void tasks_rescan(struct tasks *tasks, uint64_t time_ns)
{
    /* Several rings may tell of one gap. */
    if (time_ns < tasks->uncertain_until_ns)
        return;
    tasks->uncertain_until_ns = clock_now_ns();
    for (size_t i = tasks->processes.entries.count; i > 0; i--) {
        const struct process *process = tasks->processes.entries.items[i - 1].object;
        if (process_is_live(process))
            tasks_read_process(tasks, process->record.pid, time_ns);
    }
}

struct thread *tasks_thread(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
    struct thread *thread = known_thread(tasks, pid, tid);
    struct procfs_stat stat;

    if (thread)
        return thread;
    if (!is_stand_in(pid) && !object_map_get(&tasks->processes, pid))
        tasks_read_process(tasks, pid, 0);
    thread = known_thread(tasks, pid, tid);
    if (thread)
        return thread;

    const char *name = pid == 0 ? "(idle)" : unknown_name;
    const bool is_listed = !is_stand_in(pid) && procfs_read_stat(pid, tid, &stat);
    struct process *process = object_map_get(&tasks->processes, pid);
    if (!process)
        process = add_process(tasks, pid, name, 0);
    thread = add_thread(tasks, process, tid, is_listed ? stat.name : name, 0);
    /* Its exit may have passed unseen, and then nothing else would ever remove it. */
    if (thread && !is_stand_in(pid) && !(is_listed && procfs_is_alive(&stat))) {
        thread->ended_ns = clock_now_ns();
        thread->process->live_threads--;
    }
    return thread;
}

/* From events */

static void fork_process(struct tasks *tasks, const struct event *event, const char *name,
                         const struct process *parent)
{
    struct process *child =
        add_process(tasks, event->pid, parent ? parent->name : name, event->time_ns);

    if (!add_thread(tasks, child, event->tid, name, event->time_ns))
        return;
    child->born_ns = event->time_ns;
    child->has_parent_s_name = true;
    if (parent)
        process_maps_inherit(tasks, child, parent, event->time_ns);
    /* Its exec may be among the events that were lost. */
    if (!parent || event->time_ns < tasks->uncertain_until_ns)
        tasks_read_process(tasks, event->pid, event->time_ns);
}

static void apply_fork(struct tasks *tasks, const struct event *event)
{
    const struct thread *parent = known_thread(tasks, event->parent.pid, event->parent.tid);
    struct process *process = object_map_get(&tasks->processes, event->pid);
    char name[TASK_NAME_BYTES];

    text_copy(name, sizeof name, parent ? parent->name : unknown_name);
    if (event->pid == event->tid)
        fork_process(tasks, event, name, parent ? parent->process : NULL);
    else if (process && parent)
        add_thread(tasks, process, event->tid, name, event->time_ns);
    else
        tasks_thread(tasks, event->pid, event->tid);
}

static void apply_exec(struct tasks *tasks, const struct event *event)
{
    struct process *process = add_process(tasks, event->pid, event->text, event->time_ns);

    if (add_thread(tasks, process, event->tid, event->text, event->time_ns))
        process->born_ns = event->time_ns;
}

void tasks_apply(struct tasks *tasks, const struct event *event)
{
    struct thread *thread = known_thread(tasks, event->pid, event->tid);

    if (is_stand_in(event->pid))
        return;
    if (event->kind == EVENT_FORK) {
        apply_fork(tasks, event);
    } else if (event->kind == EVENT_EXEC) {
        apply_exec(tasks, event);
    } else if (event->kind == EVENT_EXIT) {
        if (thread)
            end_thread(tasks, thread, event->time_ns);
    } else {
        thread = tasks_thread(tasks, event->pid, event->tid);
        if (thread && event->kind == EVENT_NAME)
            rename_thread(tasks, thread, event->text);
        else if (thread)
            process_maps_add(tasks, thread->process, event);
    }
}

void tasks_sweep(struct tasks *tasks, uint64_t time_ns)
{
    for (size_t i = tasks->threads.entries.count; i > 0; i--) {
        struct thread *thread = tasks->threads.entries.items[i - 1].object;
        if (thread->ended_ns != 0 && thread->ended_ns < time_ns)
            remove_thread(tasks, thread);
    }
    for (size_t i = tasks->processes.entries.count; i > 0; i--) {
        struct process *process = tasks->processes.entries.items[i - 1].object;
        if (!process->threads)
            remove_process(tasks, process);
    }
}

#include "device/sampler/off_cpu.h"

#include <stdlib.h>
#include <string.h>

struct wait {
    uint32_t process_id;
    uint32_t cpu;
    uint64_t since_ns; /* 0 while the thread runs */
    bool preempted;
    enum stack_end end;
    ARRAY(struct stack_frame) frames;
};

static void wait_free(struct wait *wait)
{
    ARRAY_DEINIT(&wait->frames);
    free(wait);
}

void off_cpu_deinit(struct off_cpu *trace)
{
    for (size_t i = 0; i < trace->waits.entries.count; i++)
        wait_free(trace->waits.entries.items[i].object);
    object_map_deinit(&trace->waits);
}

static struct wait *wait_of(struct off_cpu *trace, const struct thread *thread)
{
    struct wait *wait = object_map_get(&trace->waits, thread->record.tid);

    if (!wait) {
        wait = calloc(1, sizeof *wait);
        if (!wait || !object_map_add(&trace->waits, thread->record.tid, wait)) {
            free(wait);
            journal_fail_memory(trace->tasks->journal);
            return NULL;
        }
    }
    if (wait->process_id != thread->process->record.id) {
        wait->process_id = thread->process->record.id;
        wait->since_ns = 0;
        wait->frames.count = 0;
    }
    return wait;
}

static void keep_stack(struct wait *wait, const struct stack *stack)
{
    wait->since_ns = 0;
    wait->frames.count = 0;
    if (!ARRAY_RESERVE(&wait->frames, stack->count))
        return;
    memcpy(wait->frames.items, stack->frames, stack->count * sizeof *stack->frames);
    wait->frames.count = stack->count;
    wait->end = stack->end;
}

static void store(struct off_cpu *trace, const struct thread *thread, const struct wait *wait,
                  uint64_t until_ns)
{
    struct journal *journal = trace->tasks->journal;
    struct stack_frame nowhere = { 0 };
    struct stack stack = { wait->frames.items, wait->frames.count, wait->end };
    struct record record = { .type = RECORD_OFF_CPU };

    if (wait->since_ns == 0 || until_ns <= wait->since_ns)
        return;
    if (stack.count == 0)
        stack = (struct stack){ &nowhere, 1, STACK_CUT };
    record.off_cpu = (struct record_off_cpu){
        .time_ns = journal_time(journal, wait->since_ns),
        .duration_ns = until_ns - wait->since_ns,
        .cpu = wait->cpu,
        .thread = &thread->record,
        .stack = stacks_link(trace->stacks, thread->process, &stack),
        .preempted = wait->preempted,
    };
    journal_put(journal, &record);
}

void off_cpu_apply(struct off_cpu *trace, struct thread *thread, const struct event *event)
{
    struct wait *wait = wait_of(trace, thread);

    if (!wait)
        return;
    if (event->kind == EVENT_WAIT_STACK) {
        const struct stack stack = stacks_take(trace->stacks, thread->process, event, true);
        keep_stack(wait, &stack);
    } else if (event->kind == EVENT_SWITCH_OUT) {
        /* Where the switch in was lost, the stack is an earlier wait's. */
        if (wait->since_ns != 0)
            wait->frames.count = 0;
        wait->since_ns = thread->ended_ns == 0 ? event->time_ns : 0;
        wait->cpu = event->cpu;
        wait->preempted = event->preempted;
    } else {
        store(trace, thread, wait, event->time_ns);
        wait->since_ns = 0;
        wait->frames.count = 0;
    }
}

void off_cpu_settle(struct off_cpu *trace, uint64_t time_ns)
{
    for (size_t i = trace->waits.entries.count; i > 0; i--) {
        const struct object_entry entry = trace->waits.entries.items[i - 1];
        const struct thread *thread = object_map_get(&trace->tasks->threads, entry.key);
        struct wait *wait = entry.object;

        if (!thread || thread->ended_ns != 0 || thread->process->record.id != wait->process_id) {
            object_map_remove(&trace->waits, entry.key);
            wait_free(wait);
        } else if (wait->since_ns != 0 && wait->since_ns < time_ns) {
            store(trace, thread, wait, time_ns);
            wait->since_ns = time_ns;
        }
    }
}

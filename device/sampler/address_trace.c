#include "device/sampler/address_trace.h"

#include "format/limits.h"

#define TID_RELEASED UINT32_MAX

void address_trace_deinit(struct address_trace *trace)
{
    ARRAY_DEINIT(&trace->cpus);
}

static struct traced_cpu *cpu_at(struct address_trace *trace, uint32_t number)
{
    const size_t index = number < FORMAT_MAX_CPUS ? number : 0;

    while (trace->cpus.count <= index) {
        struct traced_cpu *cpu = ARRAY_PUSH(&trace->cpus);
        if (!cpu) {
            journal_fail_memory(trace->tasks->journal);
            return NULL;
        }
        /* Starting halfway rounds each CPU's last stretch to the nearest sample. */
        cpu->until_kept = (trace->backend->thinning - 1) / 2;
    }
    return &trace->cpus.items[index];
}

struct thread *address_trace_thread(struct address_trace *trace, const struct event *event)
{
    const struct traced_cpu *cpu = cpu_at(trace, event->cpu);
    const bool is_sample = event->kind == EVENT_SAMPLE;
    struct thread *thread = NULL;

    /* In its last moments a task has no id, and tasks outside our pid namespace have the idle
     * task's, which never runs in user space. */
    if (cpu && event->tid == TID_RELEASED && cpu->last_exited_tid != 0)
        thread = object_map_get(&trace->tasks->threads, cpu->last_exited_tid);
    if (!thread && (event->tid == TID_RELEASED || event->pid == PID_HIDDEN ||
                    (event->pid == 0 && is_sample && !event->sample.kernel)))
        thread = tasks_thread(trace->tasks, PID_HIDDEN, PID_HIDDEN);
    if (!thread)
        thread = tasks_thread(trace->tasks, event->pid, event->tid);

    if (!thread || event->attachment < thread->attachment)
        return NULL;
    thread->attachment = event->attachment;
    return thread;
}

/* Repeats go back a period each, but not into a span that has been stated. */
static uint64_t time_of_repeat(const struct address_trace *trace, const struct event *event,
                               uint64_t periods_back)
{
    const uint64_t open_ns = event->time_ns - MIN_OF(trace->unstated_from_ns, event->time_ns);

    return event->time_ns - MIN_OF(periods_back * trace->backend->period_ns, open_ns);
}

static void take_sample(struct address_trace *trace, struct traced_cpu *cpu,
                        const struct event *event)
{
    struct journal *journal = trace->tasks->journal;
    const struct thread *thread = address_trace_thread(trace, event);
    struct record record = { .type = RECORD_SAMPLE };

    if (!thread)
        return;
    if (cpu->until_kept > 0) {
        cpu->until_kept--;
        return;
    }
    cpu->until_kept = trace->backend->thinning - 1;

    const struct stack stack =
        stacks_take(trace->stacks, thread->process, event, trace->with_callers);
    record.sample = (struct record_sample){
        .cpu = event->cpu,
        .thread = &thread->record,
        .stack = stacks_link(trace->stacks, thread->process, &stack),
    };
    for (uint64_t left = event->sample.repeats + UINT64_C(1); left > 0; left--) {
        record.sample.time_ns = journal_time(journal, time_of_repeat(trace, event, left - 1));
        journal_put(journal, &record);
        trace->samples++;
        trace->busy_samples += thread->process->record.pid != 0;
    }
}

static void take_loss(struct address_trace *trace, const struct event *event)
{
    struct journal *journal = trace->tasks->journal;
    const bool is_of_samples =
        event->loss.kind != LOSS_TASK_EVENTS && event->loss.kind != LOSS_TRACE_EVENTS;
    const uint64_t thinning = is_of_samples ? trace->backend->thinning : 1;
    const uint64_t from_ns = journal_time(journal, event->time_ns - event->loss.duration_ns);
    const struct record_loss loss = {
        .time_ns = from_ns,
        .duration_ns = journal_time(journal, event->time_ns) - from_ns,
        .cpu = event->cpu,
        .kind = event->loss.kind,
        .count = (event->loss.count + thinning - 1) / thinning,
    };

    journal_loss(journal, &loss);
}

static void state_span(struct journal *journal, uint64_t *from_ns, uint64_t to_ns, uint32_t cpu)
{
    const uint64_t start_ns = journal_time(journal, *from_ns);
    const uint64_t end_ns = journal_time(journal, to_ns);
    struct record record = { .type = RECORD_SPAN };

    if (end_ns <= start_ns)
        return;
    record.span = (struct record_span){ start_ns, end_ns - start_ns, cpu };
    journal_put(journal, &record);
    *from_ns = to_ns;
}

void address_trace_apply(struct address_trace *trace, const struct event *event)
{
    struct journal *journal = trace->tasks->journal;
    struct traced_cpu *cpu = cpu_at(trace, event->cpu);
    const bool has_begun = journal->start_ns != 0 && event->time_ns >= journal->start_ns;

    if (!cpu)
        return;
    if (event->kind == EVENT_SAMPLE && has_begun) {
        take_sample(trace, cpu, event);
    } else if (event->kind == EVENT_LOSS && has_begun) {
        take_loss(trace, event);
    } else if (event->kind == EVENT_EXIT) {
        cpu->last_exited_tid = event->tid;
    } else if (event->kind == EVENT_CPU_ON) {
        cpu->unstated_from_ns = event->time_ns;
    } else if (event->kind == EVENT_CPU_OFF) {
        state_span(journal, &cpu->unstated_from_ns, event->time_ns, event->cpu);
        cpu->unstated_from_ns = 0;
    }
}

void address_trace_state_spans(struct address_trace *trace, uint64_t time_ns)
{
    struct journal *journal = trace->tasks->journal;

    if (trace->scope != SCOPE_SYSTEM)
        state_span(journal, &trace->unstated_from_ns, time_ns, CPU_UNKNOWN);
    for (uint32_t i = 0; i < trace->cpus.count; i++) {
        if (trace->cpus.items[i].unstated_from_ns != 0)
            state_span(journal, &trace->cpus.items[i].unstated_from_ns, time_ns, i);
    }
}

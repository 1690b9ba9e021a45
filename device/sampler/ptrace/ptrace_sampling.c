#include "device/sampler/ptrace/ptrace_sampling.h"

#include <inttypes.h>
#include <string.h>
#include <sys/ptrace.h>

#include "base/clock.h"
#include "base/text.h"

#define LONGEST_FORCED_GAP_NS (250 * NS_PER_MS)
/* 2^32 divided by the golden ratio: its multiples spread evenly, however few there are. */
#define PHASE_STEP UINT32_C(0x9e3779b9)

enum {
    IDLE_LOOKS_PER_STEP = 8,
    GAP_PER_STOP_COST = 6,
    COST_READINGS_IN_MEAN = 16,
    PERIODS_WORTH_TELLING = 4,
    MOST_DOUBLINGS = 10,
    MOST_SAMPLES_AT_LAST_PLACE = 16,
};

struct event ptrace_sampling_event(const struct traced_thread *thread, enum event_kind kind)
{
    return (struct event){
        .kind = kind,
        .cpu = thread->stat.cpu,
        .pid = thread->process->pid,
        .tid = thread->tid,
        .time_ns = clock_now_ns(),
    };
}

/* When to look */

/* Looks fall on the multiples of this, so that one waking serves all threads. */
static uint64_t step_ns(const struct ptrace_sampling *sampling)
{
    const uint64_t period_ns = sampling->request->period_ns;

    return period_ns / MAX_OF(period_ns / NS_PER_MS, 1);
}

static uint64_t affordable_gap_ns(const struct ptrace_sampling *sampling)
{
    return MIN_OF(sampling->cost.mean_ns * GAP_PER_STOP_COST, LONGEST_FORCED_GAP_NS);
}

static void tell_of_cost(struct ptrace_sampling *sampling)
{
    char text[200];

    sampling->cost.was_told = true;
    text_format(text, sizeof text,
                "stopping a thread is slow here, so it is done about every %" PRIu64 " ms and "
                "counts as several samples; record for longer to get the same precision",
                affordable_gap_ns(sampling) / NS_PER_MS);
    ptrace_outbox_put_text(&sampling->outbox, MESSAGE_NOTICE, text);
}

/* Called at each look, so that the cost of looks at sleeping threads is not put down to stops. */
static void measure_cost(struct ptrace_sampling *sampling)
{
    struct stop_cost *cost = &sampling->cost;
    const uint64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

    if (cost->stops > 0 && cost->cpu_at_reading_ns != 0) {
        const uint64_t weight = MIN_OF(cost->readings + 1, COST_READINGS_IN_MEAN);
        const uint64_t each_ns = (cpu_ns - cost->cpu_at_reading_ns) / cost->stops;
        cost->mean_ns = (cost->mean_ns * (weight - 1) + each_ns) / weight;
        cost->readings++;
    }
    cost->cpu_at_reading_ns = cpu_ns;
    cost->stops = 0;
    if (!cost->was_told && cost->readings > 4 * COST_READINGS_IN_MEAN &&
        affordable_gap_ns(sampling) > PERIODS_WORTH_TELLING * sampling->request->period_ns)
        tell_of_cost(sampling);
}

static void plan_look(const struct ptrace_sampling *sampling, struct traced_thread *thread,
                      uint64_t now_ns)
{
    const uint64_t step = step_ns(sampling);
    /* A young thread is seen often, or one shorter than the interval would never be. */
    uint64_t gap_ns = MIN_OF(sampling->request->period_ns, (now_ns - thread->born_ns) / 2);

    /* Among many threads, one is seen the less often the longer it has slept. */
    const uint64_t round_ns = sampling->table.threads.entries.count / IDLE_LOOKS_PER_STEP * step;
    const uint64_t idle_gap_ns = MIN_OF((now_ns - thread->active_ns) / 4, LONGEST_FORCED_GAP_NS);
    gap_ns = MAX_OF(gap_ns, MIN_OF(round_ns, idle_gap_ns));
    gap_ns = MAX_OF(gap_ns, affordable_gap_ns(sampling));
    /* A call that starts over at every stop, as a long fork can, must get the time to finish. */
    gap_ns = MAX_OF(gap_ns, step << MIN_OF(thread->restarts / 2, MOST_DOUBLINGS));
    thread->due_ns = (now_ns + gap_ns + step / 2) / step * step;
}

static void refresh_stat(struct ptrace_sampling *sampling, struct traced_thread *thread)
{
    struct procfs_stat stat;

    thread->stat.state = 'X';
    if (!ptrace_threads_read_stat(&sampling->table, thread, &stat))
        return;
    if (strcmp(stat.name, thread->stat.name) != 0) {
        struct event event = ptrace_sampling_event(thread, EVENT_NAME);
        event.text = stat.name;
        ptrace_outbox_put_event(&sampling->outbox, &event);
    }
    thread->stat = stat;
}

/* A thread that has not had a CPU since it was last seen is asleep or still queueing. Stopping
 * it would tell nothing, and on a busy device would keep it from ever running. */
static void look_at(struct ptrace_sampling *sampling, struct traced_thread *thread, uint64_t now_ns)
{
    struct thread_usage usage;

    plan_look(sampling, thread, now_ns);
    if (!ptrace_threads_read_usage(&sampling->table, thread, &usage) ||
        (usage.turns == thread->seen.turns && usage.cpu_ns == thread->seen.cpu_ns))
        return;
    thread->seen = usage;
    thread->active_ns = now_ns;
    plan_look(sampling, thread, now_ns);
    refresh_stat(sampling, thread);
    if (thread->stat.state == 'R')
        thread->is_interrupted = ptrace_call(PTRACE_INTERRUPT, thread->tid, 0, 0) == 0;
}

uint64_t ptrace_sampling_look(struct ptrace_sampling *sampling)
{
    const uint64_t now_ns = clock_now_ns();
    uint64_t next_ns = TIME_NEVER;
    bool has_looked = false;

    for (size_t i = 0; i < sampling->table.threads.entries.count; i++) {
        struct traced_thread *thread = sampling->table.threads.entries.items[i].object;
        if (!thread->is_sampled || thread->is_interrupted)
            continue;
        if (thread->due_ns <= now_ns) {
            if (!has_looked)
                measure_cost(sampling);
            has_looked = true;
            look_at(sampling, thread, now_ns);
        }
        if (!thread->is_interrupted)
            next_ns = MIN_OF(next_ns, thread->due_ns);
    }
    return next_ns;
}

/* What a stop is worth */

void ptrace_sampling_begin(struct ptrace_sampling *sampling, struct traced_thread *thread,
                           bool is_new)
{
    const uint64_t now_ns = clock_now_ns();

    if (!is_new) {
        ptrace_threads_read_usage(&sampling->table, thread, &thread->seen);
        thread->counted_cpu_ns = thread->seen.cpu_ns;
    }
    /* With a head start of part of a period, short threads get their true share on average. */
    sampling->phase += PHASE_STEP;
    thread->owed_ns = (sampling->request->period_ns >> 8) * (sampling->phase >> 24);
    thread->is_sampled = true;
    thread->born_ns = now_ns;
    thread->active_ns = now_ns;
    thread->due_ns = (now_ns / step_ns(sampling) + 1) * step_ns(sampling);
}

static void count_cpu_time(struct ptrace_sampling *sampling, struct traced_thread *thread)
{
    ptrace_threads_read_usage(&sampling->table, thread, &thread->seen);
    if (thread->seen.cpu_ns <= thread->counted_cpu_ns)
        return;
    thread->owed_ns += thread->seen.cpu_ns - thread->counted_cpu_ns;
    sampling->target_cpu_ns += thread->seen.cpu_ns - thread->counted_cpu_ns;
    thread->counted_cpu_ns = thread->seen.cpu_ns;
}

static struct event sample_at_place(const struct ptrace_sampling *sampling,
                                    const struct traced_thread *thread)
{
    struct event event = ptrace_sampling_event(thread, EVENT_SAMPLE);

    event.sample.address = thread->place.registers.pc;
    if (sampling->request->stacks && event.sample.address != 0) {
        event.sample.registers = &thread->place.registers;
        event.sample.stack = thread->place.stack.bytes;
        event.sample.stack_size = (uint32_t)thread->place.stack.size;
    }
    return event;
}

/* Gives the thread's place as many samples as fit into `most_ns` of what is owed. */
static uint64_t pay(struct ptrace_sampling *sampling, struct traced_thread *thread,
                    uint64_t most_ns)
{
    const uint64_t period_ns = sampling->request->period_ns;
    const uint64_t count = MIN_OF(MIN_OF(thread->owed_ns, most_ns) / period_ns, UINT32_MAX);
    struct event event = sample_at_place(sampling, thread);

    if (count == 0)
        return 0;
    event.sample.repeats = (uint32_t)count - 1;
    ptrace_outbox_put_event(&sampling->outbox, &event);
    thread->owed_ns -= count * period_ns;
    return count * period_ns;
}

static void note_place(struct ptrace_sampling *sampling, struct traced_thread *thread,
                       const struct ptrace_stop *stop)
{
    static uint8_t copy[EVENT_MOST_STACK_BYTES];
    struct thread_place *place = &thread->place;

    place->registers = stop->registers;
    place->stack.size = 0;
    if (sampling->request->stacks)
        buffer_put(&place->stack, copy,
                   procfs_read_memory(stop->tid, stop->registers.sp, copy, sizeof copy));
    if (sampling->request->mappings) {
        const struct event sample = sample_at_place(sampling, thread);
        ptrace_maps_check(&thread->process->maps, &sampling->outbox, &sample, stop->word_bytes);
    }
    place->displacements = thread->process->maps.displacements;
}

void ptrace_sampling_take(struct ptrace_sampling *sampling, struct traced_thread *thread,
                          const struct ptrace_stop *stop)
{
    const uint64_t turns_at_look = thread->seen.turns;

    count_cpu_time(sampling, thread);
    thread->restarts = stop->call == CALL_RESTARTING ? thread->restarts + 1 : 0;

    /* One that had to be given a CPU to stop, at the end of a call, was either preempted in the
     * kernel or has only just woken. It gets no more there than its time in the kernel. */
    const bool is_doubtful =
        stop->call != CALL_NONE && (thread->seen.turns != turns_at_look || thread->seen.turns == 0);
    const uint64_t kernel_ns = thread->stat.system_ticks * sampling->table.tick_ns;
    const uint64_t room_ns = kernel_ns - MIN_OF(thread->doubtful_ns, kernel_ns);

    if (!is_doubtful) {
        note_place(sampling, thread, stop);
        pay(sampling, thread, UINT64_MAX);
    } else if (room_ns >= sampling->request->period_ns) {
        note_place(sampling, thread, stop);
        thread->doubtful_ns += pay(sampling, thread, room_ns);
    }
    plan_look(sampling, thread, clock_now_ns());
}

void ptrace_sampling_end(struct ptrace_sampling *sampling, struct traced_thread *thread)
{
    if (!thread->is_sampled)
        return;
    count_cpu_time(sampling, thread);
    /* The last place stands for a short stretch after it. The rest is the thread's, but unnamed. */
    if (thread->place.displacements == thread->process->maps.displacements)
        pay(sampling, thread,
            MOST_SAMPLES_AT_LAST_PLACE * sampling->request->period_ns +
                affordable_gap_ns(sampling));
    thread->place.registers.pc = 0;
    pay(sampling, thread, UINT64_MAX);
    thread->is_sampled = false;
}

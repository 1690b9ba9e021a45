#include "device/sampler/perf/perf_drain.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"

/* The kernel lifts a throttle at the next tick, and ticks come at 100 Hz or faster. */
#define LONGEST_TICK_NS (10 * NS_PER_MS)

struct channel_state {
    uint64_t next_ns; /* of the record at the tail, or TIME_NEVER */
    uint64_t last_ns; /* of the record before it */
    uint64_t throttled_since_ns;
    uint64_t reported_lost;
    uint32_t full_at; /* the head when the ring was found full */
    bool rescan_at_full;
    bool owes_loss; /* it was found full, and no count of the loss has come since */
    bool was_idle;
};

struct perf_drain {
    struct perf_events *events;
    struct event_queue *queue;
    uint32_t own_pid;
    uint8_t scratch[PERF_RECORD_MOST_BYTES];
    struct channel_state states[];
};

struct perf_drain *perf_drain_open(struct perf_events *events, struct event_queue *queue)
{
    struct perf_drain *drain =
        calloc(1, sizeof *drain + events->channels.count * sizeof drain->states[0]);

    if (drain) {
        drain->events = events;
        drain->queue = queue;
        drain->own_pid = (uint32_t)getpid();
    }
    return drain;
}

void perf_drain_close(struct perf_drain *drain)
{
    free(drain);
}

static bool carries_tasks(const struct perf_drain *drain, const struct perf_channel *channel)
{
    return channel->stream ==
           (drain->events->layout.tasks_in_samples ? STREAM_SAMPLES : STREAM_TASKS);
}

static void look_ahead(struct perf_drain *drain, size_t index)
{
    const struct perf_ring *ring = &drain->events->channels.items[index].ring;
    struct perf_event_header header;

    drain->states[index].next_ns = TIME_NEVER;
    if (perf_ring_peek(ring, &header))
        drain->states[index].next_ns = clock_from_kernel_ns(
            perf_ring_word(ring, perf_layout_time_offset(&drain->events->layout, &header)));
}

/* The kernel tells of a loss only with its next record, which may be long in coming. */
static void refresh(struct perf_drain *drain, size_t index)
{
    struct perf_channel *channel = &drain->events->channels.items[index];
    struct channel_state *state = &drain->states[index];
    const uint32_t largest = perf_layout_largest_record(&drain->events->layout, channel->stream);

    if (perf_ring_refresh(&channel->ring) + largest >= channel->ring.size) {
        state->owes_loss = true;
        state->rescan_at_full = carries_tasks(drain, channel);
        state->full_at = channel->ring.head;
    }
    look_ahead(drain, index);
}

static struct event loss_event(const struct perf_channel *channel,
                               const struct channel_state *state, uint64_t time_ns, uint64_t count)
{
    static const enum loss_kind kinds[STREAM_COUNT] = {
        [STREAM_TASKS] = LOSS_TASK_EVENTS,
        [STREAM_SAMPLES] = LOSS_RING,
        [STREAM_WAITS] = LOSS_TRACE_EVENTS,
    };
    struct event event = { .kind = EVENT_LOSS, .cpu = channel->cpu, .time_ns = time_ns };

    event.loss.kind = kinds[channel->stream];
    event.loss.count = count;
    event.loss.duration_ns =
        state->last_ns && time_ns > state->last_ns ? time_ns - state->last_ns : 0;
    return event;
}

static bool push_throttle(struct perf_drain *drain, size_t index, uint64_t end_ns)
{
    const struct perf_layout *layout = &drain->events->layout;
    struct channel_state *state = &drain->states[index];
    struct event event = loss_event(&drain->events->channels.items[index], state, end_ns, 0);

    if (state->throttled_since_ns == 0 || end_ns < state->throttled_since_ns)
        return true;
    event.loss.kind = LOSS_THROTTLED;
    event.loss.duration_ns = end_ns - state->throttled_since_ns;

    /* A tickless idle CPU stays throttled for long, and a thread may sleep meanwhile; neither
     * would have given a sample of any work. */
    const uint64_t running_ns = MIN_OF(event.loss.duration_ns, LONGEST_TICK_NS);
    event.loss.count = state->was_idle ? 0 : running_ns / layout->period_ns;
    if (!event_queue_push(drain->queue, &event))
        return false;
    state->throttled_since_ns = 0;
    return true;
}

static bool push_record(struct perf_drain *drain, size_t index, size_t size)
{
    const struct perf_channel *channel = &drain->events->channels.items[index];
    const uint8_t *record = perf_ring_record(&channel->ring, size, drain->scratch);
    struct channel_state *state = &drain->states[index];
    struct perf_decoded decoded;
    struct event *event = &decoded.event;

    if (!perf_layout_decode(&drain->events->layout, channel->stream, record, &decoded))
        return true;
    /* The recorder's own waits are not stored, so their stacks need not crowd the queue. */
    if (event->kind == EVENT_WAIT_STACK && event->pid == drain->own_pid)
        return true;
    if (event->kind == EVENT_SAMPLE && event->sample.stack)
        perf_ring_prefetch(&channel->ring, size,
                           (size_t)(event->sample.stack - record) + event->sample.stack_size);
    event->cpu = channel->cpu;
    event->attachment = hash_map_get(&drain->events->attachments, decoded.event_id, 0);
    if (event->kind == EVENT_LOSS)
        *event = loss_event(channel, state, event->time_ns, event->loss.count);
    if (!event_queue_push(drain->queue, event))
        return false;

    if (event->kind == EVENT_SAMPLE)
        state->was_idle = event->pid == 0;
    if (event->kind == EVENT_LOSS) {
        state->reported_lost += event->loss.count;
        state->owes_loss = false;
    }
    return true;
}

/* False when the queue has no room for it. */
static bool take_record(struct perf_drain *drain, size_t index)
{
    struct perf_channel *channel = &drain->events->channels.items[index];
    struct channel_state *state = &drain->states[index];
    struct perf_event_header header;

    perf_ring_peek(&channel->ring, &header);
    if (state->rescan_at_full && channel->ring.tail + header.size == state->full_at) {
        const struct event rescan = { .kind = EVENT_RESCAN, .time_ns = state->next_ns };
        if (!event_queue_push(drain->queue, &rescan))
            return false;
        state->rescan_at_full = false;
    }

    if (header.type == PERF_RECORD_THROTTLE) {
        state->throttled_since_ns = state->next_ns;
    } else if (header.type == PERF_RECORD_UNTHROTTLE) {
        if (!push_throttle(drain, index, state->next_ns))
            return false;
    } else if (!push_record(drain, index, header.size)) {
        return false;
    }
    state->last_ns = state->next_ns;
    perf_ring_release(&channel->ring, header.size);
    look_ahead(drain, index);
    return true;
}

uint64_t perf_drain_until(struct perf_drain *drain, uint64_t horizon_ns)
{
    const size_t count = drain->events->channels.count;

    for (size_t i = 0; i < count; i++)
        refresh(drain, i);
    for (;;) {
        size_t oldest = 0;
        for (size_t i = 1; i < count; i++) {
            if (drain->states[i].next_ns < drain->states[oldest].next_ns)
                oldest = i;
        }
        if (drain->states[oldest].next_ns >= horizon_ns)
            return horizon_ns;
        if (!take_record(drain, oldest))
            return drain->states[oldest].next_ns;
    }
}

/* Before Linux 6.0 the kernel keeps no count, so the ring is taken to have been busy to the end. */
static uint64_t unreported_loss(const struct perf_drain *drain, size_t index, uint64_t stop_ns)
{
    const struct perf_layout *layout = &drain->events->layout;
    const struct perf_channel *channel = &drain->events->channels.items[index];
    const struct channel_state *state = &drain->states[index];

    if (layout->lost_counts) {
        const uint64_t lost = perf_channel_counts(channel).lost;
        return lost > state->reported_lost ? lost - state->reported_lost : 0;
    }
    if (!state->owes_loss || channel->ring.head != state->full_at || stop_ns < state->last_ns)
        return 0;
    return channel->stream == STREAM_SAMPLES ? (stop_ns - state->last_ns) / layout->period_ns : 1;
}

bool perf_drain_settle(struct perf_drain *drain, uint64_t stop_ns)
{
    for (size_t i = 0; i < drain->events->channels.count; i++) {
        struct channel_state *state = &drain->states[i];
        const struct event loss = loss_event(&drain->events->channels.items[i], state, stop_ns,
                                             unreported_loss(drain, i, stop_ns));

        if (!push_throttle(drain, i, stop_ns))
            return false;
        if (loss.loss.count > 0 && !event_queue_push(drain->queue, &loss))
            return false;
        state->reported_lost += loss.loss.count;
        state->owes_loss = false;
    }
    return true;
}

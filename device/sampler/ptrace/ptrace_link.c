#include "device/sampler/ptrace/ptrace_link.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "base/array.h"
#include "base/clock.h"

enum {
    BATCH_BYTES = 64 * 1024,
    MOST_BACKLOG_BYTES = 2 * 1024 * 1024,
    MOST_BACKLOG_WITH_STACKS = MOST_BACKLOG_BYTES / 4 * 3,
};

/* The text, the registers and the stack follow it, in that order. */
struct envelope {
    enum ptrace_message_kind kind;
    uint32_t text_size;
    uint32_t registers_size;
    uint32_t stack_size;
    uint64_t target_cpu_ns;
    uint64_t tracer_cpu_ns;
    struct event event;
};

static size_t whole_size(const struct envelope *envelope)
{
    return sizeof *envelope + envelope->text_size + envelope->registers_size + envelope->stack_size;
}

/* Sending */

static void put(struct ptrace_outbox *outbox, struct envelope envelope)
{
    const struct event *event = &envelope.event;
    const bool is_sample = envelope.kind == MESSAGE_EVENT && event->kind == EVENT_SAMPLE;

    envelope.text_size = event->text ? (uint32_t)strlen(event->text) + 1 : 0;
    if (is_sample && event->sample.registers && outbox->backlog.size > MOST_BACKLOG_WITH_STACKS) {
        envelope.event.sample.shed = true;
    } else if (is_sample && event->sample.registers) {
        envelope.registers_size = sizeof *event->sample.registers;
        envelope.stack_size = event->sample.stack_size;
    }
    if (!buffer_reserve(&outbox->backlog, whole_size(&envelope)))
        return;
    buffer_put(&outbox->backlog, &envelope, sizeof envelope);
    buffer_put(&outbox->backlog, event->text, envelope.text_size);
    if (envelope.registers_size > 0) {
        buffer_put(&outbox->backlog, event->sample.registers, envelope.registers_size);
        buffer_put(&outbox->backlog, event->sample.stack, envelope.stack_size);
    }
    /* A mapped file must be opened while its process lives. */
    outbox->is_urgent |= !is_sample;
}

static void put_loss(struct ptrace_outbox *outbox, enum loss_kind kind, uint64_t count)
{
    struct event event = { .kind = EVENT_LOSS, .cpu = CPU_UNKNOWN, .time_ns = clock_now_ns() };

    event.loss.kind = kind;
    event.loss.count = count;
    event.loss.duration_ns = event.time_ns - outbox->dropping_since_ns;
    if (count > 0)
        put(outbox, (struct envelope){ .event = event });
}

static void end_dropping(struct ptrace_outbox *outbox)
{
    const struct event rescan = { .kind = EVENT_RESCAN, .time_ns = clock_now_ns() };

    put_loss(outbox, LOSS_QUEUE, outbox->dropped_samples);
    put_loss(outbox, LOSS_TASK_EVENTS, outbox->dropped_task_events);
    if (outbox->dropped_task_events > 0) {
        put(outbox, (struct envelope){ .event = rescan });
        outbox->gaps++;
    }
    outbox->dropping_since_ns = 0;
    outbox->dropped_samples = 0;
    outbox->dropped_task_events = 0;
}

void ptrace_outbox_put_event(struct ptrace_outbox *outbox, const struct event *event)
{
    if (outbox->dropping_since_ns == 0 && outbox->backlog.size > MOST_BACKLOG_BYTES)
        outbox->dropping_since_ns = event->time_ns;

    if (outbox->dropping_since_ns == 0)
        put(outbox, (struct envelope){ .event = *event });
    else if (event->kind == EVENT_SAMPLE)
        outbox->dropped_samples += event->sample.repeats + UINT64_C(1);
    else
        outbox->dropped_task_events++;
}

void ptrace_outbox_put_text(struct ptrace_outbox *outbox, enum ptrace_message_kind kind,
                            const char *text)
{
    if (outbox->dropping_since_ns == 0)
        put(outbox, (struct envelope){ .kind = kind, .event.text = text });
}

void ptrace_outbox_put_progress(struct ptrace_outbox *outbox, uint64_t target_cpu_ns)
{
    if (outbox->dropping_since_ns != 0)
        end_dropping(outbox);

    const struct envelope progress = {
        .kind = MESSAGE_PROGRESS,
        .target_cpu_ns = target_cpu_ns,
        .tracer_cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID),
        .event.time_ns = clock_now_ns(),
    };
    put(outbox, progress);
}

bool ptrace_outbox_send(struct ptrace_outbox *outbox)
{
    struct buffer *backlog = &outbox->backlog;

    if (!outbox->is_urgent && backlog->size < BATCH_BYTES)
        return false;

    const ssize_t sent =
        send(outbox->fd, backlog->bytes, backlog->size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent > 0)
        buffer_consume(backlog, (size_t)sent);
    else if (errno != EAGAIN && errno != EINTR)
        backlog->size = 0;
    if (outbox->dropping_since_ns != 0 && backlog->size < MOST_BACKLOG_BYTES / 2)
        end_dropping(outbox);
    outbox->is_urgent = backlog->size > 0;
    return outbox->is_urgent;
}

/* Receiving */

static bool has_whole_message(const struct ptrace_inbox *inbox, struct envelope *envelope)
{
    const size_t left = inbox->received.size - inbox->position;

    if (left < sizeof *envelope)
        return false;
    memcpy(envelope, inbox->received.bytes + inbox->position, sizeof *envelope);
    return left >= whole_size(envelope);
}

static bool receive(struct ptrace_inbox *inbox)
{
    if (inbox->position > 0)
        buffer_consume(&inbox->received, inbox->position);
    inbox->position = 0;

    uint8_t *room = buffer_reserve(&inbox->received, BATCH_BYTES);
    const ssize_t got = room ? recv(inbox->fd, room, BATCH_BYTES, MSG_DONTWAIT) : 0;
    if (got > 0)
        inbox->received.size += (size_t)got;
    else
        inbox->has_ended = got == 0 || (errno != EAGAIN && errno != EINTR);
    return got > 0;
}

bool ptrace_inbox_peek(struct ptrace_inbox *inbox, struct ptrace_message *out)
{
    struct envelope envelope;

    while (!has_whole_message(inbox, &envelope)) {
        if (!receive(inbox))
            return false;
    }

    const uint8_t *text = inbox->received.bytes + inbox->position + sizeof envelope;
    const uint8_t *registers = text + envelope.text_size;
    out->kind = envelope.kind;
    out->event = envelope.event;
    out->event.text = envelope.text_size > 0 ? (const char *)text : NULL;
    out->target_cpu_ns = envelope.target_cpu_ns;
    out->tracer_cpu_ns = envelope.tracer_cpu_ns;
    if (out->kind == MESSAGE_EVENT && out->event.kind == EVENT_SAMPLE) {
        memcpy(&out->registers, registers, envelope.registers_size);
        out->event.sample.registers = envelope.registers_size > 0 ? &out->registers : NULL;
        out->event.sample.stack = registers + envelope.registers_size;
    }
    return true;
}

void ptrace_inbox_pop(struct ptrace_inbox *inbox)
{
    struct envelope envelope;

    if (has_whole_message(inbox, &envelope))
        inbox->position += whole_size(&envelope);
}

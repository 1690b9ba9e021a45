/* The socket between the tracer process and the recorder. Both ends are the same program, so
 * messages are plain structures. The tracer never waits for the recorder, since the traced program
 * waits for the tracer: what does not fit its backlog is counted as lost. */
#ifndef DEVICE_SAMPLER_PTRACE_PTRACE_LINK_H
#define DEVICE_SAMPLER_PTRACE_PTRACE_LINK_H

#include "base/buffer.h"
#include "device/sampler/event.h"

/* What the recorder sends, one byte each. Closing the socket ends the tracer too. */
enum ptrace_order {
    ORDER_REPORT = 'r',
    ORDER_FINISH = 'f',
};

enum ptrace_message_kind {
    MESSAGE_EVENT,
    MESSAGE_PROGRESS, /* answers an order: every event before `event.time_ns` has been sent */
    MESSAGE_NOTICE,   /* `event.text` is a warning */
    MESSAGE_FAILURE,  /* `event.text` says why the tracer gives up */
};

struct ptrace_message {
    enum ptrace_message_kind kind;
    struct event event;
    struct unwind_registers registers; /* what a received sample points to */
    uint64_t target_cpu_ns;            /* these two come with MESSAGE_PROGRESS */
    uint64_t tracer_cpu_ns;
};

/* A zeroed outbox with its descriptor set is ready. */
struct ptrace_outbox {
    int fd;
    struct buffer backlog;
    bool is_urgent;
    uint64_t dropping_since_ns; /* 0 while events are accepted */
    uint64_t dropped_samples;
    uint64_t dropped_task_events;
    uint32_t gaps; /* in the task events so far; after each, mappings must be told anew */
};

/* Copies the event and what it points to, or counts it as lost. */
void ptrace_outbox_put_event(struct ptrace_outbox *outbox, const struct event *event);
void ptrace_outbox_put_text(struct ptrace_outbox *outbox, enum ptrace_message_kind kind,
                            const char *text);
void ptrace_outbox_put_progress(struct ptrace_outbox *outbox, uint64_t target_cpu_ns);
/* Sends without waiting, once there is enough or something urgent. True when it should be called
 * again as the socket becomes writable. */
bool ptrace_outbox_send(struct ptrace_outbox *outbox);

/* A zeroed inbox with its descriptor set is ready. */
struct ptrace_inbox {
    int fd;
    struct buffer received;
    size_t position;
    bool has_ended; /* the tracer has gone */
};

/* Gives the next message, if it has come, without taking it. It is borrowed until the next call. */
bool ptrace_inbox_peek(struct ptrace_inbox *inbox, struct ptrace_message *out);
/* Takes the message that ptrace_inbox_peek gave. */
void ptrace_inbox_pop(struct ptrace_inbox *inbox);

#endif

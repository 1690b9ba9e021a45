#include "device/sampler/event_queue.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/thread.h"

enum {
    ALIGNMENT = 8
};

struct entry {
    struct event event;
    uint64_t size; /* with the bytes that follow it */
};

struct half {
    uint8_t *bytes;
    size_t used;
};

/* One half fills while the other is read. Each starts again from its first byte, so only the pages
 * that a backlog really needed are ever resident. */
struct event_queue {
    pthread_mutex_t lock;
    struct half filling;
    struct half taken;
    size_t position; /* in `taken` */
    size_t capacity;
    int wakeup_fd;
};

struct event_queue *event_queue_open(size_t capacity, struct error *err)
{
    struct event_queue *queue = calloc(1, sizeof *queue);

    if (!queue) {
        error_no_memory(err);
        return NULL;
    }
    pthread_mutex_init(&queue->lock, NULL);
    queue->capacity = capacity;
    queue->filling.bytes = malloc(capacity);
    queue->taken.bytes = malloc(capacity);
    queue->wakeup_fd =
        queue->filling.bytes && queue->taken.bytes ? wakeup_open(err) : error_no_memory(err);
    if (queue->wakeup_fd < 0) {
        event_queue_close(queue);
        return NULL;
    }
    return queue;
}

void event_queue_close(struct event_queue *queue)
{
    if (!queue)
        return;
    pthread_mutex_destroy(&queue->lock);
    free(queue->filling.bytes);
    free(queue->taken.bytes);
    file_close(&queue->wakeup_fd);
    free(queue);
}

static size_t padded(size_t size)
{
    return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static const void *append(struct half *half, const void *bytes, size_t size)
{
    uint8_t *copy = half->bytes + half->used;

    if (!bytes)
        return NULL;
    memcpy(copy, bytes, size);
    half->used += padded(size);
    return copy;
}

static void append_stacks(struct half *half, struct event_sample *sample, size_t stack_limit)
{
    const size_t user_bytes = padded(sizeof *sample->registers) + padded(sample->stack_size);

    sample->kernel_chain =
        append(half, sample->kernel_chain, sample->kernel_depth * sizeof(uint64_t));
    if (sample->registers && half->used + user_bytes > stack_limit) {
        sample->shed = true;
        sample->registers = NULL;
    }
    if (!sample->registers) {
        sample->stack = NULL;
        sample->stack_size = 0;
    }
    sample->registers = append(half, sample->registers, sizeof *sample->registers);
    sample->stack = append(half, sample->stack, sample->stack_size);
}

bool event_queue_push(struct event_queue *queue, const struct event *event)
{
    const bool is_sample = event->kind == EVENT_SAMPLE || event->kind == EVENT_WAIT_STACK;
    const size_t text_size = event->text ? strlen(event->text) + 1 : 0;
    const size_t chain_size = is_sample ? event->sample.kernel_depth * sizeof(uint64_t) : 0;
    const size_t least = padded(sizeof(struct entry)) + padded(text_size) + chain_size;
    struct half *half = &queue->filling;

    pthread_mutex_lock(&queue->lock);
    const size_t start = half->used;
    const bool fits = least <= queue->capacity - start;
    if (fits) {
        struct entry *entry = (void *)(half->bytes + start);
        half->used += padded(sizeof *entry);
        entry->event = *event;
        entry->event.text = append(half, event->text, text_size);
        /* The last eighth is kept for samples without stacks. */
        if (is_sample)
            append_stacks(half, &entry->event.sample, queue->capacity / 8 * 7);
        entry->size = half->used - start;
    }
    pthread_mutex_unlock(&queue->lock);
    return fits;
}

void event_queue_wake(struct event_queue *queue)
{
    wakeup_send(queue->wakeup_fd);
}

int event_queue_descriptor(const struct event_queue *queue)
{
    return queue->wakeup_fd;
}

void event_queue_take(struct event_queue *queue)
{
    const struct half emptied = { .bytes = queue->taken.bytes };

    wakeup_clear(queue->wakeup_fd);
    pthread_mutex_lock(&queue->lock);
    queue->taken = queue->filling;
    queue->filling = emptied;
    pthread_mutex_unlock(&queue->lock);
    queue->position = 0;
}

const struct event *event_queue_next(struct event_queue *queue)
{
    if (queue->position == queue->taken.used)
        return NULL;

    const struct entry *entry = (const void *)(queue->taken.bytes + queue->position);
    queue->position += (size_t)entry->size;
    return &entry->event;
}

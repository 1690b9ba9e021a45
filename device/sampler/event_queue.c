#include "device/sampler/event_queue.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/file.h"
#include "base/prefetch.h"
#include "base/thread.h"
#include "device/sampler/stack_mirror.h"

enum {
    ALIGNMENT = 8,
    MOST_MIRRORS = 64,
    BATCHES_IN_HALF = 3,
    USUAL_ENTRY_BYTES = 2048,
};

struct mirrors {
    struct stack_mirror pushed;
    struct stack_mirror taken;
};

struct entry {
    struct event event;
    struct mirrors *mirrors; /* NULL without a user stack */
    struct stack_changes changes;
    uint64_t size; /* with the bytes that follow it */
};

struct half {
    uint8_t *bytes;
    size_t used;
    bool is_urgent;
};

/* One half fills while the other is read. Each starts again from its first byte, and the spare one
 * fills only while the main one is read, so only the pages of one batch are usually resident. */
struct event_queue {
    pthread_mutex_t lock;
    struct half filling;
    struct half taken;
    size_t position; /* in `taken` */
    bool spare_is_filling;
    size_t capacity;
    int wakeup_fd;
    struct mirrors *mirrors[MOST_MIRRORS]; /* by CPU, made at their first use */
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
    for (size_t i = 0; i < COUNT_OF(queue->mirrors); i++)
        free(queue->mirrors[i]);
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

static struct mirrors *mirrors_of(struct event_queue *queue, uint32_t cpu)
{
    struct mirrors **mirrors = &queue->mirrors[cpu % COUNT_OF(queue->mirrors)];

    if (!*mirrors)
        *mirrors = calloc(1, sizeof **mirrors);
    return *mirrors;
}

static void append_user_side(struct event_queue *queue, struct entry *entry)
{
    struct half *half = &queue->filling;
    struct event_sample *sample = &entry->event.sample;

    sample->stack_size = MIN_OF(sample->stack_size, EVENT_MOST_STACK_BYTES);
    const size_t most_bytes = padded(sizeof *sample->registers) + padded(sample->stack_size);
    /* The last eighth is kept for samples without stacks. */
    if (half->used + most_bytes <= queue->capacity / 8 * 7)
        entry->mirrors = mirrors_of(queue, entry->event.cpu);
    if (!entry->mirrors) {
        sample->shed = true;
        sample->registers = NULL;
        return;
    }
    sample->registers = append(half, sample->registers, sizeof *sample->registers);
    entry->changes =
        stack_mirror_compare(&entry->mirrors->pushed, sample, half->bytes + half->used);
    half->used += padded(entry->changes.size);
}

static void append_stacks(struct event_queue *queue, struct entry *entry)
{
    struct event_sample *sample = &entry->event.sample;

    sample->kernel_chain =
        append(&queue->filling, sample->kernel_chain, sample->kernel_depth * sizeof(uint64_t));
    if (sample->registers)
        append_user_side(queue, entry);
    sample->stack = NULL;
    if (!sample->registers)
        sample->stack_size = 0;
}

bool event_queue_push(struct event_queue *queue, const struct event *event)
{
    const bool is_sample = event->kind == EVENT_SAMPLE || event->kind == EVENT_WAIT_STACK;
    const bool is_switch = event->kind == EVENT_SWITCH_OUT || event->kind == EVENT_SWITCH_IN;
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
        *entry = (struct entry){ .event = *event };
        entry->event.text = append(half, event->text, text_size);
        if (is_sample)
            append_stacks(queue, entry);
        entry->size = half->used - start;
    }
    half->is_urgent |= !fits || !(is_sample || is_switch);
    pthread_mutex_unlock(&queue->lock);
    return fits;
}

void event_queue_announce(struct event_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    const bool is_due =
        queue->filling.is_urgent || queue->filling.used >= queue->capacity / BATCHES_IN_HALF;
    pthread_mutex_unlock(&queue->lock);

    if (is_due)
        wakeup_send(queue->wakeup_fd);
}

int event_queue_descriptor(const struct event_queue *queue)
{
    return queue->wakeup_fd;
}

static void swap_halves(struct event_queue *queue)
{
    const struct half emptied = { .bytes = queue->taken.bytes };

    pthread_mutex_lock(&queue->lock);
    queue->taken = queue->filling;
    queue->filling = emptied;
    pthread_mutex_unlock(&queue->lock);
    queue->position = 0;
    queue->spare_is_filling = !queue->spare_is_filling;
}

void event_queue_take(struct event_queue *queue)
{
    wakeup_clear(queue->wakeup_fd);
    swap_halves(queue);
}

const struct event *event_queue_next(struct event_queue *queue)
{
    if (queue->position == queue->taken.used && queue->spare_is_filling)
        swap_halves(queue);
    if (queue->position == queue->taken.used)
        return NULL;

    struct entry *entry = (void *)(queue->taken.bytes + queue->position);
    struct event_sample *sample = &entry->event.sample;
    queue->position += (size_t)entry->size;
    if (entry->mirrors)
        sample->stack = stack_mirror_apply(&entry->mirrors->taken, sample, &entry->changes);
    prefetch_bytes(queue->taken.bytes + queue->position,
                   MIN_OF(queue->taken.used - queue->position, USUAL_ENTRY_BYTES));
    return &entry->event;
}

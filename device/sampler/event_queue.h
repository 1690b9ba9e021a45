/* The bounded queue between a back end's thread and the sampler, so that draining never waits for
 * unwinding, names or output. Events leave in the order in which they came. */
#ifndef DEVICE_SAMPLER_EVENT_QUEUE_H
#define DEVICE_SAMPLER_EVENT_QUEUE_H

#include "base/error.h"
#include "device/sampler/event.h"

/* It holds twice `capacity` bytes at most, and two stack mirrors for each CPU. On failure, returns
 * NULL and fills err. */
struct event_queue *event_queue_open(size_t capacity, struct error *err);
void event_queue_close(struct event_queue *queue);

/* Copies the event and all that it points to. When the queue is nearly full it keeps a sample and
 * sheds its user stack; false when even that has no room. Any thread may call these two. */
bool event_queue_push(struct event_queue *queue, const struct event *event);
/* Makes the descriptor readable if there is news of tasks, or a large batch of samples. Fewer wait
 * for the sampler's next round: it wakes to cold caches, which costs more than a sample does. */
void event_queue_announce(struct event_queue *queue);

int event_queue_descriptor(const struct event_queue *queue);
/* Takes all the events that wait, for event_queue_next to give one by one, to the last. Some that
 * come meanwhile may follow them. */
void event_queue_take(struct event_queue *queue);
/* Borrowed until the next call. NULL after the last. */
const struct event *event_queue_next(struct event_queue *queue);

#endif

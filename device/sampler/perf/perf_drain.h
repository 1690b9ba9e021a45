/* Empties the rings into the queue, merged by time, and accounts for what the kernel dropped. */
#ifndef DEVICE_SAMPLER_PERF_PERF_DRAIN_H
#define DEVICE_SAMPLER_PERF_PERF_DRAIN_H

#include "device/sampler/perf/perf_events.h"

/* The events and the queue must outlive it. NULL when memory runs out. */
struct perf_drain *perf_drain_open(struct perf_events *events, struct event_queue *queue);
void perf_drain_close(struct perf_drain *drain);

/* Queues the records that are older than `horizon_ns`, and returns that; or, when the queue fills,
 * the time of the first record that had to stay in its ring. */
uint64_t perf_drain_until(struct perf_drain *drain, uint64_t horizon_ns);
/* Once the rings are empty for good, queues the losses that the kernel had no chance to report.
 * False when the queue is full. */
bool perf_drain_settle(struct perf_drain *drain, uint64_t stop_ns);

#endif

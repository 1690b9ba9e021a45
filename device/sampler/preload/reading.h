/* Turns a client's running totals into records, as format/record_exact.h describes. */
#ifndef DEVICE_SAMPLER_PRELOAD_READING_H
#define DEVICE_SAMPLER_PRELOAD_READING_H

#include "device/sampler/preload/client.h"
#include "device/sampler/trace.h"

/* Stores what has changed or, at TRACE_RESTATE and TRACE_LAST, everything. Calls that are under
 * way count up to the monotonic time `until_ns`. */
void reading_store(struct client *client, enum trace_moment moment, uint64_t until_ns);

#endif

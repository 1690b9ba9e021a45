/* Keeps the recorder's picture of a traced process's code true. ptrace tells of no mmap, so each
 * mapping that a sample uses is checked while the thread stands still. */
#ifndef DEVICE_SAMPLER_PTRACE_PTRACE_MAPS_H
#define DEVICE_SAMPLER_PTRACE_PTRACE_MAPS_H

#include "base/array.h"
#include "device/sampler/ptrace/ptrace_link.h"
#include "device/sampler/ptrace/ptrace_stop.h"

struct told_mapping {
    struct event_map map; /* first, as its start is the key of the search */
    char *path;
    uint64_t checked_ns;
};

/* A zeroed one knows nothing yet. */
struct ptrace_maps {
    ARRAY(struct told_mapping) told; /* by address */
    uint64_t next_reading_ns;
    uint64_t library_kb; /* the size of all its libraries' code at the latest sample with a stack */
    uint32_t outbox_gaps;
    uint32_t displacements; /* grows whenever an address may have changed its meaning */
};

void ptrace_maps_deinit(struct ptrace_maps *maps);

/* Reads /proc, and sends what is new. `origin` gives the pid, the tid and the time. */
void ptrace_maps_read(struct ptrace_maps *maps, struct ptrace_outbox *outbox,
                      const struct event *origin);
/* The same, but only when the sample has an address that is not where it was said to be. */
void ptrace_maps_check(struct ptrace_maps *maps, struct ptrace_outbox *outbox,
                       const struct event *sample, uint32_t word_bytes);

#endif

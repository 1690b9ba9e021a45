/* What we ask of the kernel's perf events, and so how their records are laid out. */
#ifndef DEVICE_SAMPLER_PERF_PERF_LAYOUT_H
#define DEVICE_SAMPLER_PERF_PERF_LAYOUT_H

#include "device/sampler/event.h"
#include "device/sampler/perf/perf_ring.h"

/* Each CPU has a ring for each stream, so that a flood in one cannot crowd out another. */
enum perf_stream {
    STREAM_TASKS, /* mappings, names, forks and exits */
    STREAM_SAMPLES,
    STREAM_WAITS, /* context switches */
    STREAM_COUNT,
};

struct perf_layout {
    uint64_t period_ns;
    uint32_t stack_bytes; /* copied with each sample that has a stack */
    bool inherit;
    bool from_exec;
    bool mappings;
    bool stacks;
    bool with_ids;         /* records say which event made them */
    bool tasks_in_samples; /* STREAM_SAMPLES carries STREAM_TASKS too, to save descriptors */
    /* What this kernel offers to this user. */
    bool kernel;
    bool build_ids;
    bool lost_counts;
};

/* -1 with errno set on failure. */
int perf_layout_open(const struct perf_event_attr *attr, int32_t tid, int32_t cpu);
/* Finds out what the kernel offers. -1 with errno set when it offers nothing. */
int perf_layout_probe(struct perf_layout *layout);

/* An event that counts nothing and only owns a ring, which wakes its reader at `wake_bytes`. */
struct perf_event_attr perf_layout_ring_owner(uint32_t wake_bytes);
struct perf_event_attr perf_layout_attr(const struct perf_layout *layout, enum perf_stream stream);
bool perf_layout_has_stacks(const struct perf_layout *layout, enum perf_stream stream);
/* No record of the stream is larger. */
uint32_t perf_layout_largest_record(const struct perf_layout *layout, enum perf_stream stream);

struct perf_counts {
    uint64_t value;
    uint64_t enabled_ns;
    uint64_t lost; /* 0 without `lost_counts` */
};

struct perf_counts perf_layout_read_counts(int fd);

/* Where the record's time lies. */
size_t perf_layout_time_offset(const struct perf_layout *layout,
                               const struct perf_event_header *header);

struct perf_decoded {
    struct event event; /* without its CPU; it may point into the record and to `registers` */
    struct unwind_registers registers;
    uint64_t event_id;
};

/* False for a record that makes no event. PERF_RECORD_LOST gives an EVENT_LOSS with its count. */
bool perf_layout_decode(const struct perf_layout *layout, enum perf_stream stream,
                        const uint8_t *record, struct perf_decoded *out);

#endif

/* Holds the traces that count rather than sample: the heap, exact calls and counts. */
#ifndef ANALYZER_MODEL_EXACT_STORE_H
#define ANALYZER_MODEL_EXACT_STORE_H

#include "analyzer/model/profile.h"
#include "analyzer/model/samples.h"

struct heap_totals {
    uint64_t allocations, allocated_bytes;
    uint64_t frees, freed_bytes;
    uint64_t short_lived;
    uint64_t at_peak_bytes;
};

/* How full a process's heap is, or one function's part of it. */
struct heap_level {
    uint64_t live_bytes;
    uint64_t peak_bytes; /* the most since the step before */
    uint64_t live_blocks;
};

struct call_totals {
    uint64_t count;
    uint64_t shallow_ns;
    uint64_t shallow_bytes; /* signed, and held unsigned so that no sum can overflow */
};

/* What one reading said of one thing. */
struct step {
    uint64_t time_ns;
    union {
        struct heap_totals heap;
        struct heap_level level;
        struct call_totals calls;
    };
};

/* In time order. */
struct history {
    ARRAY(struct step) steps;
};

/* The number of steps before a time. */
size_t history_count_before(const struct history *history, uint64_t time_ns);
/* The last of them, or a step of zeros. */
const struct step *history_before(const struct history *history, uint64_t time_ns);

struct heap_site {
    struct site site;
    uint32_t id;          /* in its recording */
    uint32_t heap, owner; /* indexes of `heaps` and `owners` */
    uint64_t least_size, most_size;
    struct history history;
};

/* The sites of a process or of an owner, whose joint peak the device has measured. */
struct heap_gauge {
    size_t site_count;
    uint64_t highest_bytes;
    struct history history;
};

struct process_heap {
    uint32_t process, recording;
    struct heap_gauge gauge;
    uint64_t missed;
    /* Without `process`. Its moment is SCAN_NOT_MADE until the recording says otherwise. */
    struct record_heap_scan scan;
};

struct leak {
    struct site site;
    uint64_t blocks, bytes;
    uint64_t indirect_blocks, indirect_bytes;
};

struct bad_free {
    uint64_t time_ns;
    struct site site;
    uint32_t kind; /* enum bad_free_kind */
    uint64_t address;
    uint32_t site_id; /* of the block, in its recording, which may state the site later; or 0 */
};

struct exact_call {
    struct site site;
    uint32_t call_site; /* a location, or ID_NONE */
    bool timed;         /* false where only coverage was recorded */
    struct history history;
};

/* Its function belongs to a binary that is known by name alone, or to the binary "syscall". */
struct counted {
    uint64_t time_ns, duration_ns;
    uint32_t thread, function;
    uint64_t count;
};

struct exact_store {
    ARRAY(struct heap_site) sites;
    ARRAY(struct heap_gauge) owners;
    ARRAY(struct process_heap) heaps;
    ARRAY(struct leak) leaks;
    ARRAY(struct bad_free) bad_frees;
    ARRAY(struct exact_call) calls;
    ARRAY(struct counted) counts;
};

void exact_store_deinit(struct exact_store *store);

/* Takes a record of the recording that is being read; passes over other types. */
void exact_store_take(struct profile *profile, const struct record *record);

/* Just after the last time at which a heap existed. */
uint64_t process_heap_end_ns(const struct profile *profile, const struct process_heap *heap);

/* What a site or a call did from one time up to another. `at_peak_bytes` is that at the end. */
struct heap_totals heap_site_between(const struct heap_site *site, uint64_t from_ns,
                                     uint64_t to_ns);
struct call_totals exact_call_between(const struct exact_call *call, uint64_t from_ns,
                                      uint64_t to_ns);

static inline bool call_totals_are_zero(struct call_totals totals)
{
    return totals.count == 0 && totals.shallow_ns == 0 && totals.shallow_bytes == 0;
}

#endif

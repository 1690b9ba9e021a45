/* The records of the traces that count rather than sample: "heap", "instrument", "coverage" and
 * "count". The conventions of record_core.h hold.
 *
 * The heap and call records carry running totals, not events. The recorder reads the totals every
 * 10 to 250 ms, or more rarely when there are very many, and stores those that changed; all records
 * of one reading of a process have one time, which is later than that of the reading before. What
 * happened in a stretch of time is the difference of two records with one id, starting from zero.
 * Totals are restated now and then (PHASE_RESTATED) and when their process or the recording ends
 * (PHASE_LAST), so a lost segment costs only detail in time.
 *
 * A process counts only what it did itself: after a fork or an exec all totals start from zero, and
 * blocks inherited from the parent are neither live, freed nor leaked in the child. */
#ifndef FORMAT_RECORD_EXACT_H
#define FORMAT_RECORD_EXACT_H

#include "format/record_traces.h"

/* A site: the blocks that one thread allocated from one stack, with sizes between two neighbouring
 * powers of two. Live blocks are allocations - frees, and net bytes likewise. A free counts at the
 * site of its block, whoever frees it; a realloc is a free and an allocation. Bytes are as
 * requested.
 */
struct record_heap_site {
    uint64_t time_ns;
    uint32_t phase;
    uint32_t id; /* above 0, and unique among the sites of a recording */
    /* Never NULL. Past a process's first 64 threads, the rest share one with tid 0. */
    const struct record_thread *thread;
    /* Never NULL. The innermost frame is the return address in the allocator's direct caller. */
    const struct record_frame *stack;
    uint32_t owner;      /* the id of its record_heap_owner */
    uint64_t least_size; /* of its blocks so far */
    uint64_t most_size;
    uint64_t allocations;
    uint64_t allocated_bytes;
    uint64_t frees;
    uint64_t freed_bytes;
    uint64_t short_lived;   /* blocks that their thread freed before it allocated another */
    uint64_t at_peak_bytes; /* live at the moment of the process's highest peak so far */
};

/* The peak of all sites whose direct caller is one function, as far as the device can tell
 * functions apart: a peak cannot be had by adding up sites. A function's peak is the highest
 * `peak_bytes` of its owner. Should a function have several owners, the sum of their peaks within
 * one reading is a close upper bound. It follows the sites of its reading. */
struct record_heap_owner {
    uint64_t time_ns;
    uint32_t phase;
    uint32_t id;                          /* above 0, and unique among the owners of a recording */
    const struct record_process *process; /* never NULL */
    uint64_t live_bytes;
    uint64_t peak_bytes; /* the most since its previous record; with PHASE_LAST, the most ever */
};

/* The whole heap of a process. It is the last heap record of each reading that stored any. */
struct record_heap {
    uint64_t time_ns;
    uint32_t phase;
    const struct record_process *process; /* never NULL */
    uint64_t live_blocks;
    uint64_t live_bytes;
    uint64_t peak_bytes; /* the most since its previous record; with PHASE_LAST, the most ever */
    uint64_t missed;     /* allocations and frees so far that could not be counted */
};

/* The blocks of one site that no pointer leads to. Its other live blocks are reachable. */
struct record_heap_leak {
    uint64_t time_ns;
    uint32_t site;                      /* the id of its record_heap_site */
    const struct record_thread *thread; /* the site's; never NULL */
    const struct record_frame *stack;   /* the site's; never NULL */
    uint64_t blocks;
    uint64_t bytes;
    uint64_t indirect_blocks; /* those among them that only other leaked blocks point to */
    uint64_t indirect_bytes;
};

enum scan_moment {
    SCAN_AT_EXIT = 0,
    SCAN_WHILE_RUNNING = 1, /* the recording ended, and the process ran on */
    SCAN_NOT_MADE = 2,      /* nothing is known of its leaks: `reason` says why */
};

/* The search for leaks: one for each process that allocated, after its leak records. */
struct record_heap_scan {
    uint64_t time_ns;
    const struct record_process *process; /* never NULL */
    uint32_t moment;                      /* enum scan_moment */
    uint64_t leaked_blocks;
    uint64_t leaked_bytes;
    uint64_t reachable_blocks;
    uint64_t reachable_bytes;
    const char *reason; /* why there was none, or what makes it less certain; else "" */
};

enum bad_free_kind {
    BAD_FREE_INVALID = 0, /* of an address that is no block's, or was freed long ago */
    BAD_FREE_DOUBLE = 1,
};

/* One call of free, realloc or delete. The first 256 of each process are stored. */
struct record_bad_free {
    uint64_t time_ns;
    const struct record_thread *thread; /* never NULL */
    const struct record_frame *stack;   /* of the bad call; never NULL */
    uint32_t kind;                      /* enum bad_free_kind */
    uint64_t address;
    uint32_t site; /* of a block that was freed twice, the id of its record_heap_site; else 0 */
};

/* The calls that one thread made to an instrumented function, along one path and from one call
 * site. Records that differ only in `site` are one node of the thread's tree. The deep time or heap
 * change of a node is the sum of the shallow ones in its subtree; that of a function is the sum
 * over all records that have it anywhere in their stack, each taken once. Calls that have not
 * returned count with their time so far, and a node may have time but no calls (after a fork).
 *
 * Very deep recursion is folded onto an outer node with the same functions on its path, which keeps
 * those sums exact. When the tree is full, a new path is stored as caller and callee alone, ending
 * in STACK_CUT. With the "coverage" trace but not "instrument" there are only counts: each stack is
 * one frame that ends in STACK_NONE, and `site` is a raw address of 0. */
struct record_call {
    uint64_t time_ns;
    uint32_t phase;
    uint32_t id;                        /* above 0, and unique among these records */
    const struct record_thread *thread; /* never NULL */
    /* Never NULL. Each frame is the first byte of an instrumented function, the callee innermost.
     */
    const struct record_frame *stack;
    const struct record_frame *site; /* one frame, the return address of the call; never NULL */
    uint64_t count;
    uint64_t shallow_ns;   /* elapsed in it, and not in instrumented callees; kept to the ns */
    int64_t shallow_bytes; /* allocated less freed meanwhile, with the "heap" trace; else 0 */
};

/* How often a thread called a function or made a system call in one stretch of time. */
struct record_count {
    uint64_t time_ns;
    uint64_t duration_ns;
    const struct record_thread *thread; /* never NULL */
    const char *name;                   /* "BINARY:FUNCTION" or "syscall:NAME" */
    uint64_t count;                     /* in this stretch alone */
};

#endif

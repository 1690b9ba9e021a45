/* The memory that one process shares with the recorder: a header, then entries that are only ever
 * appended. The library keeps running totals in them, and the recorder reads those at its own
 * pace, after a crash too. Entries refer to earlier ones by number, counting each kind from 1.
 * The layouts are the same for every word size. */
#ifndef DEVICE_PRELOAD_SHARED_H
#define DEVICE_PRELOAD_SHARED_H

#include <stdint.h>

enum shared_trace {
    SHARED_HEAP = 1 << 0,
    SHARED_INSTRUMENT = 1 << 1,
    SHARED_COVERAGE = 1 << 2,
};

enum {
    SHARED_NAMED_THREADS = 64,
    SHARED_ENDED_THREADS = 64,
    SHARED_BAD_FREES = 256,
    SHARED_NAME_BYTES = 16,
};

/* What went wrong, for the recorder to tell. */
enum shared_trouble {
    TROUBLE_CUT_OFF = 1 << 0,       /* the recorder could not be reached, and counting has ended */
    TROUBLE_SHORT_OF_ROOM = 1 << 1, /* new stacks are being cut to save room */
    TROUBLE_OWN_ALLOCATOR = 1 << 2, /* the program defines malloc itself */
    TROUBLE_BAD_FREES = 1 << 3,     /* there were more than SHARED_BAD_FREES */
};

/* Live bytes, and their peaks. */
struct shared_level {
    uint64_t bytes;
    uint64_t recent_peak; /* the recorder clears it */
    uint64_t peak;
};

/* The C library keeps the stack of an ended thread for the next one. All below `descriptor` is
 * dead for as long as the 32 bits at `mark`, a variable of that thread, are SHARED_ENDED_MARK. */
struct shared_ended_thread {
    uint64_t descriptor;
    uint64_t mark;
};

#define SHARED_ENDED_MARK UINT32_C(0x70694e44)

struct shared_header {
    uint32_t traces;   /* enum shared_trace; the recorder sets it, and clears it at the end */
    uint32_t limit;    /* the bytes that the file may grow to */
    uint32_t used;     /* the end of the last whole entry */
    uint32_t troubles; /* enum shared_trouble */
    uint32_t missed_blocks;
    uint32_t missed_calls;
    uint32_t has_counter; /* ticks are those of counter.h, and else monotonic nanoseconds */
    uint32_t unused;

    uint32_t changing;   /* threads that are moving a block or changing the table */
    uint32_t first_site; /* the label of site 1; blocks with lower ones came through a fork */
    uint64_t blocks;     /* the address of the struct block_table, or 0 */
    uint64_t live_blocks;
    /* All blocks so far lie between these. Anywhere else, they would count as pointers. */
    uint64_t lowest;
    uint64_t highest;
    uint64_t peak_serial; /* counts the times that `level.peak` rose */
    struct shared_level level;
    struct shared_ended_thread ended_threads[SHARED_ENDED_THREADS];
};

enum entry_kind {
    ENTRY_GAP, /* eight bytes, at the end of a part of the file */
    ENTRY_THREAD,
    ENTRY_FRAME,
    ENTRY_OWNER,
    ENTRY_SITE,
    ENTRY_BAD_FREE,
    ENTRY_LANE,
    ENTRY_CALL,
    ENTRY_KINDS,
};

struct shared_thread {
    uint32_t kind;
    uint32_t tid; /* 0 for all past the first SHARED_NAMED_THREADS */
    char name[SHARED_NAME_BYTES];
};

enum shared_stack_end {
    SHARED_STACK_NONE,
    SHARED_STACK_WHOLE,
    SHARED_STACK_CUT,
};

struct shared_frame {
    uint32_t kind;
    uint32_t caller;  /* or 0 */
    uint32_t mapping; /* from REQUEST_MAPPING, or 0 */
    uint16_t end;     /* enum shared_stack_end, where there is no caller */
    uint16_t returns;
    uint64_t address;
};

struct shared_owner {
    uint32_t kind;
    uint32_t unused;
    struct shared_level level;
};

/* As in struct record_heap_site. */
struct shared_site_totals {
    uint64_t least_size;
    uint64_t most_size;
    uint64_t allocations;
    uint64_t allocated_bytes;
    uint64_t frees;
    uint64_t freed_bytes;
    uint64_t short_lived;
    /* Holds while `peak_serial` is the header's. Otherwise the site has not changed since the
     * peak, and its live bytes hold instead. */
    uint64_t at_peak_bytes;
    uint64_t peak_serial;
};

struct shared_site {
    uint32_t kind;
    uint32_t thread;
    uint32_t frame;
    uint32_t owner;
    struct shared_site_totals totals;
};

struct shared_bad_free {
    uint32_t kind;
    uint32_t thread;
    uint32_t frame;
    uint32_t site; /* of a block that was freed before; else 0 */
    uint64_t address;
    uint64_t time_ns;
    uint32_t is_double;
    uint32_t unused;
};

/* A stack of instrumented calls. Its innermost has yet to be given the time from `since` on. */
struct shared_lane {
    uint32_t kind;
    uint32_t call;  /* or 0 */
    uint64_t since; /* in ticks */
};

struct shared_call_totals {
    uint64_t count;
    uint64_t shallow_ticks;
    uint64_t shallow_bytes; /* in two's complement */
};

struct shared_call {
    uint32_t kind;
    uint32_t thread;
    uint32_t frame;
    uint32_t site; /* a frame, or 0 */
    struct shared_call_totals totals;
};

/* The rest lies in the process's own memory, where the search for leaks reads it. */

/* Starts each private mapping of the library, so that the search can pass over it. */
struct private_head {
    uint64_t mark; /* PRIVATE_MARK ^ its own address */
    uint64_t size;
};

#define PRIVATE_MARK UINT64_C(0xa5c3706970726f66)

enum {
    BLOCK_LABEL_BITS = 24
};

struct block {
    uint64_t address; /* 0: the slot is free */
    uint64_t facts;   /* the size, above the label of its site */
};

struct block_table {
    uint64_t capacity;
    uint64_t count;
    struct block slots[];
};

static inline uint64_t block_size(const struct block *block)
{
    return block->facts >> BLOCK_LABEL_BITS;
}

static inline uint32_t block_label(const struct block *block)
{
    return (uint32_t)block->facts & ((UINT32_C(1) << BLOCK_LABEL_BITS) - 1);
}

#endif

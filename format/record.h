/* One record of a recording, as the sampler makes it, the writer takes it and every reader gives
 * it. docs/format.md specifies how each is stored. */
#ifndef FORMAT_RECORD_H
#define FORMAT_RECORD_H

#include "base/error.h"
#include "format/record_core.h"
#include "format/record_exact.h"
#include "format/record_traces.h"

/* The values are stored. Those up to 3 are the tables behind samples and stacks, which only the
 * writer and the reader see. */
enum record_type {
    RECORD_SAMPLE = 4,
    RECORD_HEADER = 5,
    RECORD_START = 6,
    RECORD_END = 7,
    RECORD_PROCESS = 8,
    RECORD_THREAD = 9,
    RECORD_BINARY = 10,
    RECORD_MAPPING = 11,
    RECORD_SPAN = 12,
    RECORD_LOSS = 13,
    RECORD_NOTICE = 14,
    RECORD_SYMBOL = 15,
    RECORD_LINE = 16,
    RECORD_EXIT = 17,
    RECORD_OFF_CPU = 18,
    RECORD_PRIORITY = 32,
    RECORD_MEMORY = 33,
    RECORD_REGION = 34,
    RECORD_SYSTEM_MEMORY = 35,
    RECORD_POWER = 36,
    RECORD_BUTTON = 37,
    RECORD_COUNTER = 38,
    RECORD_MARK = 39,
    RECORD_HEAP_SITE = 48,
    RECORD_HEAP_OWNER = 49,
    RECORD_HEAP = 50,
    RECORD_HEAP_LEAK = 51,
    RECORD_HEAP_SCAN = 52,
    RECORD_BAD_FREE = 53,
    RECORD_CALL = 54,
    RECORD_COUNT = 55,
};

struct record {
    enum record_type type;
    union {
        struct record_sample sample;
        struct record_header header;
        struct record_start start;
        struct record_end end;
        struct record_process process;
        struct record_thread thread;
        struct record_binary binary;
        struct record_mapping mapping;
        struct record_span span;
        struct record_loss loss;
        struct record_notice notice;
        struct record_symbol symbol;
        struct record_line line;
        struct record_exit exit;
        struct record_off_cpu off_cpu;
        struct record_priority priority;
        struct record_memory memory;
        struct record_region region;
        struct record_system_memory system_memory;
        struct record_power power;
        struct record_button button;
        struct record_counter counter;
        struct record_mark mark;
        struct record_heap_site heap_site;
        struct record_heap_owner heap_owner;
        struct record_heap heap;
        struct record_heap_leak heap_leak;
        struct record_heap_scan heap_scan;
        struct record_bad_free bad_free;
        struct record_call call;
        struct record_count count;
    };
};

/* Where records go. The record and all that it points to are borrowed for the call. A reader gives
 * a header first, and gives each process, thread, binary and mapping as a record of its own before
 * any record points to it. Samples come nearly in time order; other records may lag or lead. */
struct record_sink {
    /* Returns 0, or -1 with `err` filled, which ends the reading. */
    int (*put)(void *context, const struct record *record, struct error *err);
    void *context;
};

#endif

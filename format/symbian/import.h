/* What the readers of the single traces share. Private to this folder. */
#ifndef FORMAT_SYMBIAN_IMPORT_H
#define FORMAT_SYMBIAN_IMPORT_H

#include "base/clock.h"
#include "base/cursor.h"
#include "base/string_pool.h"
#include "format/record.h"
#include "format/symbian/container.h"

enum {
    SYMBIAN_MAX_CPUS = 4
};

/* Samples in a row with one program counter and thread. */
struct sample_run {
    const struct record_thread *thread;
    uint32_t pc;
    uint32_t count;
};

struct cpu_trace {
    ARRAY(struct sample_run) runs;
    uint32_t period_ms; /* 0 when the CPU has no stream */
    uint64_t samples;
};

/* `count` samples of the link register, one period apart, from `time_ms` on. */
struct call_run {
    uint64_t time_ms;
    uint32_t count;
    uint32_t pc;
    uint32_t lr;
};

struct code_load {
    uint64_t start; /* first, for sorting */
    uint64_t load_ms;
    uint64_t unload_ms; /* UINT64_MAX while it is loaded */
    struct record_mapping mapping;
};

/* Failure sticks: once the sink has failed or memory has run out, nothing more is put. */
struct import {
    struct container container;
    struct record_sink sink;
    struct error *err;
    bool failed;
    bool has_header; /* until then, new processes and threads are not put */

    struct arena things;
    struct string_pool texts;
    ARRAY(struct record_process *) processes;
    ARRAY(struct record_thread *) threads;
    struct hash_map process_by_pid;
    struct hash_map process_by_name;
    struct hash_map thread_by_tid;

    struct cpu_trace cpus[SYMBIAN_MAX_CPUS];
    ARRAY(struct call_run) calls;
    ARRAY(struct code_load) loads; /* by address */
    uint64_t longest_load;
    uint64_t last_ms; /* the latest time of any trace */
};

/* import.c */
void import_put(struct import *import, const struct record *record);
void import_notice(struct import *import, const char *format, ...) PRINTF_LIKE(2);
/* Returns `succeeded`, and takes false as a lack of memory. */
bool import_check(struct import *import, bool succeeded);
uint64_t import_time_ns(struct import *import, uint64_t time_ms);
/* The next `length` characters of Latin-1, as UTF-8 that lives as long as the import. */
const char *import_text(struct import *import, struct cursor *cursor, size_t length);
/* Text that follows its one-byte length. */
const char *import_string(struct import *import, struct cursor *cursor);
/* The first `length` bytes of `text`, which is UTF-8 already. */
const char *import_text_part(struct import *import, const char *text, size_t length);
/* Sets `records` to what follows the stream's tag, and returns the tag; "" when it has none. */
const char *import_stream(struct import *import, unsigned id, struct cursor *records);

/* These give NULL on failure. */
const struct record_process *import_add_process(struct import *import, uint32_t pid,
                                                const char *name);
const struct record_thread *import_add_thread(struct import *import,
                                              const struct record_process *process, uint32_t tid,
                                              const char *name);
/* NULL when the address trace never showed it. */
const struct record_process *import_process(const struct import *import, uint32_t pid);
const struct record_thread *import_thread(const struct import *import, uint32_t tid);
/* The owner that a name such as "app.exe::Main" states, added if it is new; NULL without one. */
const struct record_process *import_owner(struct import *import, const char *full_name);

/* samples.c */
bool samples_have_tag(const struct buffer *stream);
void samples_parse(struct import *import);
void samples_put(struct import *import);

/* loads.c */
void loads_put(struct import *import);
/* The mapping that holds `address` at that time, or NULL. */
const struct record_mapping *loads_find(const struct import *import, uint32_t address,
                                        uint64_t time_ms);

/* memory.c and events.c */
void memory_put(struct import *import);
void priorities_put(struct import *import);
void buttons_put(struct import *import);
void power_put(struct import *import);

#endif

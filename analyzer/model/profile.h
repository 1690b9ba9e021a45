/* The analyzer's store: one or more recordings, with what ran in them and what it is called.
 *
 * Processes, threads, binaries and functions are numbered densely from 0. Numbers and strings stay
 * valid until profile_close; pointers to structs only until the profile next changes. Strings are
 * never NULL and have passed text_clean. Times are nanoseconds on one axis, on which merged
 * recordings follow one another. */
#ifndef ANALYZER_MODEL_PROFILE_H
#define ANALYZER_MODEL_PROFILE_H

#include <stddef.h>

#include "base/error.h"
#include "format/record.h"

#define IDLE_NAME "(idle)"
#define UNKNOWN_NAME "[unknown]"
#define CUT_NAME "[cut]"
#define ID_NONE UINT32_MAX

enum {
    ID_IDLE = 0,    /* the process, thread, binary and function that stand for idle time */
    ID_UNKNOWN = 1, /* the binary and function of addresses in no known binary */
    ID_CUT = 2,     /* the function that is outermost in a stack that did not reach its root */
};

/* What a sample's weight counts. */
enum measure {
    MEASURE_CPU,     /* nanoseconds on a CPU */
    MEASURE_OFF_CPU, /* nanoseconds of waiting */
    MEASURE_HEAP,    /* bytes */
    MEASURE_COUNT
};

/* What samples can be grouped and filtered by. */
enum key {
    BY_PROCESS,
    BY_THREAD,
    BY_BINARY,
    BY_FUNCTION,
    BY_LINE,
    BY_CPU,
    BY_COUNT
};

enum symbol_source {
    SOURCE_ROM,
    SOURCE_SYSROOT,
    SOURCE_SYMBOLS
};

struct process {
    const char *name;
    uint32_t pid;
    uint64_t exit_ns; /* TIME_NEVER when it outlived the recording */
};

struct thread {
    const char *name;
    uint32_t tid;
    uint32_t process;
};

struct binary {
    const char *name; /* the file name */
    const char *path;
    bool kernel; /* the kernel or a module */
};

struct function {
    const char *name;
    uint32_t binary;
    uint64_t address; /* of its start; 0 when unknown */
    bool named;       /* false for BINARY+0xOFFSET and UNKNOWN_NAME */
};

/* Number 0 is the unknown line, with file "" and line 0. */
struct source_line {
    const char *file; /* as the compiler saw it; profile_source_path finds it here */
    uint32_t line;
    const char *inlined; /* the inlined function that the line belongs to, or "" */
};

struct recording {
    const char *path;
    uint64_t file_bytes;
    struct record_header header;
    struct record_start start; /* with empty strings when it is absent */
    struct record_end end;     /* likewise */
    uint64_t shift_ns;         /* where its time 0 lies on the profile's axis */
    uint64_t from_ns, to_ns;   /* its extent on that axis */
    uint64_t samples;          /* that were read */
    uint64_t sampled_ns;       /* their weight, without that of the idle task */
    uint64_t lost_samples;
    uint64_t losses[LOSS_MISSING + 1]; /* by enum loss_kind, without throttling of idle CPUs */
    uint64_t damaged_bytes;
    uint64_t cut_bytes;       /* those of them that are an unfinished last frame */
    const char *passed_limit; /* of the format, if that is why bytes count as damaged; or NULL */
    bool has_start, has_end;
    bool open; /* a stream that is still being fed */
};

/* Sums over all recordings. */
struct profile_totals {
    uint64_t from_ns, to_ns;
    uint64_t samples[MEASURE_COUNT];
    uint64_t lost_samples, damaged_bytes;
    uint64_t period_ns; /* the longest of the recordings' */
    uint32_t cpus;      /* one more than the highest CPU number */
    bool whole_system;  /* idle time is known */
    bool has_stacks;    /* samples of CPU time have callers */
    double named_share; /* of the samples that are not idle, 0..1 */
};

/* Told of a long load; `total` is 0 when it is not known. Returning false cancels the load. */
struct progress {
    bool (*report)(void *context, const char *stage, uint64_t done, uint64_t total);
    void *context;
};

/* An empty profile, or NULL when memory runs out. */
struct profile *profile_open(void);
void profile_close(struct profile *profile);
/* A new, empty profile with the same symbol sources, source maps and key maps. */
struct profile *profile_open_like(const struct profile *model, struct error *err);

/* Adds a recording of either format; "-" is standard input. `progress` may be NULL. After a
 * failure the profile can only be closed. */
int profile_load(struct profile *profile, const char *path, const struct progress *progress,
                 struct error *err);

/* Adds a recording that arrives in pieces, as the bytes of a .dat file. Queries may be made
 * between any two calls. `path` is where it is being saved. */
int profile_stream_begin(struct profile *profile, const char *path, struct error *err);
int profile_stream_feed(struct profile *profile, const void *bytes, size_t size, struct error *err);
int profile_stream_end(struct profile *profile, struct error *err);

/* Before or after loading; what is loaded gets its names anew. A failure changes nothing. */
int profile_add_symbols(struct profile *profile, enum symbol_source kind, const char *path,
                        struct error *err);
/* `rule` is OLD=NEW: source files under the folder OLD are looked for under NEW. */
int profile_add_source_map(struct profile *profile, const char *rule, struct error *err);
int profile_check_source_map(const char *rule, struct error *err);
/* Where the source file is on this machine, after the first rule that fits. */
const char *profile_source_path(struct profile *profile, const char *file);

/* Changes whenever samples or names do: results made before then are out of date. */
uint64_t profile_generation(const struct profile *profile);
const struct profile_totals *profile_totals(const struct profile *profile);
size_t profile_recording_count(const struct profile *profile);
const struct recording *profile_recording(const struct profile *profile, size_t index);

/* How many numbers are in use for the key. */
uint32_t profile_count(const struct profile *profile, enum key key);
const struct process *profile_process(const struct profile *profile, uint32_t id);
const struct thread *profile_thread(const struct profile *profile, uint32_t id);
const struct binary *profile_binary(const struct profile *profile, uint32_t id);
const struct function *profile_function(const struct profile *profile, uint32_t id);
const struct source_line *profile_line(const struct profile *profile, uint32_t id);

/* Tells of damage, loss, the recorder's notices and refused symbols, one line each. */
void profile_warnings(struct profile *profile, void (*warn)(void *context, const char *text),
                      void *context);

/* For a measure of which a profile has nothing: the piprof option that records it. */
const char *measure_remedy(enum measure measure);

/* The words of the command line: "function", "off-cpu". */
const char *key_name(enum key key);
const char *measure_name(enum measure measure);

#endif

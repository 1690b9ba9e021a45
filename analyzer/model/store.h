/* What a profile holds. Only the model and the exports look inside. */
#ifndef ANALYZER_MODEL_STORE_H
#define ANALYZER_MODEL_STORE_H

#include "analyzer/model/exact_store.h"
#include "analyzer/model/profile.h"
#include "analyzer/model/samples.h"
#include "analyzer/model/trace_store.h"
#include "base/string_pool.h"

/* A binary as one recording knows it. Those of one path share a `struct binary`. */
struct image {
    uint32_t binary;
    uint32_t recording;
    uint32_t kind;        /* enum resolver_kind */
    const char *raw_path; /* not cleaned: for opening, never for showing */
    struct identity identity;
    uint64_t load_address;
    uint32_t resolver_number; /* 0 until it is first needed */
    bool stale;               /* it has learnt more since its locations were named */
};

/* A distinct address, which is named once. A return address is held as the call before it. */
struct location {
    uint64_t offset;
    uint32_t image; /* ID_NONE for the locations of idle time and of a cut */
    uint32_t function;
    uint32_t line; /* ID_NONE until it is asked for */
    bool kernel;
};

/* A frame and all its callers. Parents precede their children. */
struct stack {
    uint32_t parent;
    uint32_t location;
};

/* The first stacks are the roots, numbered by enum stack_end, and then that of idle time. */
enum {
    STACK_ROOT_COUNT = STACK_SHED + 1,
    STACK_IDLE = STACK_ROOT_COUNT,
};

struct span {
    uint64_t from_ns, to_ns;
};

/* Sorted and never overlapping, once settled. */
struct spans {
    ARRAY(struct span) list;
    bool unsettled;
};

struct loss {
    uint64_t time_ns, duration_ns, count;
    uint32_t cpu, kind, recording;
    bool harmless; /* throttling of an idle CPU */
};

struct notice {
    uint32_t recording;
    const char *text;
};

struct stored_recording {
    struct recording facts;
    const char *raw_path;
    const char *labels_problem;   /* what is wrong with its file of labels, or NULL */
    struct spans covered;         /* by any CPU */
    ARRAY(struct spans) cpu_time; /* by CPU, for the whole system */
    uint64_t idle_task_samples;
    bool has_header;
    bool has_idle_task; /* pid 0 is Linux's idle task */
};

/* What the reader's numbers mean in the recording that is being read. */
struct intake {
    struct hash_map ids;            /* (its id, record type) to our number plus one */
    ARRAY(uint32_t) stack_of_frame; /* by the segment's frame id; 0 when not met yet */
    struct hash_map raw_stacks;     /* the same by program too, for stacks with raw addresses */
    ARRAY(const struct record_frame *) chain;
    uint32_t last_binary_id, last_image; /* neighbouring frames are mostly of one binary */
    struct reader *reader;
    uint64_t reader_damaged_bytes; /* that the recording's count includes already */
};

struct source_map {
    const char *old_folder, *new_folder;
};

struct symbol_input {
    enum symbol_source kind;
    const char *path;
};

struct profile {
    struct string_pool strings;
    bool failed; /* memory ran out */
    uint64_t generation;
    struct profile_totals totals;

    ARRAY(struct stored_recording) recordings;
    ARRAY(struct process) processes;
    ARRAY(struct thread) threads;
    ARRAY(struct binary) binaries;
    ARRAY(struct function) functions;
    ARRAY(bool) idle_loop; /* by function: a sample of the idle task here is idle time */
    ARRAY(struct source_line) lines;
    ARRAY(struct image) images;
    ARRAY(struct location) locations;
    ARRAY(struct stack) stacks;
    struct hash_map thread_numbers, binary_numbers, function_numbers, line_numbers;
    struct hash_map location_numbers, stack_numbers;
    struct sample_set samples[MEASURE_COUNT];
    ARRAY(struct loss) losses;
    size_t judged_losses;
    ARRAY(struct notice) notices;
    struct trace_store traces;
    struct exact_store exact;
    struct intake intake;

    struct resolver *resolver;
    size_t named_locations;
    ARRAY(struct symbol_input) symbol_inputs;
    ARRAY(struct source_map) source_maps;
    ARRAY(struct path_tree *) path_trees; /* the most recently used first */
};

/* These note a lack of memory in `failed`, and then give "" or ID_NONE. */

/* The profile's one copy of a string, so that equal strings have equal addresses. */
const char *store_raw_text(struct profile *profile, const char *text);
/* The same, cleaned for display. */
const char *store_text(struct profile *profile, const char *text);
uint32_t store_binary(struct profile *profile, const char *path, bool kernel);
/* `place` tells functions of one name in one binary apart. */
uint32_t store_function(struct profile *profile, struct function function, uint64_t place);
uint32_t store_line(struct profile *profile, struct source_line line);
uint32_t store_location(struct profile *profile, uint32_t image, uint64_t offset, bool kernel);
/* The stack of a frame at that place, called from `parent`. */
uint32_t store_stack(struct profile *profile, uint32_t parent, uint32_t image, uint64_t offset,
                     bool kernel);

/* Gives `succeeded` back, after noting a failure. */
static inline bool store_check(struct profile *profile, bool succeeded)
{
    profile->failed |= !succeeded;
    return succeeded;
}

/* Appends a value to an array of the profile. */
#define STORE_APPEND(profile, array, ...)                                                          \
    (((array)->count < (array)->capacity ||                                                        \
      store_check((profile), ARRAY_RESERVE((array), (array)->count + 1))) &&                       \
     ((array)->items[(array)->count] = (__VA_ARGS__), (array)->count++, true))

static inline const struct location *store_location_of(const struct profile *profile,
                                                       uint32_t stack)
{
    return &profile->locations.items[profile->stacks.items[stack].location];
}

/* The recording that is being read. */
static inline struct stored_recording *store_newest(const struct profile *profile)
{
    return &profile->recordings.items[profile->recordings.count - 1];
}

static inline uint32_t store_newest_number(const struct profile *profile)
{
    return (uint32_t)profile->recordings.count - 1;
}

static inline uint64_t store_period(const struct profile *profile, uint32_t recording)
{
    return profile->recordings.items[recording].facts.header.period_ns;
}

#endif

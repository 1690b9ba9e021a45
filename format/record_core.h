/* The records that every recording has: what ran, where, and how the recording went.
 *
 * Times are nanoseconds since the recording began, stored to the microsecond. Strings are never
 * NULL when read, and hold any bytes: clean them before display. The values of every enum are
 * stored, and a reader must expect values that it does not know. */
#ifndef FORMAT_RECORD_CORE_H
#define FORMAT_RECORD_CORE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/identity.h"

#define CPU_UNKNOWN UINT32_MAX

enum recording_scope {
    SCOPE_SYSTEM = 0, /* every CPU, idle time included */
    SCOPE_PROCESSES = 1,
    SCOPE_COMMAND = 2,
};

/* Opens every segment. Ids and pointers of the segment before it are void from here on. */
struct record_header {
    uint64_t recording_id;   /* random; tells recordings apart on a shared line */
    uint64_t samples_before; /* samples that the recorder wrote to earlier segments */
    uint64_t wall_start_us;  /* time 0 in Unix time; 0 when unknown */
    uint64_t boot_start_us;  /* time 0 on CLOCK_MONOTONIC */
    uint32_t interval_ms;    /* as asked for */
    uint64_t period_ns;      /* the real, detuned interval: the weight of an ordinary sample */
    uint32_t cpus;
    uint32_t scope;            /* enum recording_scope */
    uint64_t kernel_text;      /* where _stext was; 0 when hidden */
    struct identity kernel_id; /* the kernel's build ID */
    const char *arch;          /* "amd64", "arm64", "armhf", or the kernel's own name for another */
    const char *sampler;       /* "perf", "ptrace" or "symbian" */
    const char *traces;        /* comma-separated: "address", then "binaries", "calls"... */
    const char *device;        /* host name and model */
    const char *kernel_release; /* as uname -r */
};

/* The first record after the first header. */
struct record_start {
    uint64_t time_ns;     /* 0, or in a flight recording the start of what was kept */
    const char *recorder; /* program and version */
    const char *target;   /* the command line, the pids, or "" for the whole system */
    const char *settings; /* "key = value" lines, for those that differ from their defaults */
};

/* The last record. */
struct record_end {
    uint64_t time_ns;
    uint64_t samples;         /* all that the recorder wrote, whether or not they arrived */
    uint64_t target_cpu_ns;   /* what the kernel says the recorded processes used; 0 when unknown */
    uint64_t recorder_cpu_ns; /* what the recorder used */
    const char *reason;
};

/* Processes, threads, binaries and mappings have an `id` above 0 that is unique among their kind
 * in a recording. Each segment restates those that it uses; a later statement of an id wins. */

/* A pid from a fork or exec until the next exec or its exit. The idle task has pid 0. */
struct record_process {
    uint32_t id;
    uint32_t pid;
    const char *name;
};

/* A thread of one process under one name: after a rename, the tid goes on under a new id. */
struct record_thread {
    uint32_t id;
    const struct record_process *process; /* never NULL */
    uint32_t tid;
    const char *name;
};

enum binary_kind {
    BINARY_FILE = 0,      /* offsets are file offsets */
    BINARY_KERNEL = 1,    /* offsets are run-time addresses */
    BINARY_MODULE = 2,    /* offsets count from the module's load address */
    BINARY_VDSO = 3,      /* offsets count from the start of its image */
    BINARY_ANONYMOUS = 4, /* generated code of one process; offsets are run-time addresses */
    BINARY_SYMBIAN = 5,   /* offsets count from the first byte of code */
};

struct record_binary {
    uint32_t id;
    uint32_t kind;    /* enum binary_kind */
    const char *path; /* or "[kernel]", "[vdso]", "[anon]", "[MODULE]" */
    /* A checksum is worked out only once the binary is sampled, so it may come in a restatement. */
    struct identity identity;
};

/* Executable memory: addresses from `start` show the binary from `offset` on. */
struct record_mapping {
    uint32_t id;
    const struct record_process *process; /* NULL when all processes share it */
    const struct record_binary *binary;   /* never NULL */
    uint64_t start;
    uint64_t length;
    uint64_t offset;
    uint64_t time_ns;     /* from when it holds */
    uint64_t duration_ns; /* for how long; 0 when that is not known */
};

enum stack_end {
    STACK_NONE = 0,  /* no stack was asked for */
    STACK_WHOLE = 1, /* the outermost frame is the root */
    STACK_CUT = 2,   /* the unwinder could go no further */
    STACK_SHED = 3,  /* the unwinder was behind, and the user stack was dropped */
};

/* One frame of a stack, linked towards the root. The recorder ties each address to its mapping at
 * the moment of the sample, so a reader never matches them by time. */
struct record_frame {
    const struct record_frame *caller;    /* NULL in the outermost frame */
    const struct record_mapping *mapping; /* NULL for a raw address */
    uint64_t address;                     /* at run time, without Thumb or authentication bits */
    /* Set by a reader, for caching: within a segment, equal ids mean equal stacks from this frame
     * outwards, and ids count up from small numbers. 0, as in innermost frames, promises nothing.
     */
    uint32_t id;
    uint8_t end; /* enum stack_end; it counts in the outermost frame */
    bool kernel;
    bool returns; /* a return address: name it by the call before it, at `address - 1` */
};

static inline uint64_t record_frame_offset(const struct record_frame *frame)
{
    const struct record_mapping *mapping = frame->mapping;

    return mapping ? frame->address - mapping->start + mapping->offset : frame->address;
}

/* One sample of the address/thread trace. Its time is stored to within 50 us. */
struct record_sample {
    uint64_t time_ns;
    uint32_t cpu;
    const struct record_thread *thread; /* never NULL */
    const struct record_frame *stack;   /* the innermost frame; never NULL */
};

/* A thread was switched out at `time_ns`, and ran again after `duration_ns`. */
struct record_off_cpu {
    uint64_t time_ns;
    uint64_t duration_ns;
    uint32_t cpu;
    const struct record_thread *thread; /* never NULL */
    const struct record_frame *stack;   /* never NULL */
    uint32_t preempted;                 /* 1 when it waited only for a CPU */
};

/* A stretch of time whose samples all precede this record in its segment. Time outside every span
 * is a gap; in SCOPE_SYSTEM, span time without samples or loss is idle time. */
struct record_span {
    uint64_t time_ns;
    uint64_t duration_ns;
    uint32_t cpu; /* CPU_UNKNOWN unless the scope is SCOPE_SYSTEM */
};

enum loss_kind {
    LOSS_RING = 0,         /* samples: the kernel's ring was full */
    LOSS_QUEUE = 1,        /* samples: the recorder's queue was full */
    LOSS_THROTTLED = 2,    /* samples that the kernel held back, estimated from the duration */
    LOSS_TASK_EVENTS = 3,  /* fork, exec, name and mapping events; /proc was read again */
    LOSS_TRACE_EVENTS = 4, /* events of another trace */
    LOSS_OUTPUT = 5,       /* samples in segments that a slow or dead output could not take */
    LOSS_DAMAGED = 6,      /* bytes that were damaged before this copy was saved */
    LOSS_MISSING = 7,      /* samples in segments that are damaged or absent */
};

struct record_loss {
    uint64_t time_ns;
    uint64_t duration_ns; /* 0 when unknown */
    uint32_t cpu;         /* or CPU_UNKNOWN */
    uint32_t kind;        /* enum loss_kind */
    uint64_t count;
};

/* A warning that the recorder gave, such as what it had to leave out. */
struct record_notice {
    uint64_t time_ns;
    const char *text;
};

/* A name that the PC cannot find elsewhere, for `size` bytes from `offset` in the binary. It may
 * follow the samples that need it. Where two overlap, the later one wins. */
struct record_symbol {
    const struct record_binary *binary; /* never NULL */
    uint64_t offset;
    uint64_t size;
    const char *name; /* "" marks the extent of a function that has no name */
};

/* The source position of one offset, in a stand-alone recording. Inlined code has one record for
 * each level, with `depth` 0 innermost. */
struct record_line {
    const struct record_binary *binary; /* never NULL */
    uint64_t offset;
    uint32_t depth;
    uint32_t line;
    const char *file;
    const char *function;
};

/* The process exited or became another through exec. */
struct record_exit {
    uint64_t time_ns;
    const struct record_process *process; /* never NULL */
};

#endif

/* What a back end saw, in a form that is the same for perf and ptrace. */
#ifndef DEVICE_SAMPLER_EVENT_H
#define DEVICE_SAMPLER_EVENT_H

#include "device/unwind/registers.h"
#include "format/record_core.h"

enum {
    EVENT_MOST_STACK_BYTES = 32 * 1024 /* what sqlite3 needs */
};

enum event_kind {
    EVENT_SAMPLE,
    EVENT_WAIT_STACK, /* a sample of a thread that is about to be switched out */
    EVENT_SWITCH_OUT,
    EVENT_SWITCH_IN,
    EVENT_MAP,  /* executable memory; `text` is its path */
    EVENT_NAME, /* `text` is the thread's new name */
    EVENT_EXEC, /* `text` is the new program's name; its mappings follow */
    EVENT_FORK, /* a new thread, or with pid == tid a new process */
    EVENT_EXIT, /* of a thread */
    EVENT_LOSS,
    EVENT_RESCAN, /* task events may be missing from here on, so /proc must be read again */
    EVENT_CPU_ON, /* whole-system sampling begins or resumes on `cpu` */
    EVENT_CPU_OFF,
};

struct event_sample {
    uint64_t address;
    bool kernel;
    bool shed;        /* set by the queue when it had no room for the user stack */
    uint32_t repeats; /* it also stands for this many periods before its own */
    uint32_t kernel_depth;
    uint32_t stack_size;
    const void *kernel_chain;                 /* 64-bit return addresses, innermost first */
    const struct unwind_registers *registers; /* NULL without stacks, or without a user side */
    const uint8_t *stack;
};

struct event_map {
    uint64_t start;
    uint64_t length;
    uint64_t offset;
    uint64_t device; /* the file's dev_t and inode, where there is no build ID */
    uint64_t inode;
    struct identity build_id;
};

struct event {
    enum event_kind kind;
    uint32_t cpu;
    uint32_t pid;
    uint32_t tid;
    /* Where two attachments cover a thread, only the samples of the higher one count. */
    uint32_t attachment;
    uint64_t time_ns; /* CLOCK_MONOTONIC */
    const char *text; /* or NULL */
    union {
        struct event_sample sample;
        struct event_map map;
        struct {
            uint32_t pid;
            uint32_t tid;
        } parent;
        struct {
            enum loss_kind kind;
            uint64_t count;
            uint64_t duration_ns; /* that ended at `time_ns` */
        } loss;
        bool preempted;
    };
};

#endif

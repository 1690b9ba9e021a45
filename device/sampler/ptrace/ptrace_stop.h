/* A thread that ptrace holds stopped: its registers, and the system call that the stop cut short.
 * All that depends on the processor is here. */
#ifndef DEVICE_SAMPLER_PTRACE_PTRACE_STOP_H
#define DEVICE_SAMPLER_PTRACE_PTRACE_STOP_H

#include "device/unwind/registers.h"

enum {
    MOST_SIGNALLED_CALLS = 8,
    STOP_EVENT_SHIFT = 8, /* in a stop's status and si_code, the event stands above the signal */
    STOP_EVENT = 128,     /* PTRACE_EVENT_STOP, which older C libraries lack */
};

enum call_state {
    CALL_NONE,        /* the thread was running its own code */
    CALL_RETURNING,   /* a system call has ended */
    CALL_RESTARTING,  /* the kernel will make the call again */
    CALL_INTERRUPTED, /* the call is about to fail with EINTR */
};

struct ptrace_stop {
    uint32_t tid;
    struct unwind_registers registers;
    enum call_state call;
    uint32_t word_bytes; /* of the thread's program */
    size_t raw_size;
    uint64_t raw[UNWIND_PRSTATUS_MAX_BYTES / sizeof(uint64_t)];
};

/* What must be remembered of a thread's calls between stops, on ARM. A zeroed one is ready. */
struct call_history {
    struct {
        uint64_t pc; /* 0 unless the latest stop set a call back to its start */
        uint64_t sp;
        uint64_t first_argument;
    } rewound;
    /* The stack pointers of calls that a signal handler has interrupted. */
    uint64_t signalled[MOST_SIGNALLED_CALLS];
    size_t signalled_count;
};

/* ptrace(2), with the same types under every C library. */
long ptrace_call(int request, uint32_t tid, uintptr_t address, uintptr_t data);

/* False when the thread has been killed meanwhile, or its registers have an unknown layout. */
bool ptrace_stop_read(struct ptrace_stop *stop, uint32_t tid);
/* Calls such as epoll_wait fail with EINTR after any stop. This has them made again where their
 * arguments are known, unless a handler is to run for `signal`, the one being delivered or 0. */
void ptrace_stop_restart_call(struct ptrace_stop *stop, struct call_history *history, int signal);

#endif

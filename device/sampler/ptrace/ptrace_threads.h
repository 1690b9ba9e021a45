/* The threads that the tracer holds, and what /proc says of their use of the CPU. */
#ifndef DEVICE_SAMPLER_PTRACE_PTRACE_THREADS_H
#define DEVICE_SAMPLER_PTRACE_PTRACE_THREADS_H

#include "base/object_map.h"
#include "device/sampler/procfs.h"
#include "device/sampler/ptrace/ptrace_maps.h"

struct traced_process {
    uint32_t pid;
    uint32_t threads;
    struct ptrace_maps maps;
};

struct thread_usage {
    uint64_t cpu_ns; /* exact while the thread is off its CPU; a scheduler tick late while on it */
    uint64_t turns;  /* how often it has been given a CPU; 0 where the kernel does not count */
};

/* Where a thread was last found running. */
struct thread_place {
    uint32_t displacements;            /* of its process's maps at that time */
    struct unwind_registers registers; /* `pc` is 0 when there is no place yet */
    struct buffer stack;
};

struct traced_thread {
    uint32_t tid;
    struct traced_process *process;
    int stat_fd;
    int schedstat_fd;
    struct procfs_stat stat; /* the latest that was read */
    struct call_history calls;

    bool is_sampled; /* not before a command's exec, nor once it exits */
    bool is_interrupted;
    struct thread_usage seen; /* at the latest look or stop */
    uint64_t counted_cpu_ns;  /* `owed_ns` takes in its CPU time up to this */
    uint64_t owed_ns;         /* CPU time that no sample stands for yet */
    uint64_t doubtful_ns;     /* given to system calls that it may only have woken from */
    uint64_t born_ns;
    uint64_t active_ns; /* when it was last seen to have run */
    uint64_t due_ns;    /* of the next look */
    uint32_t restarts;  /* samples in a row that made a system call start over */
    struct thread_place place;
};

struct traced_threads {
    struct object_map threads;   /* by tid */
    struct object_map processes; /* by pid */
    bool has_schedstat;
    uint64_t tick_ns; /* the unit of the times in a stat file */
    int most_kept_fd;
};

void ptrace_threads_init(struct traced_threads *table, bool has_schedstat);
/* NULL when memory runs out. */
struct traced_thread *ptrace_threads_add(struct traced_threads *table, uint32_t pid, uint32_t tid);
void ptrace_threads_remove(struct traced_threads *table, struct traced_thread *thread);

/* Each returns false when the thread has gone. */
bool ptrace_threads_read_stat(const struct traced_threads *table, struct traced_thread *thread,
                              struct procfs_stat *out);
bool ptrace_threads_read_usage(const struct traced_threads *table, struct traced_thread *thread,
                               struct thread_usage *out);

/* False on a kernel without CONFIG_SCHED_INFO, where CPU time comes in steps of 10 ms. */
bool ptrace_threads_have_schedstat(void);

#endif

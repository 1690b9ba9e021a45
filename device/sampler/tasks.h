/* The recorded processes and threads as they were at the time of the event being handled, kept up
 * to date by task events and, where those are missing, from /proc. */
#ifndef DEVICE_SAMPLER_TASKS_H
#define DEVICE_SAMPLER_TASKS_H

#include "device/sampler/address_space.h"
#include "device/sampler/procfs.h"

struct process {
    struct record_process record;
    char name[TASK_NAME_BYTES];
    struct address_space space;
    struct binary *generated; /* its anonymous code, once it has any */
    struct thread *threads;
    uint32_t live_threads; /* 0 once it has exited */
    uint64_t born_ns;      /* monotonic; 0 when it was found in /proc */
    uint64_t next_reading_ns;
    bool has_parent_s_name; /* it forked and has not exec'd */
};

/* A thread stays for a moment after its exit, as the kernel is still sampled taking it down. */
struct thread {
    struct record_thread record;
    char name[TASK_NAME_BYTES];
    struct process *process;
    struct thread *next; /* in its process */
    struct thread **link;
    uint64_t ended_ns; /* monotonic; 0 while it lives */
    uint32_t attachment;
};

/* A zeroed table with its first three fields set is empty. Running out of memory fails the journal.
 * Pointers into it hold until the next event or sweep; a record's id tells who is who for good. */
struct tasks {
    struct journal *journal;
    struct binaries *binaries;
    bool tracks_mappings;
    bool states_mappings;
    struct object_map processes; /* by pid */
    struct object_map threads;   /* by tid */
    uint32_t last_process_id;
    uint32_t last_thread_id;
    uint32_t last_mapping_id;
    uint64_t uncertain_until_ns; /* task events before this may be missing */
    uint64_t known_until_ns;     /* all earlier events have been taken in */
};

void tasks_deinit(struct tasks *tasks);

/* Takes in an EVENT_MAP, _NAME, _EXEC, _FORK or _EXIT. */
void tasks_apply(struct tasks *tasks, const struct event *event);
/* The thread, from /proc if it is new to us. NULL only when memory runs out. */
struct thread *tasks_thread(struct tasks *tasks, uint32_t pid, uint32_t tid);
/* Drops the threads and processes that ended before `time_ns`. */
void tasks_sweep(struct tasks *tasks, uint64_t time_ns);

/* Brings one process into line with /proc, as of now. */
void tasks_read_process(struct tasks *tasks, uint32_t pid, uint64_t time_ns);
/* The same for every known process, after task events from `time_ns` on were lost. */
void tasks_rescan(struct tasks *tasks, uint64_t time_ns);

/* False for one that has exited, and for the stand-ins for idle and for hidden tasks. */
bool process_is_live(const struct process *process);

/* The pid of tasks that have none in our pid namespace, or have none any more. */
#define PID_HIDDEN UINT32_MAX

#endif

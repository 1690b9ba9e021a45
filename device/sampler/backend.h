/* A source of samples and task events. It fills the queue in time order from a thread of its own;
 * the functions here are all called from the sampler's thread. */
#ifndef DEVICE_SAMPLER_BACKEND_H
#define DEVICE_SAMPLER_BACKEND_H

#include "base/array.h"
#include "device/sampler/event_queue.h"
#include "device/sampler/journal.h"

struct pid_list {
    ARRAY(uint32_t) ids;
};

struct backend_request {
    /* SCOPE_COMMAND has one pid: a child of the sampler's thread that has yet to exec. */
    enum recording_scope scope;
    const struct pid_list *pids;
    bool best_effort;   /* a process that cannot be attached is left out */
    uint64_t period_ns; /* of CPU time that a sample stands for */
    bool mappings;
    bool stacks;
    bool off_cpu;
    struct event_queue *queue;
    struct journal *journal; /* for notices, from the sampler's thread only */
};

enum backend_refusal {
    REFUSED_OTHER,
    REFUSED_SYSTEM, /* the whole system is denied, but the user's own processes are not */
    REFUSED_KERNEL, /* the kernel does not offer this back end to this user at all */
};

struct backend_ops {
    const char *name;
    bool restarts_periods; /* each new task begins a period of its own; see backends.c */
    bool loses_privileged; /* an exec that gains rights ends the following, as if by an exit */
    bool sees_waits;       /* it can serve `off_cpu` */
    /* Attaches; events flow from here on, and those before the recording's start only bring the
     * task table up to date. On failure, returns NULL and fills `refusal` and `err`. */
    void *(*open)(const struct backend_request *request, enum backend_refusal *refusal,
                  struct error *err);
    /* Queues what is ready, and returns the monotonic time before which nothing more will come.
     * `more` is set when the queue filled first. */
    uint64_t (*collect)(void *backend, bool *more);
    /* Ends the sampling, so that `collect` can give all that is left. */
    void (*stop)(void *backend);
    /* The CPU time that the targets have used since `open`; 0 when unknown. */
    uint64_t (*target_cpu_ns)(void *backend);
    /* The CPU time of processes that it has started to work for it. May be NULL. */
    uint64_t (*helper_cpu_ns)(void *backend);
    void (*close)(void *backend);
};

extern const struct backend_ops perf_backend;
extern const struct backend_ops ptrace_backend;

#endif

/* What /proc and /sys say about processes and CPUs. A task can vanish at any moment, so a failure
 * here is an ordinary result. */
#ifndef DEVICE_SAMPLER_PROCFS_H
#define DEVICE_SAMPLER_PROCFS_H

#include "device/sampler/backend.h"

enum {
    TASK_NAME_BYTES = 64
};

struct procfs_stat {
    char name[TASK_NAME_BYTES];
    char state; /* 'R', 'S', 'Z'... */
    bool is_exiting;
    uint64_t cpu_ticks;
    uint64_t system_ticks; /* the part of those that was spent in the kernel */
    int64_t priority;
    int64_t nice;
    uint32_t cpu; /* where it last ran */
    uint32_t policy;
};

/* Each replaces the list's content, and returns false when it could not be read whole. */
bool procfs_list_processes(struct pid_list *out);
bool procfs_list_threads(uint32_t pid, struct pid_list *out);
bool procfs_list_descriptors(uint32_t pid, struct pid_list *out);
/* `kind` is "online" or "present". */
bool procfs_list_cpus(const char *kind, struct pid_list *out);
/* Parses a list such as "0-3,8". */
bool procfs_parse_cpus(const char *text, struct pid_list *out);

bool procfs_read_stat(uint32_t pid, uint32_t tid, struct procfs_stat *out);
/* The same from the text of a stat file. */
bool procfs_parse_stat(const char *text, struct procfs_stat *out);
/* False for a zombie, which is listed but will never run or report its exit again. */
bool procfs_is_alive(const struct procfs_stat *stat);
/* The last number on the line of /proc/PID/status that starts with `key`, such as "Tgid:". */
bool procfs_status_number(uint32_t pid, const char *key, uint64_t *value);
/* The first number on that line, in the given base, whatever follows it. */
bool procfs_status_field(uint32_t pid, const char *key, int base, uint64_t *value);

/* Reads a task's memory up to the first page that is not mapped, and returns the count of bytes. */
size_t procfs_read_memory(uint32_t tid, uint64_t address, void *out, size_t size);

/* Whether /proc is that of another pid namespace, where our pids mean other processes. */
bool procfs_is_foreign(void);

/* Gives each executable mapping that thread `tid` sees as an EVENT_MAP without a time.
 * False when there is none or they cannot be read. */
bool procfs_read_maps(uint32_t pid, uint32_t tid, void (*visit)(void *, const struct event *),
                      void *context);

#endif

/* Which processes a recording is of. */
#ifndef DEVICE_SAMPLER_TARGET_H
#define DEVICE_SAMPLER_TARGET_H

#include "device/sampler/preload/launch.h"
#include "device/sampler/procfs.h"

/* A zeroed target is the whole system. */
struct target {
    enum recording_scope scope;
    struct pid_list pids;
    bool best_effort;    /* the user named none of them, so some may be refused and all may end */
    const char *program; /* of a command, borrowed; else NULL */
    char description[1024];
    struct preload_launch preload; /* of a command */
};

void target_deinit(struct target *target);

/* A child that has yet to exec `command`. */
int target_command(struct target *target, uint32_t pid, char *const *command, struct error *err);
/* "PID[,PID]"; a thread's id stands for its process. Fails when one does not exist. */
int target_pids(struct target *target, const char *list, struct error *err);
/* The processes whose name or program is `name`, which may be none so far. */
int target_named(struct target *target, const char *name, struct error *err);
/* All of this user's processes but the recorder. */
int target_own_processes(struct target *target, struct error *err);

#endif

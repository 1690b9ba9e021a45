/* The command of `piprof run`. It is forked early and held until the sampler has attached. */
#ifndef DEVICE_ENGINE_CHILD_H
#define DEVICE_ENGINE_CHILD_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"
#include "device/sampler/preload/launch.h"

struct child {
    pid_t pid; /* 0 when there is none, or once it has been waited for */
    int gate_fd;
    char *const *command;
    int exit_status; /* as a shell reports it: 128 plus the number of a fatal signal */
};

/* Call it before changing any signal or limit, which the command would inherit. */
int child_init(struct child *child, char *const *command, const struct preload_launch *preload,
               struct error *err);
/* A child that is still held ends without running the command. Accepts a zeroed one. */
void child_deinit(struct child *child);

/* Lets it exec, and returns once it has. */
int child_release(struct child *child, struct error *err);
/* True once it has ended. It does not block. */
bool child_has_ended(struct child *child);

#endif

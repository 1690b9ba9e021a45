/* What must be ready before the command is forked, for libpiprof.so to be loaded into it and to
 * find the recorder. */
#ifndef DEVICE_SAMPLER_PRELOAD_LAUNCH_H
#define DEVICE_SAMPLER_PRELOAD_LAUNCH_H

#include <limits.h>

#include "device/preload/protocol.h"
#include "device/settings/settings.h"

/* A zeroed one preloads nothing. */
struct preload_launch {
    bool is_ready;
    int socket_fd;
    char socket_name[PRELOAD_SOCKET_CHARS + 1];
    char secret[PRELOAD_SECRET_CHARS + 1];
    char library[PATH_MAX];
    struct error obstacle; /* why the command itself cannot be traced, or "" */
    bool would_break_command;
};

/* The traces of the library that the settings ask for, as enum shared_trace. */
uint32_t preload_wanted_traces(const struct settings *settings);

/* Does nothing unless such a trace is wanted. Fails when the library is missing. */
int preload_launch_init(struct preload_launch *launch, const struct settings *settings,
                        const char *program, struct error *err);
void preload_launch_deinit(struct preload_launch *launch);

/* Changes the environment; for the forked child. */
void preload_launch_enter(const struct preload_launch *launch);

#endif

/* The life of one recording, in this process: Initializing, Sampling, Stopping, Finished. */
#ifndef DEVICE_ENGINE_ENGINE_H
#define DEVICE_ENGINE_ENGINE_H

#include "device/engine/status.h"
#include "device/settings/settings.h"

struct engine_job {
    const struct settings *settings;
    /* The command to record, ending with NULL. Without one, this is the user's one engine, which
     * records or launches what the settings name and obeys `piprof stop`. */
    char *const *command;
    /* Told when it begins to wait for a process, when sampling begins, of each new warning or
     * snapshot, and when a recording that had begun or waited is finished. */
    void (*tell)(void *context, const struct status *status);
    void *context;
};

/* Records until the end, and waits for the job's command. It takes over the process's signals and
 * must be its only thread. Returns the exit status for piprof, or -1 when the start failed. */
int engine_run(const struct engine_job *job, struct error *err);

#endif

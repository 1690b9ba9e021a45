/* The client's side of the control socket: all that the menu and the commands ask of the engine. */
#ifndef DEVICE_ENGINE_CONTROL_H
#define DEVICE_ENGINE_CONTROL_H

#include "device/engine/status.h"
#include "device/settings/settings.h"

/* Starts an engine in the background, in a session of its own. Returns once it samples, or once it
 * waits for a process of the given name (STATE_INITIALIZING). The caller must have one thread. */
int control_start(const struct settings *settings, struct status *status, struct error *err);

/* With no engine running, gives how the last one ended, or STATE_READY. */
int control_status(struct status *status, struct error *err);

/* Returns once the file is whole. Fails when no engine runs; a recording that ended badly is no
 * failure here, but has `status->failure`. */
int control_stop(struct status *status, struct error *err);

/* Has the engine's flight recorder write what it holds, and returns once that is written or sent.
 * `status->snapshot` describes it, and `status->file` names it unless it went to a port. */
int control_snapshot(struct status *status, struct error *err);
/* The same for the engine and each `piprof run` that has --keep; `tell` gets each one's status. */
int control_snapshot_all(void (*tell)(const struct status *status), struct error *err);

/* Puts a mark on the timeline of the engine's recording, and on that of each `piprof run`. */
int control_mark(const char *text, struct error *err);

#endif

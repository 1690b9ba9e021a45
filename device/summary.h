/* What the commands tell the user about a recording, on standard error. */
#ifndef DEVICE_SUMMARY_H
#define DEVICE_SUMMARY_H

#include "device/engine/status.h"

/* Prints the warnings from byte `*told` of the notices on, and moves `*told` past them. */
void summary_warn(const struct status *status, size_t *told);
/* What a recording that has begun, or waits to, is doing. */
void summary_begun(const struct status *status, const char *how_to_stop);
void summary_snapshot(const struct status *status);
/* The file, samples, size, loss and the command that opens it; then the failure, if any. */
void summary_finished(const struct status *status);
/* One line for a run of a series; then the failure, if any. */
void summary_one_of(const struct status *status, uint32_t run, uint32_t count);

/* A file in the current folder goes by its name alone. */
const char *summary_short_path(const char *path);

#endif

/* The kernel's tracing file system: the numbers of its tracepoints, and probes in user code.
 *
 * Probes are made here and not by perf's own "uprobe" source, whose events cannot be inherited: the
 * kernel would read the file's path from the forking program's memory, and fail the fork. */
#ifndef DEVICE_SAMPLER_TRACES_TRACEFS_H
#define DEVICE_SAMPLER_TRACES_TRACEFS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct tracefs {
    int folder_fd;
    int probes_fd;  /* -1 until tracefs_begin_probes */
    char group[48]; /* of this recorder's probes */
    /* Since Linux 5.4, one event can have many probes, which pass it a number. */
    bool shares_events;
};

/* Where nothing is mounted, it gets a mount that no other process sees. Deinit on failure too. */
int tracefs_init(struct tracefs *tracefs, struct error *err);
/* Removes the probes. Close their perf events first. */
void tracefs_deinit(struct tracefs *tracefs);

/* Also removes the probes that killed recorders have left. */
int tracefs_begin_probes(struct tracefs *tracefs, struct error *err);
/* Adds a probe at an offset in an open file to the event of that name, which it makes if need be.
 * With `shares_events`, its hits have `number` in the field TRACEFS_NUMBER_FIELD. Fails with errno.
 */
int tracefs_add_probe(const struct tracefs *tracefs, const char *event, int file_fd,
                      uint64_t offset, uint32_t number);

#define TRACEFS_NUMBER_FIELD "number"

struct tracefs_event {
    uint32_t id;
    uint32_t field_offset, field_size; /* in its raw records; 0 when it lacks the field */
};

/* Fails with errno. */
int tracefs_describe(const struct tracefs *tracefs, const char *group, const char *event,
                     const char *field, struct tracefs_event *out);

#endif

/* Finds the very file that a process mapped, though it lie in another mount namespace, or its path
 * name another file by now. Nothing but regular files is ever opened. */
#ifndef DEVICE_SAMPLER_MAPPED_FILE_H
#define DEVICE_SAMPLER_MAPPED_FILE_H

#include <limits.h>

#include "device/sampler/event.h"

/* Where a process has a file mapped. */
struct mapped_place {
    uint32_t pid;
    uint64_t start;
    uint64_t end;
    const char *path;
};

/* Changes whenever a file's content does. All zero for a file that was not found. */
struct file_stamp {
    uint64_t device;
    uint64_t inode;
    uint64_t size;
    uint64_t modified_ns;
};

/* The place of an EVENT_MAP. `path` gets the file's name, as it was before any deletion. */
struct mapped_place mapped_file_place(const struct event *event, char path[PATH_MAX]);

/* The stamp of the file of an EVENT_MAP that has no build ID. A file that was rewritten since the
 * event counts as not found. */
struct file_stamp mapped_file_stamp(const struct mapped_place *place, const struct event *event);

/* A descriptor of the file that has this stamp or, where that is zero, this build ID; or -1. */
int mapped_file_open(const struct mapped_place *place, const struct file_stamp *stamp,
                     const struct identity *build_id);
bool mapped_file_has_stamp(int fd, const struct file_stamp *stamp);

#endif

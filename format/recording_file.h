/* Names and creates recording files: the prefix plus "STREAM.dat", where a '#' in the prefix
 * becomes one more than the highest number in the folder. */
#ifndef FORMAT_RECORDING_FILE_H
#define FORMAT_RECORDING_FILE_H

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"

#define RECORDING_SUFFIX "STREAM.dat"

struct recording_file {
    int fd; /* open for writing */
    int dir_fd;
    char name[NAME_MAX + 1];
    char draft_name[NAME_MAX + 1]; /* where the bytes are until the commit; "" when at `name` */
    char path[PATH_MAX];           /* for messages: the folder as it was given, and the name */
};

/* The name that recording_file_create would choose now. `dir` may be "" for the current folder. */
int recording_file_next_name(const char *dir, const char *prefix, char name[NAME_MAX + 1],
                             struct error *err);

/* Creates a file that only its owner can read; under sudo, that is the calling user. It never
 * follows a symbolic link, and a file that it will replace stays whole until the commit. */
int recording_file_create(struct recording_file *file, const char *dir, const char *prefix,
                          struct error *err);
/* Gives the file its name for good, once the recording has begun. */
int recording_file_commit(struct recording_file *file, struct error *err);
/* Removes a file that was not committed, and closes it. */
void recording_file_discard(struct recording_file *file);
void recording_file_close(struct recording_file *file);

#endif

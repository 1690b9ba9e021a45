/* Writes a file so that a failure leaves the earlier one whole. */
#ifndef ANALYZER_MODEL_OUTPUT_FILE_H
#define ANALYZER_MODEL_OUTPUT_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

struct output_file {
    FILE *stream;
    const char *name;      /* as it was given */
    char target[PATH_MAX]; /* where symbolic links lead */
    char draft[PATH_MAX];  /* "" for a pipe or a device, which is written directly */
};

/* Refuses to replace a recording. */
int output_file_open(struct output_file *file, const char *path, struct error *err);
/* Closes the file and gives it its name. When it is not `whole`, for lack of memory, or could not
 * be written, removes it instead and fails. */
int output_file_finish(struct output_file *file, bool whole, struct error *err);

#endif

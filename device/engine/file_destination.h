/* A recording file as the destination of an output. */
#ifndef DEVICE_ENGINE_FILE_DESTINATION_H
#define DEVICE_ENGINE_FILE_DESTINATION_H

#include "device/engine/output.h"
#include "format/recording_file.h"

/* Each write is synced, so that a power cut costs only the frame under way. A write that fails
 * leaves the file ending with a whole frame. */
struct destination file_destination(struct recording_file *file);
/* The file's absolute path where that can be had. `dir` is as the file was created with. */
void file_destination_path(const struct recording_file *file, const char *dir, char path[PATH_MAX]);

#endif

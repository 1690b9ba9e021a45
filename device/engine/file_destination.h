/* A recording file as the destination of an output. */
#ifndef DEVICE_ENGINE_FILE_DESTINATION_H
#define DEVICE_ENGINE_FILE_DESTINATION_H

#include "device/engine/output.h"
#include "format/recording_file.h"

/* Each write is synced, so that a power cut costs only the frame under way. A write that fails
 * leaves the file ending with a whole frame. */
struct destination file_destination(struct recording_file *file);

#endif

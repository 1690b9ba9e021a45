/* A file that the user named, which is opened again and again while others may replace it. Its
 * folder is held open, and root follows no link in it that a stranger owns: else whoever writes a
 * log could have any file of the device copied into the recording. */
#ifndef DEVICE_SAMPLER_NAMED_FILE_H
#define DEVICE_SAMPLER_NAMED_FILE_H

#include <sys/stat.h>

#include "device/sampler/journal.h"
#include "device/settings/settings.h"

struct named_file {
    char path[SETTING_TEXT_BYTES];
    int folder_fd;
};

enum named_kinds {
    NAMED_REGULAR,
    NAMED_LOG, /* also a FIFO or the kernel's log */
};

/* Fails when the folder cannot be opened. The file itself need not exist. */
int named_file_init(struct named_file *file, const char *path, struct error *err);
void named_file_deinit(struct named_file *file);

/* Opens what has the name now, without blocking. -1 with errno set: EINVAL for a file of another
 * kind, which is not opened at all, and ELOOP for a stranger's link. */
int named_file_open(const struct named_file *file, enum named_kinds kinds);
/* For the errno of a failed opening. An absent file may yet come, so it gets a notice and 0;
 * anything else fills `err` and gives -1. */
int named_file_explain(const struct named_file *file, enum named_kinds kinds,
                       struct journal *journal, struct error *err);
/* False when nothing has the name. */
bool named_file_status(const struct named_file *file, struct stat *out);

#endif

#include "device/engine/file_destination.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

static int explain(const struct recording_file *file, struct error *err)
{
    if (errno == ENOSPC || errno == EDQUOT)
        return error_set(err,
                         "cannot write %s: the disk is full (%s); what was written is kept; "
                         "free some space, or use --dir or --port",
                         file->path, strerror(errno));
    if (errno == EFBIG)
        return error_set(err,
                         "cannot write %s: %s; what was written is kept; raise ulimit -f, or "
                         "use --dir or --port",
                         file->path, strerror(errno));
    return error_set(err,
                     "cannot write %s: %s; what was written is kept; check that its disk or "
                     "card is still there",
                     file->path, strerror(errno));
}

static int write_frames(void *context, const uint8_t *bytes, size_t size, struct error *err)
{
    const struct recording_file *file = context;
    struct stat status;

    if (fstat(file->fd, &status) < 0)
        return explain(file, err);
    if (status.st_nlink == 0)
        return error_set(err,
                         "%s was deleted or replaced while it was being recorded; start again, "
                         "with a '#' in the prefix if several recorders share the folder",
                         file->path);

    if (file_write_all(file->fd, bytes, size) < 0) {
        explain(file, err);
        /* Where the cut frame cannot be taken back, readers pass over it. */
        if (ftruncate(file->fd, status.st_size) == 0)
            fdatasync(file->fd);
        return -1;
    }
    if (fdatasync(file->fd) < 0 && errno != EINVAL)
        return explain(file, err);
    /* A new name is safe only once its folder is. */
    if (status.st_size == 0)
        fsync(file->dir_fd);
    return 0;
}

struct destination file_destination(struct recording_file *file)
{
    return (struct destination){ .write = write_frames, .context = file };
}

void file_destination_path(const struct recording_file *file, const char *dir, char path[PATH_MAX])
{
    char folder[PATH_MAX];

    if (!realpath(*dir ? dir : ".", folder) ||
        !text_format(path, PATH_MAX, "%s%s%s", folder, folder[1] ? "/" : "", file->name))
        text_copy(path, PATH_MAX, file->path);
}

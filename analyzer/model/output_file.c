#include "analyzer/model/output_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "format/frame.h"
#include "format/reader.h"
#include "format/recording_file.h"

static bool is_recording(const char *path)
{
    uint8_t start[FRAME_PREAMBLE_BYTES];
    int fd = file_open_regular(path);

    if (fd < 0)
        return false;
    const ssize_t size = file_read(fd, start, sizeof start);
    file_close(&fd);
    return size > 0 &&
           (reader_recognises(start, (size_t)size) || text_ends_with(path, RECORDING_SUFFIX));
}

static int cannot_write(const struct output_file *file, struct error *err)
{
    return error_set(err, "cannot write %s: %s; choose another place", file->name, strerror(errno));
}

static mode_t usual_mode(void)
{
    const mode_t mask = umask(0);

    umask(mask);
    return 0666 & ~mask;
}

static FILE *open_draft(struct output_file *file, mode_t mode)
{
    if (!text_format(file->draft, sizeof file->draft, "%s.XXXXXX", file->target)) {
        errno = ENAMETOOLONG;
        return NULL;
    }
    int fd = mkstemp(file->draft);
    if (fd < 0)
        return NULL;
    /* Some file systems have no modes. */
    (void)fchmod(fd, mode);
    FILE *stream = fdopen(fd, "w");
    if (!stream) {
        unlink(file->draft);
        file_close(&fd);
    }
    return stream;
}

int output_file_open(struct output_file *file, const char *path, struct error *err)
{
    struct stat status;
    const bool exists = stat(path, &status) == 0;

    *file = (struct output_file){ .name = path };
    if (is_recording(path))
        return error_set(err, "%s is a recording, and is not overwritten; choose another name",
                         path);
    if (!realpath(path, file->target))
        text_copy(file->target, sizeof file->target, path);

    if (exists && (!S_ISREG(status.st_mode) || text_starts_with(path, "/dev/")))
        file->stream = fopen(path, "we");
    else
        file->stream = open_draft(file, exists ? status.st_mode & 0777 : usual_mode());
    return file->stream ? 0 : cannot_write(file, err);
}

int output_file_finish(struct output_file *file, bool whole, struct error *err)
{
    const bool drafted = file->draft[0] != '\0';
    bool written = fflush(file->stream) == 0 && !ferror(file->stream);

    written = fclose(file->stream) == 0 && written;
    if (whole && written && (!drafted || rename(file->draft, file->target) == 0))
        return 0;

    const int result = whole ? cannot_write(file, err) : error_no_memory(err);
    if (drafted)
        unlink(file->draft);
    return result;
}

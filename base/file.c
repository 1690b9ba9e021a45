#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/quantity.h"
#include "base/text.h"

enum {
    READ_STEP_BYTES = 64 * 1024
};

static bool is_regular(int fd)
{
    struct stat status;

    if (fstat(fd, &status) < 0)
        return false;
    if (!S_ISREG(status.st_mode))
        errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    return S_ISREG(status.st_mode);
}

int file_reopen(int fd, int flags)
{
    char path[32];

    text_format(path, sizeof path, "/proc/self/fd/%d", fd);
    return open(path, flags | O_CLOEXEC);
}

int file_open_regular(const char *path)
{
    const int flags = O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
    /* Merely opening a device can act, as with a watchdog; O_PATH opens nothing. */
    int handle = open(path, O_PATH | O_CLOEXEC);
    int fd = -1;

    if (handle >= 0 && is_regular(handle)) {
        fd = file_reopen(handle, flags);
        if (fd < 0 && errno == ENOENT) /* /proc is not mounted */
            fd = open(path, flags);
        if (fd >= 0 && !is_regular(fd))
            file_close(&fd);
    }
    file_close(&handle);
    return fd;
}

void file_close(int *fd)
{
    const int saved_errno = errno;

    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved_errno;
}

void file_close_others(int first_fd, int kept_fd)
{
    DIR *folder = opendir("/proc/self/fd");

    if (!folder)
        return;
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        uint64_t fd = 0;
        if (quantity_parse_count(entry->d_name, &fd) && (int)fd >= first_fd && (int)fd != kept_fd &&
            (int)fd != dirfd(folder))
            close((int)fd);
    }
    closedir(folder);
}

/* A negative offset reads from the file's position. */
static ssize_t read_fully(int fd, uint8_t *bytes, size_t size, off_t offset)
{
    size_t done = 0;

    while (done < size) {
        const ssize_t got = offset < 0 ? read(fd, bytes + done, size - done)
                                       : pread(fd, bytes + done, size - done, offset + (off_t)done);
        if (got == 0)
            break;
        if (got > 0)
            done += (size_t)got;
        else if (errno != EINTR)
            return -1;
    }
    return (ssize_t)done;
}

ssize_t file_read(int fd, void *bytes, size_t size)
{
    return read_fully(fd, bytes, size, -1);
}

ssize_t file_read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
    if (offset > (uint64_t)INT64_MAX - size) {
        errno = EINVAL;
        return -1;
    }
    return read_fully(fd, bytes, size, (off_t)offset);
}

int file_read_all(int fd, size_t limit, struct buffer *out)
{
    const size_t start = out->size;
    ssize_t got = READ_STEP_BYTES;

    while (got == READ_STEP_BYTES) {
        uint8_t *room = buffer_reserve(out, READ_STEP_BYTES + 1);
        if (!room) {
            errno = ENOMEM;
            return -1;
        }
        got = file_read(fd, room, READ_STEP_BYTES);
        if (got < 0)
            return -1;
        room[got] = '\0';
        out->size += (size_t)got;
        if (out->size - start > limit) {
            errno = EFBIG;
            return -1;
        }
    }
    return 0;
}

ssize_t file_read_text(const char *path, char *out, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    const ssize_t length = fd < 0 ? -1 : file_read(fd, out, size - 1);

    out[length < 0 ? 0 : length] = '\0';
    file_close(&fd);
    return length;
}

int file_write_all(int fd, const void *bytes, size_t size)
{
    const uint8_t *at = bytes;

    while (size > 0) {
        const ssize_t written = write(fd, at, size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return -1;
        at += written;
        size -= (size_t)written;
    }
    return 0;
}

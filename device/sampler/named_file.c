#include "device/sampler/named_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/user.h"

enum {
    KMSG_MAJOR = 1,
    KMSG_MINOR = 11
};

int named_file_init(struct named_file *file, const char *path, struct error *err)
{
    char folder[PATH_MAX];

    text_copy(file->path, sizeof file->path, path);
    text_format(folder, sizeof folder, "%.*s.", (int)(text_file_name(path) - path), path);
    file->folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (file->folder_fd < 0)
        return error_set(err, "cannot open the folder of %s: %s; check the name", path,
                         strerror(errno));
    return 0;
}

void named_file_deinit(struct named_file *file)
{
    file_close(&file->folder_fd);
}

static const char *name_in_folder(const struct named_file *file)
{
    const char *name = text_file_name(file->path);

    return *name ? name : ".";
}

bool named_file_status(const struct named_file *file, struct stat *out)
{
    return fstatat(file->folder_fd, name_in_folder(file), out, 0) == 0;
}

/* A handle on the file itself, which opens nothing. */
static int find(const struct named_file *file, struct stat *status)
{
    char target[PATH_MAX];
    int handle = openat(file->folder_fd, name_in_folder(file), O_PATH | O_NOFOLLOW | O_CLOEXEC);

    if (handle < 0 || fstat(handle, status) < 0 || !S_ISLNK(status->st_mode))
        return handle;

    /* Read from the handle, so that the link that is followed is the one that was checked. */
    const ssize_t length = readlinkat(handle, "", target, sizeof target - 1);
    file_close(&handle);
    if (length < 0 || (geteuid() == 0 && !user_is_trusted(status->st_uid))) {
        errno = ELOOP;
        return -1;
    }
    target[length] = '\0';
    /* A shell's <(..) is a link in /proc whose text is no path. */
    struct statfs system;
    const bool is_in_proc =
        fstatfs(file->folder_fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
    handle =
        openat(file->folder_fd, is_in_proc ? name_in_folder(file) : target, O_PATH | O_CLOEXEC);
    if (handle >= 0 && fstat(handle, status) < 0)
        file_close(&handle);
    return handle;
}

static bool is_of_kinds(const struct stat *status, enum named_kinds kinds)
{
    const bool is_kernel_log =
        S_ISCHR(status->st_mode) && status->st_rdev == makedev(KMSG_MAJOR, KMSG_MINOR);

    return S_ISREG(status->st_mode) ||
           (kinds == NAMED_LOG && (S_ISFIFO(status->st_mode) || is_kernel_log));
}

int named_file_open(const struct named_file *file, enum named_kinds kinds)
{
    struct stat status = { 0 };
    int handle = find(file, &status);
    int fd = -1;

    if (handle < 0)
        return -1;
    errno = EINVAL;
    if (is_of_kinds(&status, kinds))
        fd = file_reopen(handle, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    file_close(&handle);
    return fd;
}

int named_file_explain(const struct named_file *file, enum named_kinds kinds,
                       struct journal *journal, struct error *err)
{
    if (errno == ENOENT) {
        journal_notice(journal, "%s does not exist; it is read once it does", file->path);
        return 0;
    }
    if (errno == EINVAL)
        return error_set(err, "%s is not %s; name one", file->path,
                         kinds == NAMED_LOG ? "a file, a FIFO or /dev/kmsg" : "a regular file");
    if (errno == ELOOP)
        return error_set(err, "%s is a link that another user controls; name the file itself",
                         file->path);
    return error_set(err, "cannot read %s: %s; run as a user who may", file->path, strerror(errno));
}

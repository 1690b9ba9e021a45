#include "format/recording_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/prefix.h"
#include "base/quantity.h"
#include "base/text.h"
#include "base/user.h"

enum {
    MOST_DIGITS = 18,
    MOST_ATTEMPTS = 10000
};

static const char *folder_label(const char *dir)
{
    return *dir ? dir : ".";
}

static int open_folder(const char *dir, struct error *err)
{
    const int fd = open(folder_label(dir), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0)
        return error_set(err, "cannot use the folder %s: %s; %s another with --dir",
                         folder_label(dir), strerror(errno),
                         errno == ENOENT ? "create it, or choose" : "choose");
    return fd;
}

/* The number that stands for the prefix's '#' in `name`, or 0 when the name is another's. */
static uint64_t number_in(const char *name, const char *prefix, const char *hash)
{
    const size_t lead = (size_t)(hash - prefix);
    char tail[NAME_MAX + 1];
    char digits[MOST_DIGITS + 1];
    uint64_t number = 0;

    text_format(tail, sizeof tail, "%s" RECORDING_SUFFIX, hash + 1);
    if (strlen(name) <= lead + strlen(tail) || strncmp(name, prefix, lead) != 0 ||
        !text_ends_with(name, tail))
        return 0;

    const int length = (int)(strlen(name) - lead - strlen(tail));
    if (!text_format(digits, sizeof digits, "%.*s", length, name + lead))
        return 0;
    return quantity_parse_count(digits, &number) ? number : 0;
}

static uint64_t highest_number(int dir_fd, const char *prefix)
{
    const char *hash = strchr(prefix, '#');
    int fd = hash ? openat(dir_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    uint64_t highest = 0;

    if (!folder) {
        file_close(&fd);
        return 0;
    }
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        const uint64_t number = number_in(entry->d_name, prefix, hash);
        highest = MAX_OF(highest, number);
    }
    closedir(folder);
    return highest;
}

static void compose_name(char name[NAME_MAX + 1], const char *prefix, uint64_t number)
{
    const char *hash = strchr(prefix, '#');

    if (hash)
        text_format(name, NAME_MAX + 1, "%.*s%" PRIu64 "%s" RECORDING_SUFFIX, (int)(hash - prefix),
                    prefix, number, hash + 1);
    else
        text_format(name, NAME_MAX + 1, "%s" RECORDING_SUFFIX, prefix);
}

int recording_file_next_name(const char *dir, const char *prefix, char name[NAME_MAX + 1],
                             struct error *err)
{
    int dir_fd = prefix_check(prefix, err) < 0 ? -1 : open_folder(dir, err);

    if (dir_fd < 0)
        return -1;
    compose_name(name, prefix, highest_number(dir_fd, prefix) + 1);
    file_close(&dir_fd);
    return 0;
}

/* O_EXCL follows no link, and lets only one of two recorders have a name. */
static int create_new(int dir_fd, const char *name)
{
    return openat(dir_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

static void create_numbered(struct recording_file *file, const char *prefix)
{
    const uint64_t highest = highest_number(file->dir_fd, prefix);

    for (unsigned attempt = 1; attempt <= MOST_ATTEMPTS; attempt++) {
        compose_name(file->name, prefix, highest + attempt);
        file->fd = create_new(file->dir_fd, file->name);
        if (file->fd >= 0 || errno != EEXIST)
            return;
    }
}

static void create_draft(struct recording_file *file, const char *prefix)
{
    compose_name(file->name, prefix, 0);
    text_format(file->draft_name, sizeof file->draft_name, ".piprof-%ld-%" PRIx64, (long)getpid(),
                clock_now_ns());
    file->fd = create_new(file->dir_fd, file->draft_name);
}

/* Renaming would replace a link or a device as readily as a file, so the name is looked at first.
 */
static int check_replaceable(const struct recording_file *file, struct error *err)
{
    struct stat status;

    if (fstatat(file->dir_fd, file->name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
        S_ISREG(status.st_mode))
        return 0;
    return error_set(err, "%s is %s; remove it, or choose another --prefix", file->path,
                     S_ISLNK(status.st_mode) ? "a symbolic link, which is not followed"
                                             : "not a regular file");
}

static void give_to_sudo_user(int fd)
{
    uid_t user = 0;
    gid_t group = 0;

    /* A FAT card has no owners, and the recording is no worse for that. */
    if (user_behind_sudo(&user, &group) && fchown(fd, user, group) < 0)
        errno = 0;
}

int recording_file_create(struct recording_file *file, const char *dir, const char *prefix,
                          struct error *err)
{
    *file = (struct recording_file){ .fd = -1, .dir_fd = -1 };
    if (prefix_check(prefix, err) < 0)
        return -1;
    file->dir_fd = open_folder(dir, err);
    if (file->dir_fd < 0)
        return -1;

    if (strchr(prefix, '#'))
        create_numbered(file, prefix);
    else
        create_draft(file, prefix);
    const int cause = errno;
    const char *separator = *dir && !text_ends_with(dir, "/") ? "/" : "";
    text_format(file->path, sizeof file->path, "%s%s%s", dir, separator, file->name);

    if (file->fd < 0) {
        recording_file_close(file);
        return error_set(err, "cannot create %s: %s; choose another folder with --dir", file->path,
                         strerror(cause));
    }
    if (check_replaceable(file, err) < 0) {
        recording_file_discard(file);
        return -1;
    }
    give_to_sudo_user(file->fd);
    return 0;
}

int recording_file_commit(struct recording_file *file, struct error *err)
{
    if (!file->draft_name[0])
        return 0;
    if (renameat(file->dir_fd, file->draft_name, file->dir_fd, file->name) < 0)
        return error_set(err, "cannot replace %s: %s; remove it, or choose another --prefix",
                         file->path, strerror(errno));
    file->draft_name[0] = '\0';
    return 0;
}

void recording_file_discard(struct recording_file *file)
{
    if (file->fd >= 0)
        unlinkat(file->dir_fd, file->draft_name[0] ? file->draft_name : file->name, 0);
    recording_file_close(file);
}

void recording_file_close(struct recording_file *file)
{
    file_close(&file->fd);
    file_close(&file->dir_fd);
}

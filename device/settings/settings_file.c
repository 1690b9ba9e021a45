#include "device/settings/settings_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/text_lines.h"
#include "base/user.h"
#include "device/settings/settings_line.h"

enum {
    MOST_FILE_BYTES = 1024 * 1024
};

void settings_file_default_path(char path[PATH_MAX])
{
    const char *config = getenv("XDG_CONFIG_HOME");
    const char *home = getenv("HOME");

    if (config && *config)
        text_format(path, PATH_MAX, "%s/piprof/settings.ini", config);
    else
        text_format(path, PATH_MAX, "%s/.config/piprof/settings.ini", home ? home : "");
}

/* Settings name files to read and write, so root takes none from a stranger. */
static int check_control(int fd, const char *path, struct error *err)
{
    struct stat status;

    if (geteuid() != 0 || fstat(fd, &status) < 0)
        return 0;
    if (!user_is_trusted(status.st_uid) || (status.st_mode & S_IWOTH))
        return error_set(err,
                         "%s can be changed by another user; make it yours alone with chown "
                         "and chmod o-w",
                         path);
    return 0;
}

static int read_content(const char *path, bool must_exist, struct buffer *content,
                        struct error *err)
{
    if (strcmp(path, "/dev/null") == 0)
        return 0;

    int fd = file_open_regular(path);
    if (fd < 0 && !must_exist && (errno == ENOENT || errno == ENOTDIR))
        return 0;
    if (fd < 0)
        return error_set(err,
                         "cannot read the settings in %s: %s; name a readable file with "
                         "--config",
                         path, errno == EINVAL ? "not a regular file" : strerror(errno));

    int result = check_control(fd, path, err);
    if (result == 0 && file_read_all(fd, MOST_FILE_BYTES, content) < 0)
        result = error_set(err,
                           "cannot read the settings in %s: %s; a settings file is text of at "
                           "most 1 MB",
                           path, strerror(errno));
    file_close(&fd);
    return result;
}

int settings_file_parse(struct settings *settings, struct buffer *content, struct error *err)
{
    struct text_lines lines;

    if (!text_lines_init(&lines, content))
        return error_no_memory(err);
    for (char *text = text_lines_next(&lines); text; text = text_lines_next(&lines)) {
        struct settings_line line;
        if (lines.is_cut)
            return error_set(err, "line %zu holds a zero byte; save the file as plain text",
                             lines.number);
        if (settings_line_parse(text, &line, err) < 0 ||
            (line.setting && settings_add(settings, line.setting, line.value, err) < 0))
            return error_prefix(err, "line %zu", lines.number);
    }
    return 0;
}

int settings_file_load(struct settings *settings, const char *path, bool must_exist,
                       struct error *err)
{
    struct buffer content = { 0 };
    int result = read_content(path, must_exist, &content, err);

    if (result == 0 && settings_file_parse(settings, &content, err) < 0)
        result = error_prefix(err, "%s", path);
    buffer_deinit(&content);
    return result;
}

void settings_file_format(const struct settings *settings, bool with_defaults, struct buffer *out)
{
    for (size_t i = 0; i < settings_count(); i++) {
        const struct setting *setting = settings_at(i);
        if (with_defaults || strcmp(settings_get(settings, setting).text, setting->initial) != 0)
            settings_line_format(settings, setting, "", out);
    }

    uint8_t *terminator = buffer_reserve(out, 1);
    if (terminator)
        *terminator = '\0';
}

/* The kinds of target exclude each other, so storing one removes the others. */
static bool is_displaced(const struct settings *settings, const struct setting *stored,
                         const struct setting *other)
{
    return other && stored->page == PAGE_TARGET && other->page == PAGE_TARGET &&
           settings_get(settings, stored).text[0];
}

/* Copies `old` to `out`, with the setting's first line rewritten and its others left out. */
static void rewrite(const struct settings *settings, const struct setting *setting,
                    struct buffer *old, struct buffer *out)
{
    struct text_lines lines;
    bool written = false;

    if (!text_lines_init(&lines, old)) {
        out->failed = true;
        return;
    }
    for (char *text = text_lines_next(&lines); text; text = text_lines_next(&lines)) {
        const size_t line_start = out->size;
        struct settings_line line;
        struct error unused;

        buffer_put(out, text, strlen(text));
        buffer_put_u8(out, '\n');
        settings_line_parse(text, &line, &unused);
        if (line.setting == setting || is_displaced(settings, setting, line.setting))
            out->size = line_start;
        if (line.setting == setting && !written) {
            settings_line_format(settings, setting, line.comment, out);
            written = true;
        }
    }
    if (!written)
        settings_line_format(settings, setting, "", out);
}

/* Opens the file's folder, making what is missing of it. */
static int open_folder_of(const char *path)
{
    char folder[PATH_MAX];

    text_copy(folder, sizeof folder, path);
    for (char *slash = strchr(folder + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(folder, S_IRWXU);
        *slash = '/';
    }
    folder[text_file_name(folder) - folder] = '\0';
    return open(folder[0] ? folder : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int replace_file(int folder_fd, const char *name, const struct buffer *content)
{
    static const char draft[] = ".piprof-settings.new";
    struct stat old;

    unlinkat(folder_fd, draft, 0);
    int fd = openat(folder_fd, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return -1;
    /* Where the owner or the mode cannot be kept, the file stays private to us. */
    if (fstatat(folder_fd, name, &old, 0) == 0 && fchown(fd, old.st_uid, old.st_gid) == 0)
        fchmod(fd, old.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO));

    const bool written = file_write_all(fd, content->bytes, content->size) == 0 && fsync(fd) == 0;
    file_close(&fd);
    if (written && renameat(folder_fd, draft, folder_fd, name) == 0) {
        fsync(folder_fd);
        return 0;
    }
    const int cause = errno;
    unlinkat(folder_fd, draft, 0);
    errno = cause;
    return -1;
}

static int refuse_store(const char *path, struct error *err)
{
    return error_set(err,
                     "cannot write %s: %s; point XDG_CONFIG_HOME or --config at a writable "
                     "place",
                     path, strerror(errno));
}

/* People keep their settings elsewhere behind a link, which a rename would replace. */
static void follow_own_link(const char *path, char target[PATH_MAX])
{
    struct stat link;

    if (lstat(path, &link) < 0 || !S_ISLNK(link.st_mode) || link.st_uid != geteuid() ||
        !realpath(path, target))
        text_copy(target, PATH_MAX, path);
}

int settings_file_store(const struct settings *settings, const struct setting *setting,
                        const char *path, struct error *err)
{
    char target[PATH_MAX];
    struct stat status;
    struct buffer old = { 0 };
    struct buffer new = { 0 };

    follow_own_link(path, target);
    if (lstat(target, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(err, "%s is not a regular file; name one with --config", path);
    int folder_fd = open_folder_of(target);
    if (folder_fd < 0)
        return refuse_store(path, err);

    /* Two writers take turns, so that neither undoes the other's change. */
    flock(folder_fd, LOCK_EX);
    int result = read_content(target, false, &old, err);
    if (result == 0) {
        rewrite(settings, setting, &old, &new);
        if (new.failed)
            result = error_no_memory(err);
        else if (replace_file(folder_fd, text_file_name(target), &new) < 0)
            result = refuse_store(path, err);
    }
    buffer_deinit(&old);
    buffer_deinit(&new);
    file_close(&folder_fd);
    return result;
}

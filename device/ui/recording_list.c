#include "device/ui/recording_list.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/text.h"
#include "format/recording_file.h"

static int compare_newest_first(const void *a, const void *b)
{
    const struct listed_recording *first = a;
    const struct listed_recording *second = b;

    if (first->changed.tv_sec != second->changed.tv_sec)
        return first->changed.tv_sec < second->changed.tv_sec ? 1 : -1;
    if (first->changed.tv_nsec != second->changed.tv_nsec)
        return first->changed.tv_nsec < second->changed.tv_nsec ? 1 : -1;
    return strcmp(second->name, first->name);
}

static bool stat_entry(const struct recording_list *list, const char *name, struct stat *status)
{
    return fstatat(dirfd(list->folder), name, status, AT_SYMLINK_NOFOLLOW) == 0;
}

static void measure_free_space(struct recording_list *list)
{
    struct statvfs space;

    if (fstatvfs(dirfd(list->folder), &space) == 0)
        list->free_bytes = (uint64_t)space.f_bavail * space.f_frsize;
}

int recording_list_read(struct recording_list *list, const char *dir, struct error *err)
{
    list->folder = opendir(*dir ? dir : ".");
    if (!list->folder)
        return error_set(err, "%s: %s; choose another folder in the output settings",
                         *dir ? dir : "the current folder", strerror(errno));
    for (const struct dirent *entry; (entry = readdir(list->folder));) {
        struct stat status;
        if (!text_ends_with(entry->d_name, RECORDING_SUFFIX) ||
            !stat_entry(list, entry->d_name, &status) || !S_ISREG(status.st_mode))
            continue;
        struct listed_recording *recording = ARRAY_PUSH(&list->recordings);
        if (!recording)
            return error_no_memory(err);
        text_copy(recording->name, sizeof recording->name, entry->d_name);
        recording->bytes = (uint64_t)status.st_size;
        recording->changed = status.st_mtim;
        list->total_bytes += recording->bytes;
    }
    ARRAY_SORT(&list->recordings, compare_newest_first);
    measure_free_space(list);
    return 0;
}

void recording_list_deinit(struct recording_list *list)
{
    if (list->folder)
        closedir(list->folder);
    list->folder = NULL;
    ARRAY_DEINIT(&list->recordings);
}

bool recording_list_is_file(const struct recording_list *list, size_t index, const char *path)
{
    struct stat item;
    struct stat file;

    return stat_entry(list, list->recordings.items[index].name, &item) && stat(path, &file) == 0 &&
           item.st_dev == file.st_dev && item.st_ino == file.st_ino;
}

int recording_list_delete(struct recording_list *list, size_t index, struct error *err)
{
    struct listed_recording *recording = &list->recordings.items[index];

    if (unlinkat(dirfd(list->folder), recording->name, 0) < 0 && errno != ENOENT)
        return error_set(err, "cannot delete %s: %s; check that you may write to its folder",
                         recording->name, strerror(errno));
    list->total_bytes -= recording->bytes;
    list->recordings.count--;
    memmove(recording, recording + 1, (list->recordings.count - index) * sizeof *recording);
    measure_free_space(list);
    return 0;
}

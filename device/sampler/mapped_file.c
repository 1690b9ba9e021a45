#include "device/sampler/mapped_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "device/sampler/maps_line.h"
#include "symbols/elf/elf_identity.h"

#define OVERLAY_MAGIC UINT32_C(0x794c7630)
#define BTRFS_MAGIC UINT32_C(0x9123683e)

enum route {
    THROUGH_ROOT,    /* the path as the process sees it */
    THROUGH_MAPPING, /* reaches deleted files, but only for root */
    THROUGH_PROGRAM, /* reaches a deleted program for its own user */
    THROUGH_PATH,    /* all that is left once the process has gone */
    ROUTE_COUNT,
};

struct route_path {
    char text[PATH_MAX + 32];
};

struct mapped_place mapped_file_place(const struct event *event, char path[PATH_MAX])
{
    static const char deleted[] = " (deleted)";
    const struct event_map *map = &event->map;

    text_copy(path, PATH_MAX, event->text);
    if (text_ends_with(path, deleted))
        path[strlen(path) - strlen(deleted)] = '\0';
    return (struct mapped_place){ event->pid, map->start, map->start + map->length, path };
}

static void compose(struct route_path *out, const struct mapped_place *place, enum route route)
{
    text_format(out->text, sizeof out->text, "/proc/%" PRIu32, place->pid);
    if (route == THROUGH_ROOT)
        text_append(out->text, sizeof out->text, "/root%s", place->path);
    else if (route == THROUGH_MAPPING)
        text_append(out->text, sizeof out->text, "/map_files/%" PRIx64 "-%" PRIx64, place->start,
                    place->end);
    else if (route == THROUGH_PROGRAM)
        text_append(out->text, sizeof out->text, "/exe");
    else
        text_copy(out->text, sizeof out->text, place->path);
}

static uint64_t ns_of(struct timespec time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

static struct file_stamp stamp_of(const struct stat *status)
{
    return (struct file_stamp){
        .device = status->st_dev,
        .inode = status->st_ino,
        .size = (uint64_t)status->st_size,
        .modified_ns = ns_of(status->st_mtim),
    };
}

static bool own_mapping_is_like(const void *start, const struct event_map *map)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    struct maps_line area;
    char *line = NULL;
    size_t capacity = 0;
    bool found = false;

    if (!maps)
        return false;
    while (!found && getline(&line, &capacity, maps) > 0)
        found = maps_line_parse(line, &area) && area.start == (uintptr_t)start;
    free(line);
    fclose(maps);
    return found && area.inode == map->inode && area.device == map->device;
}

/* Maps the file, to see which numbers the kernel gives a mapping of it. */
static bool maps_alike(const char *path, const struct event_map *map)
{
    int fd = file_open_regular(path);
    void *start = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);

    file_close(&fd);
    if (start == MAP_FAILED)
        return false;

    const bool is_alike = own_mapping_is_like(start, map);
    munmap(start, 1);
    return is_alike;
}

/* Btrfs and overlays tell stat(2) another device than they tell a mapping. An overlay also tells
 * another inode: the lower one for a file that was copied up, or one that is marked with its layer.
 */
static bool is_file_of(const char *path, const struct stat *status, const struct event_map *map)
{
    const bool has_inode = status->st_ino == map->inode;
    struct statfs system;

    if (has_inode && status->st_dev == map->device)
        return true;
    if (statfs(path, &system) < 0)
        return false;
    if ((uint32_t)system.f_type == OVERLAY_MAGIC)
        return has_inode || maps_alike(path, map);
    return has_inode && (uint32_t)system.f_type == BTRFS_MAGIC;
}

/* A time in the future is no rewrite: many devices have no clock, and start in 1970. */
static bool was_rewritten(const struct stat *status, uint64_t mapped_ns)
{
    const uint64_t age_ns = clock_read_ns(CLOCK_REALTIME) - ns_of(status->st_mtim);

    return mapped_ns != 0 && age_ns < clock_now_ns() - mapped_ns;
}

struct file_stamp mapped_file_stamp(const struct mapped_place *place, const struct event *event)
{
    struct route_path path;
    struct stat status;

    for (enum route route = 0; route < ROUTE_COUNT; route++) {
        compose(&path, place, route);
        if (stat(path.text, &status) == 0 && S_ISREG(status.st_mode) &&
            is_file_of(path.text, &status, &event->map) && !was_rewritten(&status, event->time_ns))
            return stamp_of(&status);
    }
    return (struct file_stamp){ 0 };
}

bool mapped_file_has_stamp(int fd, const struct file_stamp *stamp)
{
    struct stat status;

    if (fstat(fd, &status) < 0)
        return false;

    const struct file_stamp found = stamp_of(&status);
    return memcmp(&found, stamp, sizeof found) == 0;
}

static bool has_build_id(int fd, const struct identity *build_id)
{
    struct identity found = elf_identity_build_id(fd);

    return identity_matches(&found, build_id);
}

int mapped_file_open(const struct mapped_place *place, const struct file_stamp *stamp,
                     const struct identity *build_id)
{
    struct route_path path;

    if (stamp->inode == 0 && build_id->kind == IDENTITY_NONE)
        return -1;
    for (enum route route = 0; route < ROUTE_COUNT; route++) {
        compose(&path, place, route);
        int fd = file_open_regular(path.text);
        if (fd < 0 && errno == EMFILE)
            return -1;
        if (fd >= 0 &&
            (stamp->inode ? mapped_file_has_stamp(fd, stamp) : has_build_id(fd, build_id)))
            return fd;
        file_close(&fd);
    }
    return -1;
}

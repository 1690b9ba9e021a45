#include "device/sampler/jit_map.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/sorted.h"
#include "base/text.h"
#include "device/sampler/procfs.h"
#include "symbols/text/symbol_line.h"

/* Some file systems keep times to two seconds. */
#define TIME_SLACK_NS (2 * NS_PER_S)

enum {
    LONGEST_LINE = 4096,
    MOST_BYTES = 256 << 20,
    MOST_ANSWERS = 1 << 16
};

static bool is_our_temp_dir(int fd)
{
    struct stat theirs;
    struct stat ours;

    return fstat(fd, &theirs) == 0 && stat("/tmp", &ours) == 0 && theirs.st_dev == ours.st_dev &&
           theirs.st_ino == ours.st_ino;
}

void jit_map_init(struct jit_map *map, uint32_t pid, uint64_t born_ns)
{
    char path[40];
    uint64_t own_pid = pid;
    uint64_t user = geteuid();

    procfs_status_number(pid, "NSpid:", &own_pid);
    procfs_status_number(pid, "Uid:", &user);
    text_format(path, sizeof path, "/proc/%" PRIu32 "/root/tmp", pid);
    *map = (struct jit_map){
        .pid = pid,
        .own_pid = (uint32_t)own_pid,
        .user = (uint32_t)user,
        .born_wall_ns = born_ns ? clock_read_ns(CLOCK_REALTIME) - (clock_now_ns() - born_ns) : 0,
        .temp_dir_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC),
    };
    if (map->temp_dir_fd >= 0 && is_our_temp_dir(map->temp_dir_fd))
        file_close(&map->temp_dir_fd);
    map->has_temp_dir = map->temp_dir_fd >= 0;
}

void jit_map_deinit(struct jit_map *map)
{
    if (map->has_temp_dir)
        file_close(&map->temp_dir_fd);
    map->has_temp_dir = false;
}

static bool is_the_process_s(const struct jit_map *map, const struct stat *status)
{
    const uint64_t modified_ns = (uint64_t)status->st_mtim.tv_sec * NS_PER_S;

    return S_ISREG(status->st_mode) && status->st_nlink == 1 &&
           (status->st_uid == map->user || status->st_uid == 0) && status->st_size <= MOST_BYTES &&
           modified_ns + TIME_SLACK_NS >= map->born_wall_ns;
}

/* Anyone can put a link into /tmp, so the name must be the file itself. */
static FILE *open_map(const struct jit_map *map)
{
    char path[64] = "/tmp";
    struct stat named;
    struct stat opened;

    if (map->has_temp_dir)
        text_format(path, sizeof path, "/proc/self/fd/%d", map->temp_dir_fd);
    text_append(path, sizeof path, "/perf-%" PRIu32 ".map", map->own_pid);
    if (map->pid == 0 || lstat(path, &named) < 0 || !is_the_process_s(map, &named))
        return NULL;

    int fd = file_open_regular(path);
    const bool is_same = fd >= 0 && fstat(fd, &opened) == 0 && opened.st_dev == named.st_dev &&
                         opened.st_ino == named.st_ino;
    FILE *file = is_same ? fdopen(fd, "r") : NULL;
    if (!file)
        file_close(&fd);
    return file;
}

static size_t first_at_or_above(const struct jit_query *queries, size_t count, uint64_t address)
{
    return address == 0 ? 0 : sorted_rank(queries, count, sizeof *queries, address - 1);
}

/* Returns whether the function answered any query. */
static bool answer(struct jit_query *queries, size_t count, const struct symbol_line *function,
                   struct arena *names)
{
    const char *name = NULL;

    for (size_t i = first_at_or_above(queries, count, function->address);
         i < count && queries[i].address - function->address < function->size; i++) {
        if (!name)
            name = arena_text(names, function->name, strlen(function->name));
        queries[i].start = function->address;
        queries[i].size = name ? function->size : 0;
        queries[i].name = name;
    }
    return name != NULL;
}

void jit_map_look_up(const struct jit_map *map, struct jit_query *queries, size_t count,
                     struct arena *names)
{
    FILE *file = open_map(map);
    char line[LONGEST_LINE];
    bool at_line_start = true;
    size_t answers = 0;

    if (!file)
        return;
    while (answers <= MOST_ANSWERS && fgets(line, sizeof line, file)) {
        struct symbol_line function;
        const bool is_line = at_line_start;
        at_line_start = strchr(line, '\n') != NULL;
        if (is_line && symbol_line_parse_jit(line, &function))
            answers += answer(queries, count, &function, names);
    }
    /* A later line might have overruled any of them. */
    for (size_t i = 0; answers > MOST_ANSWERS && i < count; i++)
        queries[i].size = 0;
    fclose(file);
}

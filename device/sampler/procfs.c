#include "device/sampler/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/quantity.h"
#include "base/text.h"
#include "device/sampler/maps_line.h"
#include "format/limits.h"

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
    STAT_STATE = 3,
    STAT_FLAGS = 9,
    STAT_USER_TIME = 14,
    STAT_SYSTEM_TIME = 15,
    STAT_PRIORITY = 18,
    STAT_NICE = 19,
    STAT_PROCESSOR = 39,
    STAT_POLICY = 41,
};

enum {
    FLAG_EXITING = 4,
    STATUS_VALUE_BYTES = 320, /* a pid for each of 33 namespaces */
};

static bool add_id(struct pid_list *list, uint64_t id)
{
    uint32_t *slot = ARRAY_PUSH(&list->ids);

    if (slot)
        *slot = (uint32_t)id;
    return slot != NULL;
}

static bool list_numbered(const char *path, struct pid_list *out)
{
    DIR *folder = opendir(path);
    bool whole = true;

    out->ids.count = 0;
    if (!folder)
        return false;
    for (const struct dirent *entry = readdir(folder); entry && whole; entry = readdir(folder)) {
        uint64_t id = 0;
        if (quantity_parse_count(entry->d_name, &id))
            whole = add_id(out, id);
    }
    closedir(folder);
    return whole;
}

bool procfs_list_processes(struct pid_list *out)
{
    return list_numbered("/proc", out);
}

bool procfs_list_threads(uint32_t pid, struct pid_list *out)
{
    char path[40];

    text_format(path, sizeof path, "/proc/%" PRIu32 "/task", pid);
    return list_numbered(path, out);
}

bool procfs_list_descriptors(uint32_t pid, struct pid_list *out)
{
    char path[40];

    text_format(path, sizeof path, "/proc/%" PRIu32 "/fd", pid);
    return list_numbered(path, out);
}

bool procfs_parse_cpus(const char *text, struct pid_list *out)
{
    out->ids.count = 0;
    while (*text >= '0' && *text <= '9') {
        char *end = NULL;
        const unsigned long first = strtoul(text, &end, 10);
        const unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;

        for (unsigned long cpu = first; cpu <= last && cpu < FORMAT_MAX_CPUS; cpu++) {
            if (!add_id(out, cpu))
                return false;
        }
        text = *end == ',' ? end + 1 : end;
    }
    return out->ids.count > 0;
}

/* Where /sys is not mounted, /proc/stat has a line for each online CPU. */
static bool list_cpus_from_stat(struct pid_list *out)
{
    FILE *file = fopen("/proc/stat", "re");
    char line[256];
    bool whole = true;

    if (!file)
        return false;
    while (whole && fgets(line, sizeof line, file) && text_starts_with(line, "cpu")) {
        if (line[3] != ' ')
            whole = add_id(out, strtoul(line + 3, NULL, 10));
    }
    fclose(file);
    return whole && out->ids.count > 0;
}

bool procfs_list_cpus(const char *kind, struct pid_list *out)
{
    char path[64];
    char text[4096];

    text_format(path, sizeof path, "/sys/devices/system/cpu/%s", kind);
    file_read_text(path, text, sizeof text);
    return procfs_parse_cpus(text, out) || list_cpus_from_stat(out);
}

bool procfs_read_stat(uint32_t pid, uint32_t tid, struct procfs_stat *out)
{
    char path[64];
    char text[1024];

    text_format(path, sizeof path, "/proc/%" PRIu32 "/task/%" PRIu32 "/stat", pid, tid);
    file_read_text(path, text, sizeof text);
    return procfs_parse_stat(text, out);
}

bool procfs_parse_stat(const char *text, struct procfs_stat *out)
{
    int64_t fields[STAT_POLICY + 1] = { 0 };

    /* The name may hold blanks and parentheses itself. */
    const char *name = strchr(text, '(');
    char *at = strrchr(text, ')');
    if (!name || !at || at < name || strlen(at) < strlen(") S"))
        return false;
    text_format(out->name, sizeof out->name, "%.*s", (int)(at - name - 1), name + 1);
    out->state = at[2];

    at += strlen(") S");
    for (size_t i = STAT_STATE + 1; i < COUNT_OF(fields); i++)
        fields[i] = strtoll(at, &at, 10);
    out->cpu_ticks = (uint64_t)fields[STAT_USER_TIME] + (uint64_t)fields[STAT_SYSTEM_TIME];
    out->system_ticks = (uint64_t)fields[STAT_SYSTEM_TIME];
    out->is_exiting = (fields[STAT_FLAGS] & FLAG_EXITING) != 0;
    out->priority = fields[STAT_PRIORITY];
    out->nice = fields[STAT_NICE];
    out->cpu = (uint32_t)fields[STAT_PROCESSOR];
    out->policy = (uint32_t)fields[STAT_POLICY];
    return true;
}

bool procfs_is_alive(const struct procfs_stat *stat)
{
    return stat->state != 'Z' && stat->state != 'X';
}

/* Gives what follows the key on its line. The list of groups comes early, and has no bound. */
static bool read_status_value(uint32_t pid, const char *key, char value[STATUS_VALUE_BYTES])
{
    char path[40];
    char *line = NULL;
    size_t capacity = 0;
    bool found = false;

    text_format(path, sizeof path, "/proc/%" PRIu32 "/status", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    while (!found && getline(&line, &capacity, file) > 0)
        found = text_starts_with(line, key);
    if (found)
        text_copy(value, STATUS_VALUE_BYTES, line + strlen(key));
    free(line);
    fclose(file);
    return found;
}

bool procfs_status_number(uint32_t pid, const char *key, uint64_t *value)
{
    char text[STATUS_VALUE_BYTES];
    char *last_tab = read_status_value(pid, key, text) ? strrchr(text, '\t') : NULL;

    return last_tab && quantity_parse_count(text_trim(last_tab), value);
}

bool procfs_status_field(uint32_t pid, const char *key, int base, uint64_t *value)
{
    char text[STATUS_VALUE_BYTES];
    const bool found = read_status_value(pid, key, text);

    if (found)
        *value = strtoull(text, NULL, base);
    return found;
}

size_t procfs_read_memory(uint32_t tid, uint64_t address, void *out, size_t size)
{
    const struct iovec local = { out, size };
    const struct iovec remote = { (void *)(uintptr_t)address, size };
    char path[32];

    if (address == (uintptr_t)address) {
        const ssize_t got = process_vm_readv((pid_t)tid, &local, 1, &remote, 1, 0);
        if (got >= 0 || errno == EFAULT)
            return (size_t)MAX_OF(got, 0);
    }
    /* Small kernels leave that call out, and containers deny it. */
    text_format(path, sizeof path, "/proc/%" PRIu32 "/mem", tid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t got = fd < 0 ? 0 : pread(fd, out, size, (off_t)address);
    file_close(&fd);
    return (size_t)MAX_OF(got, 0);
}

bool procfs_is_foreign(void)
{
    char own[16] = "";

    /* The link leads nowhere in the /proc of a namespace that we are not in. */
    if (readlink("/proc/self", own, sizeof own - 1) < 0)
        return access("/proc/1", F_OK) == 0;
    return strtol(own, NULL, 10) != getpid();
}

bool procfs_read_maps(uint32_t pid, uint32_t tid, void (*visit)(void *, const struct event *),
                      void *context)
{
    char path[64];
    char *line = NULL;
    size_t capacity = 0;
    bool found = false;

    text_format(path, sizeof path, "/proc/%" PRIu32 "/task/%" PRIu32 "/maps", pid, tid);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    while (getline(&line, &capacity, file) > 0) {
        struct maps_line area;
        if (!maps_line_parse(line, &area) || area.rights[2] != 'x')
            continue;

        struct event event = { .kind = EVENT_MAP, .cpu = CPU_UNKNOWN, .pid = pid, .tid = tid };
        event.map = (struct event_map){ .start = area.start,
                                        .length = area.end - area.start,
                                        .offset = area.offset,
                                        .device = area.device,
                                        .inode = area.inode };
        event.text = area.path;
        visit(context, &event);
        found = true;
    }
    free(line);
    fclose(file);
    return found;
}

#include "device/ui/process_list.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/quantity.h"
#include "base/text.h"

static ssize_t read_entry(pid_t pid, const char *entry, char *out, size_t size)
{
    char path[64];

    text_format(path, sizeof path, "/proc/%d/%s", (int)pid, entry);
    return file_read_text(path, out, size);
}

static bool is_ours(DIR *proc, const char *entry)
{
    struct stat status;

    return geteuid() == 0 ||
           (fstatat(dirfd(proc), entry, &status, 0) == 0 && status.st_uid == geteuid());
}

bool process_list_describe(pid_t pid, struct listed_process *process)
{
    const ssize_t length = read_entry(pid, "cmdline", process->command, sizeof process->command);

    if (length <= 0 || read_entry(pid, "comm", process->name, sizeof process->name) <= 0)
        return false;
    process->pid = pid;
    process->name[strcspn(process->name, "\n")] = '\0';
    for (ssize_t i = 0; i < length - 1; i++) {
        if (process->command[i] == '\0')
            process->command[i] = ' ';
    }
    return true;
}

static int compare_processes(const void *a, const void *b)
{
    const struct listed_process *first = a;
    const struct listed_process *second = b;
    const int order = strcasecmp(first->name, second->name);

    return order ? order : first->pid - second->pid;
}

int process_list_read(struct process_list *list, struct error *err)
{
    DIR *proc = opendir("/proc");
    int result = 0;

    if (!proc)
        return error_set(err, "cannot list the processes: /proc: %s; mount it", strerror(errno));
    for (const struct dirent *entry; result == 0 && (entry = readdir(proc));) {
        uint64_t pid = 0;
        if (!quantity_parse_count(entry->d_name, &pid) || pid > INT_MAX)
            continue;
        struct listed_process process;
        if ((pid_t)pid == getpid() || !is_ours(proc, entry->d_name) ||
            !process_list_describe((pid_t)pid, &process))
            continue;
        struct listed_process *place = ARRAY_PUSH(&list->processes);
        if (place)
            *place = process;
        else
            result = error_no_memory(err);
    }
    closedir(proc);
    ARRAY_SORT(&list->processes, compare_processes);
    return result;
}

void process_list_deinit(struct process_list *list)
{
    ARRAY_DEINIT(&list->processes);
}

#include "device/sampler/target.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "device/settings/settings.h"

void target_deinit(struct target *target)
{
    preload_launch_deinit(&target->preload);
    ARRAY_DEINIT(&target->pids.ids);
}

static int add_pid(struct target *target, uint32_t pid, struct error *err)
{
    for (size_t i = 0; i < target->pids.ids.count; i++) {
        if (target->pids.ids.items[i] == pid)
            return 0;
    }

    uint32_t *slot = ARRAY_PUSH(&target->pids.ids);
    if (!slot)
        return error_no_memory(err);
    *slot = pid;
    return 0;
}

int target_command(struct target *target, uint32_t pid, char *const *command, struct error *err)
{
    target->scope = SCOPE_COMMAND;
    target->program = command[0];
    for (size_t i = 0; command[i]; i++) {
        text_append(target->description, sizeof target->description, "%s", i > 0 ? " " : "");
        text_append_shell_word(target->description, sizeof target->description, command[i]);
    }
    return add_pid(target, pid, err);
}

/* A zombie first thread may have left others running. */
static bool is_running(uint32_t pid, struct procfs_stat *stat)
{
    uint64_t threads = 0;

    return procfs_read_stat(pid, pid, stat) &&
           (procfs_is_alive(stat) ||
            (procfs_status_number(pid, "Threads:", &threads) && threads > 1));
}

static int explain_absence(uint32_t pid, struct error *err)
{
    struct procfs_stat stat;

    /* With hidepid, /proc denies that another user's processes exist. */
    if (!procfs_read_stat(pid, pid, &stat) && kill((pid_t)pid, 0) < 0 && errno == EPERM)
        return error_set(err, "pid %" PRIu32 " is another user's, and /proc hides it; run as root",
                         pid);
    return error_set(err,
                     "no process with pid %" PRIu32
                     " is running; look it up with ps, or use --process NAME",
                     pid);
}

int target_pids(struct target *target, const char *list, struct error *err)
{
    uint32_t pids[SETTINGS_MOST_PIDS];
    const size_t count = settings_parse_pids(list, pids);

    target->scope = SCOPE_PROCESSES;
    text_copy(target->description, sizeof target->description, "pid");
    for (size_t i = 0; i < count; i++) {
        struct procfs_stat stat;
        uint64_t pid = 0;

        if (!procfs_status_number(pids[i], "Tgid:", &pid) || !is_running((uint32_t)pid, &stat))
            return explain_absence(pids[i], err);
        text_append(target->description, sizeof target->description, "%s %" PRIu64 " (%s)",
                    i > 0 ? "," : "", pid, stat.name);
        if (add_pid(target, (uint32_t)pid, err) < 0)
            return -1;
    }
    return 0;
}

/* The kernel keeps only 15 bytes of a name, so a longer one is looked for in the command line. */
static bool has_name(uint32_t pid, const char *name)
{
    enum {
        KEPT_NAME_BYTES = 15
    };
    char path[40];
    char text[PATH_MAX];
    struct procfs_stat stat;

    if (!is_running(pid, &stat))
        return false;
    if (strcmp(stat.name, name) == 0)
        return true;
    if (strlen(name) <= KEPT_NAME_BYTES && !strchr(name, '/'))
        return false;

    text_format(path, sizeof path, "/proc/%" PRIu32 "/cmdline", pid);
    const ssize_t size = file_read_text(path, text, sizeof text);
    if (strcmp(text, name) == 0 || strcmp(text_file_name(text), name) == 0)
        return true;
    /* A script comes after its interpreter. */
    const size_t second = strlen(text) + 1;
    return strncmp(stat.name, name, KEPT_NAME_BYTES) == 0 && (ssize_t)second < size &&
           strcmp(text_file_name(text + second), name) == 0;
}

static bool is_own(uint32_t pid, const char *unused)
{
    char path[40];
    struct stat status;

    (void)unused;
    text_format(path, sizeof path, "/proc/%" PRIu32, pid);
    return stat(path, &status) == 0 && status.st_uid == geteuid();
}

static int add_matching(struct target *target, bool (*matches)(uint32_t, const char *),
                        const char *name, struct error *err)
{
    struct pid_list all = { 0 };
    int result = 0;

    target->scope = SCOPE_PROCESSES;
    if (!procfs_list_processes(&all))
        result = error_set(err, "cannot list the processes; mount /proc");
    for (size_t i = 0; i < all.ids.count && result == 0; i++) {
        const uint32_t pid = all.ids.items[i];
        if (pid != (uint32_t)getpid() && matches(pid, name))
            result = add_pid(target, pid, err);
    }
    ARRAY_DEINIT(&all.ids);
    return result;
}

int target_named(struct target *target, const char *name, struct error *err)
{
    text_format(target->description, sizeof target->description, "process %s", name);
    return add_matching(target, has_name, name, err);
}

int target_own_processes(struct target *target, struct error *err)
{
    target->best_effort = true;
    text_format(target->description, sizeof target->description, "the processes of user %lu",
                (unsigned long)geteuid());
    return add_matching(target, is_own, NULL, err);
}

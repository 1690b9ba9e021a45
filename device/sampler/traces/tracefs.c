#include "device/sampler/traces/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#define GROUP_START "piprof_"

enum {
    MOST_TEXT_BYTES = 16 << 20,
    /* From linux/mount.h, which older toolchains lack. */
    MOUNT_CLOSE_ON_EXEC = 1,
    MOUNT_CREATE = 6,
};

static int open_mounted(const char *path)
{
    int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (fd >= 0 && faccessat(fd, "events", R_OK, 0) < 0)
        file_close(&fd);
    return fd;
}

/* The mount is attached nowhere, and ends with its descriptor. */
static int mount_privately(void)
{
#ifdef SYS_fsopen
    int context = (int)syscall(SYS_fsopen, "tracefs", MOUNT_CLOSE_ON_EXEC);
    int fd = -1;

    if (context >= 0 && syscall(SYS_fsconfig, context, MOUNT_CREATE, NULL, NULL, 0) == 0)
        fd = (int)syscall(SYS_fsmount, context, MOUNT_CLOSE_ON_EXEC, 0);
    file_close(&context);
    return fd;
#else
    errno = ENOSYS;
    return -1;
#endif
}

int tracefs_init(struct tracefs *tracefs, struct error *err)
{
    static const char *const places[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };

    *tracefs = (struct tracefs){ .folder_fd = -1, .probes_fd = -1 };
    for (size_t i = 0; i < COUNT_OF(places) && tracefs->folder_fd < 0; i++)
        tracefs->folder_fd = open_mounted(places[i]);
    if (tracefs->folder_fd < 0)
        tracefs->folder_fd = mount_privately();
    if (tracefs->folder_fd >= 0)
        return 0;
    if (geteuid() != 0)
        return error_set(err, "this user may not use the kernel's tracing; run as root");
    if (errno == ENODEV)
        return error_set(err, "this kernel has no tracing; use one with CONFIG_UPROBE_EVENTS and "
                              "CONFIG_FTRACE_SYSCALLS");
    return error_set(err,
                     "tracefs is not mounted, and piprof cannot mount it (%s); run 'mount -t "
                     "tracefs nodev /sys/kernel/tracing', in a container on its host",
                     strerror(errno));
}

/* NULL with errno set on failure. */
static char *read_text(const struct tracefs *tracefs, const char *name, struct buffer *text)
{
    int fd = openat(tracefs->folder_fd, name, O_RDONLY | O_CLOEXEC);
    const bool read = fd >= 0 && file_read_all(fd, MOST_TEXT_BYTES, text) == 0;

    file_close(&fd);
    return read ? (char *)text->bytes : NULL;
}

static bool is_abandoned(const char *event)
{
    if (!text_starts_with(event, GROUP_START))
        return false;
    const pid_t pid = (pid_t)strtol(event + strlen(GROUP_START), NULL, 10);
    return pid == getpid() || (pid > 0 && kill(pid, 0) < 0 && errno == ESRCH);
}

/* Ours, and those of recorders that are gone. The kernel keeps any that is in use. */
static void remove_probes(const struct tracefs *tracefs)
{
    struct buffer list = { 0 };
    const char *previous = "";
    char command[256];

    for (char *rest = read_text(tracefs, "uprobe_events", &list); rest;) {
        char *line = strsep(&rest, "\n");
        if (!text_starts_with(line, "p:"))
            continue;
        line += strlen("p:");
        const char *event = strsep(&line, " ");
        if (strcmp(event, previous) != 0 && is_abandoned(event) &&
            text_format(command, sizeof command, "-:%s\n", event))
            file_write_all(tracefs->probes_fd, command, strlen(command));
        previous = event;
    }
    buffer_deinit(&list);
}

void tracefs_deinit(struct tracefs *tracefs)
{
    if (tracefs->probes_fd >= 0)
        remove_probes(tracefs);
    file_close(&tracefs->probes_fd);
    file_close(&tracefs->folder_fd);
}

int tracefs_begin_probes(struct tracefs *tracefs, struct error *err)
{
    struct buffer readme = { 0 };

    tracefs->probes_fd =
        openat(tracefs->folder_fd, "uprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC);
    if (tracefs->probes_fd < 0 && errno == ENOENT)
        return error_set(err, "this kernel cannot probe programs; use one with "
                              "CONFIG_UPROBE_EVENTS");
    if (tracefs->probes_fd < 0)
        return error_set(err, "cannot add probes (%s); run as root, on a kernel not in lockdown",
                         strerror(errno));
    remove_probes(tracefs);
    /* Recorders in two containers may have one pid. */
    text_format(tracefs->group, sizeof tracefs->group, GROUP_START "%ld_%" PRIx32, (long)getpid(),
                (uint32_t)clock_now_ns());

    const char *features = read_text(tracefs, "README", &readme);
    tracefs->shares_events = features && strstr(features, "\\imm-value");
    buffer_deinit(&readme);
    return 0;
}

int tracefs_add_probe(const struct tracefs *tracefs, const char *event, int file_fd,
                      uint64_t offset, uint32_t number)
{
    char command[256];

    /* The descriptor names the very file that was read, whatever its path holds or has become. */
    text_format(command, sizeof command, "p:%s/%s /proc/self/fd/%d:0x%" PRIx64, tracefs->group,
                event, file_fd, offset);
    if (tracefs->shares_events)
        text_append(command, sizeof command, " " TRACEFS_NUMBER_FIELD "=\\%" PRIu32 ":u32", number);
    text_append(command, sizeof command, "\n");
    return file_write_all(tracefs->probes_fd, command, strlen(command));
}

static uint32_t number_after(const char *text, const char *label)
{
    const char *found = text ? strstr(text, label) : NULL;

    return found ? (uint32_t)strtoul(found + strlen(label), NULL, 10) : 0;
}

int tracefs_describe(const struct tracefs *tracefs, const char *group, const char *event,
                     const char *field, struct tracefs_event *out)
{
    struct buffer text = { 0 };
    char path[256];
    char declared[64];

    text_format(path, sizeof path, "events/%s/%s/format", group, event);
    text_format(declared, sizeof declared, " %s;", field);
    const char *format = read_text(tracefs, path, &text);
    const int cause = format ? EINVAL : errno;
    const char *line = format ? strstr(format, declared) : NULL;

    *out = (struct tracefs_event){ number_after(format, "\nID: "), number_after(line, "offset:"),
                                   number_after(line, "size:") };
    buffer_deinit(&text);
    errno = cause;
    return out->id != 0 ? 0 : -1;
}

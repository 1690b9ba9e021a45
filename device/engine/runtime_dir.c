#include "device/engine/runtime_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/text.h"

static const char status_name[] = "last-status";
static const char status_draft_name[] = "last-status.new";

/* Under sudo, XDG_RUNTIME_DIR may still be the calling user's. */
static bool is_own_folder(const char *path)
{
    struct stat status;

    return path && stat(path, &status) == 0 && S_ISDIR(status.st_mode) &&
           status.st_uid == geteuid();
}

static bool make_folder(const char *path)
{
    return mkdir(path, S_IRWXU) == 0 || errno == EEXIST;
}

/* An init system sets no XDG_RUNTIME_DIR, while root's later login does. */
static bool is_login_after_boot_recording(const char *runtime)
{
    return geteuid() == 0 && strcmp(runtime, "/run/user/0") == 0 &&
           access("/run/piprof-0/" RUNTIME_ENGINE_SOCKET, F_OK) == 0;
}

static bool choose_path(char path[PATH_MAX])
{
    const char *runtime = getenv("XDG_RUNTIME_DIR");
    const char *const fallbacks[] = {
        geteuid() == 0 ? "/run" : NULL, "/tmp", getenv("TMPDIR"), "/dev/shm", "/data/local/tmp",
    };

    if (is_own_folder(runtime) && !is_login_after_boot_recording(runtime) &&
        text_format(path, PATH_MAX, "%s/piprof", runtime) && make_folder(path))
        return true;
    for (size_t i = 0; i < COUNT_OF(fallbacks); i++) {
        if (fallbacks[i] &&
            text_format(path, PATH_MAX, "%s/piprof-%lu", fallbacks[i], (unsigned long)geteuid()) &&
            make_folder(path))
            return true;
    }
    return false;
}

int runtime_dir_open(struct error *err)
{
    char path[PATH_MAX];
    struct stat status;

    if (!choose_path(path))
        return error_set(err, "there is no writable place for the control socket; point "
                              "XDG_RUNTIME_DIR at a folder of your own");

    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
        (status.st_mode & (S_IRWXG | S_IRWXO)) == 0)
        return fd;
    file_close(&fd);
    return error_set(err,
                     "%s is not a private folder of yours; remove it, or point "
                     "XDG_RUNTIME_DIR at a folder of your own",
                     path);
}

struct sockaddr_un runtime_dir_address(int dir_fd, const char *name)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };

    text_format(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", dir_fd, name);
    return address;
}

bool runtime_dir_peer_is_owner(int socket_fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;

    return getsockopt(socket_fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           peer.uid == geteuid();
}

void runtime_dir_save_status(int dir_fd, const struct status *status)
{
    struct buffer encoded = { 0 };
    int fd = openat(dir_fd, status_draft_name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC,
                    S_IRUSR | S_IWUSR);

    status_encode(status, &encoded);
    if (fd >= 0 && !encoded.failed && file_write_all(fd, encoded.bytes, encoded.size) == 0)
        renameat(dir_fd, status_draft_name, dir_fd, status_name);
    else /* an older status would be taken for this one */
        unlinkat(dir_fd, status_name, 0);
    buffer_deinit(&encoded);
    file_close(&fd);
}

void runtime_dir_load_status(int dir_fd, struct status *status)
{
    struct buffer encoded = { 0 };
    int fd = openat(dir_fd, status_name, O_RDONLY | O_CLOEXEC);

    if (fd < 0 || file_read_all(fd, 2 * sizeof *status, &encoded) < 0)
        encoded.size = 0;
    status_decode(status, encoded.bytes, encoded.size);
    buffer_deinit(&encoded);
    file_close(&fd);
}

#include "device/sampler/preload/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "device/preload/shared.h"
#include "device/sampler/preload/program.h"

#define LIBRARY_NAME "libpiprof.so"
#define SOCKET_PREFIX "piprof-"

uint32_t preload_wanted_traces(const struct settings *settings)
{
    return (settings->heap ? SHARED_HEAP : 0U) | (settings->instrument ? SHARED_INSTRUMENT : 0U) |
           (settings->coverage ? SHARED_COVERAGE : 0U);
}

static int find_library(struct preload_launch *launch, struct error *err)
{
    static const char *const places[] = { "", "/../lib/piprof" };
    char folder[PATH_MAX] = "";
    char path[PATH_MAX];

    if (readlink("/proc/self/exe", folder, sizeof folder - 1) < 0 || !strchr(folder, '/'))
        return error_set(err, "cannot tell where piprof is, to find " LIBRARY_NAME "; mount /proc");
    *strrchr(folder, '/') = '\0';
    for (size_t i = 0; i < sizeof places / sizeof places[0]; i++) {
        if (!text_format(path, sizeof path, "%s%s/" LIBRARY_NAME, folder, places[i]) ||
            access(path, R_OK) < 0 || !realpath(path, launch->library))
            continue;
        if (strpbrk(launch->library, ":;$"))
            return error_set(err,
                             "the loader cannot take %s, with ':', ';' or '$' in its path; move "
                             "it and piprof to another folder",
                             launch->library);
        return 0;
    }
    return error_set(err,
                     "--heap, --instrument and --coverage need " LIBRARY_NAME "; copy it from the "
                     "build to %s/ or %s/../lib/piprof/",
                     folder, folder);
}

/* Fills the rest of a text's array with random hexadecimal digits. */
static int append_random(char *text, size_t size, struct error *err)
{
    uint8_t bytes[PRELOAD_SECRET_CHARS];
    int fd = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
    const bool was_read = file_read(fd, bytes, sizeof bytes) == sizeof bytes;

    file_close(&fd);
    if (!was_read)
        return error_set(err, "cannot read /dev/urandom; mount /dev");
    for (size_t i = strlen(text); i + 1 < size; i++)
        text[i] = "0123456789abcdef"[bytes[i] % 16];
    return 0;
}

static int open_socket(struct preload_launch *launch, struct error *err)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    const socklen_t size = offsetof(struct sockaddr_un, sun_path) + 1 + PRELOAD_SOCKET_CHARS;
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    memcpy(address.sun_path + 1, launch->socket_name, PRELOAD_SOCKET_CHARS);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int)) < 0 ||
        bind(fd, (const struct sockaddr *)&address, size) < 0) {
        file_close(&fd);
        return error_set(err, "cannot make a socket for " LIBRARY_NAME ": %s; raise ulimit -n",
                         strerror(errno));
    }
    launch->socket_fd = fd;
    return 0;
}

int preload_launch_init(struct preload_launch *launch, const struct settings *settings,
                        const char *program, struct error *err)
{
    *launch = (struct preload_launch){ .socket_name = SOCKET_PREFIX };
    if (preload_wanted_traces(settings) == 0)
        return 0;
    if (find_library(launch, err) < 0 ||
        append_random(launch->socket_name, sizeof launch->socket_name, err) < 0 ||
        append_random(launch->secret, sizeof launch->secret, err) < 0 ||
        open_socket(launch, err) < 0)
        return -1;
    launch->would_break_command =
        program_check(program, launch->library, &launch->obstacle) == PROGRAM_WOULD_BREAK;
    launch->is_ready = true;
    return 0;
}

void preload_launch_deinit(struct preload_launch *launch)
{
    if (launch->is_ready)
        file_close(&launch->socket_fd);
    launch->is_ready = false;
}

static void put_first(const char *variable, const char *item)
{
    const char *rest = getenv(variable);
    char *list = NULL;

    if (asprintf(&list, "%s%s%s", item, rest && *rest ? ":" : "", rest ? rest : "") >= 0) {
        setenv(variable, list, 1);
        free(list);
    }
}

void preload_launch_enter(const struct preload_launch *launch)
{
    char text[PATH_MAX];

    if (!launch->is_ready || launch->would_break_command)
        return;
    text_format(text, sizeof text, "%s:%s:%lu:%lu", launch->socket_name, launch->secret,
                (unsigned long)getuid(), (unsigned long)getppid());
    setenv(PRELOAD_VARIABLE, text, 1);

    /* LD_PRELOAD is split at spaces, and the search path is not. */
    const char *name = text_file_name(launch->library);
    const bool has_space = strchr(launch->library, ' ') != NULL;
    put_first("LD_PRELOAD", has_space ? name : launch->library);
    if (has_space) {
        text_format(text, sizeof text, "%.*s", (int)(name - launch->library), launch->library);
        put_first("LD_LIBRARY_PATH", text);
    }
}

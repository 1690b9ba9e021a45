#include "analyzer/receive/source.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/serial.h"
#include "base/tcp_address.h"
#include "base/text.h"

enum {
    BACKLOG = 16,
    LOOPBACK_NETWORK = 127,
};

/* Fills in the port that the kernel chose for 0. */
static int listen_on(struct tcp_address *address)
{
    const int yes = 1;
    int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd >= 0 && (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) < 0 ||
                    bind(fd, &address->any, address->size) < 0 || listen(fd, BACKLOG) < 0 ||
                    getsockname(fd, &address->any, &address->size) < 0))
        file_close(&fd);
    return fd;
}

static void describe_listener(struct source *source, const struct tcp_address *address)
{
    const bool is_v4 = address->any.sa_family == AF_INET;
    char host[INET6_ADDRSTRLEN] = "";

    if (is_v4)
        inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof host);
    else
        inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof host);
    text_format(source->name, sizeof source->name, "tcp:%s%s%s:%u", is_v4 ? "" : "[", host,
                is_v4 ? "" : "]", tcp_address_port(address));
    source->is_loopback = is_v4 ? ntohl(address->v4.sin_addr.s_addr) >> 24 == LOOPBACK_NETWORK
                                : IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

static int open_tcp(struct source *source, const char *name, struct error *err)
{
    struct tcp_addresses addresses;

    if (tcp_address_parse(name, &addresses, err) < 0)
        return -1;
    source->kind = SOURCE_OF_TCP;
    source->fds[0] = listen_on(&addresses.items[0]);
    if (source->fds[0] < 0)
        return error_set(err, "cannot listen on %s: %s; %s", name, strerror(errno),
                         errno == EADDRNOTAVAIL ? "give an address of this machine"
                                                : "choose another port, above 1023");
    describe_listener(source, &addresses.items[0]);
    /* A machine without IPv6 can do without its loopback. */
    if (addresses.count > 1) {
        addresses.items[1].v6.sin6_port = addresses.items[0].v4.sin_port;
        source->fds[1] = listen_on(&addresses.items[1]);
    }
    return 0;
}

/* An echo would type the stream into the device's shell, so the old modes are never put back. */
static int set_up_line(struct source *source, const char *name, uint32_t baud, struct error *err)
{
    struct termios modes = { 0 };

    if (flock(source->fds[0], LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return error_set(err,
                         "%s is in use, and two readers would each get half; close the other "
                         "program, and use --console for a terminal",
                         name);
    tcgetattr(source->fds[0], &modes);
    cfmakeraw(&modes);
    modes.c_iflag &= ~(tcflag_t)IXOFF;
    modes.c_cflag &= ~(tcflag_t)(CRTSCTS | CSTOPB);
    modes.c_cflag |= CLOCAL | CREAD;
    source->kind = SOURCE_OF_SERIAL_LINE;
    text_append(source->name, sizeof source->name, " at %" PRIu32 " baud", baud);
    return serial_apply(source->fds[0], modes, baud, err) < 0 ? error_prefix(err, "%s", name) : 0;
}

static int open_path(const char *name, bool also_writes)
{
    struct stat status;

    if (strcmp(name, "-") == 0)
        return fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

    const bool writes = also_writes && stat(name, &status) == 0 && S_ISCHR(status.st_mode);
    return open(name, (writes ? O_RDWR : O_RDONLY) | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
}

static int open_other(struct source *source, const char *name, uint32_t baud, bool also_writes,
                      struct error *err)
{
    const bool is_standard = strcmp(name, "-") == 0;
    const char *remedy = "give a serial device, tcp:PORT, a saved log or -";
    struct stat status;

    text_copy(source->name, sizeof source->name, is_standard ? "standard input" : name);
    source->fds[0] = open_path(name, also_writes);
    if (source->fds[0] < 0 && errno == EACCES && text_starts_with(name, "/dev/"))
        remedy = "join the group that owns it, often dialout";
    if (source->fds[0] < 0 || fstat(source->fds[0], &status) < 0)
        return error_set(err, "cannot open %s: %s; %s", source->name, strerror(errno), remedy);
    if (S_ISDIR(status.st_mode) || S_ISBLK(status.st_mode))
        return error_set(err, "%s is a %s; %s", source->name,
                         S_ISDIR(status.st_mode) ? "folder" : "disk", remedy);
    source->kind = S_ISREG(status.st_mode) ? SOURCE_OF_FILE : SOURCE_OF_PIPE;
    return !is_standard && isatty(source->fds[0]) ? set_up_line(source, name, baud, err) : 0;
}

int source_init(struct source *source, const char *name, uint32_t baud, bool also_writes,
                struct error *err)
{
    *source = (struct source){ .fds = { -1, -1 } };

    const int result = tcp_address_is_meant(name)
                           ? open_tcp(source, name, err)
                           : open_other(source, name, baud, also_writes, err);
    if (result < 0)
        source_deinit(source);
    return result;
}

void source_deinit(struct source *source)
{
    for (size_t i = 0; i < SOURCE_MOST_DESCRIPTORS; i++)
        file_close(&source->fds[i]);
}

#include "device/engine/port_link.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/major.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/file.h"
#include "base/serial.h"
#include "base/tcp_address.h"
#include "base/text.h"

#define OPEN_FLAGS (O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)
#define OWN_TERMINAL "/dev/tty"

enum {
    CONNECT_TIMEOUT_MS = 5000,
    /* The kernel would otherwise hold megabytes for a slow peer. */
    SEND_BUFFER_BYTES = 64 * 1024,
    /* What the kernel gives a line that nobody has set up. */
    UNCONFIGURED_BAUD = 9600,
};

/* TCP */

static int connect_to(const struct tcp_address *address)
{
    const int buffer_bytes = SEND_BUFFER_BYTES;
    int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    struct pollfd wait = { .fd = fd, .events = POLLOUT };
    int cause = ETIMEDOUT;
    socklen_t size = sizeof cause;

    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof buffer_bytes);
    if (connect(fd, &address->any, address->size) < 0 && errno != EINPROGRESS)
        cause = errno;
    else if (poll(&wait, 1, CONNECT_TIMEOUT_MS) > 0)
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &size);
    if (cause != 0)
        file_close(&fd);
    errno = cause;
    return fd;
}

static int open_tcp(const char *name, struct error *err)
{
    struct tcp_addresses addresses;
    int first_cause = 0;

    if (tcp_address_parse(name, &addresses, err) < 0)
        return -1;
    for (size_t i = 0; i < addresses.count; i++) {
        const int fd = connect_to(&addresses.items[i]);
        if (fd >= 0)
            return fd;
        first_cause = i == 0 ? errno : first_cause;
    }
    return error_set(err, "cannot connect to %s: %s; on that host, first run 'piview receive %s'",
                     name, strerror(first_cause), name);
}

/* Terminals */

static bool is_pseudo_terminal(dev_t device)
{
    return major(device) >= UNIX98_PTY_SLAVE_MAJOR &&
           major(device) < UNIX98_PTY_SLAVE_MAJOR + UNIX98_PTY_MAJOR_COUNT;
}

/* Each line of /proc/consoles ends with its device's "MAJOR:MINOR". */
static bool is_console(int fd)
{
    unsigned device = 0;
    char consoles[1024];
    char ending[32];

    return ioctl(fd, TIOCGDEV, &device) == 0 &&
           text_format(ending, sizeof ending, " %u:%u\n", major(device), minor(device)) &&
           file_read_text("/proc/consoles", consoles, sizeof consoles) > 0 &&
           strstr(consoles, ending);
}

/* Nothing but the speed is changed, since a shell may be using the line. */
static int set_speed(int fd, const char *name, uint32_t baud, struct error *err)
{
    struct termios modes;

    if (tcgetattr(fd, &modes) < 0)
        return 0;
    if (baud == 0 && serial_baud_of(&modes) == UNCONFIGURED_BAUD && !port_link_is_callers(name) &&
        !is_console(fd))
        baud = SERIAL_USUAL_BAUD;
    if (baud == 0 || baud == serial_baud_of(&modes))
        return 0;
    return serial_apply(fd, modes, baud, err) < 0 ? error_prefix(err, "%s", name) : 0;
}

bool port_link_reopen(int *fd)
{
    struct stat status;

    /* The number of a pseudo-terminal may be another user's by now. */
    if (fstat(*fd, &status) < 0 || !S_ISCHR(status.st_mode) || is_pseudo_terminal(status.st_rdev))
        return false;

    const int fresh = file_reopen(*fd, OPEN_FLAGS);
    if (fresh < 0)
        return false;
    file_close(fd);
    *fd = fresh;
    return true;
}

/* Standard output and devices */

bool port_link_is_standard_output(const char *name)
{
    return strcmp(name, "-") == 0 || strcmp(name, "/dev/stdout") == 0;
}

bool port_link_is_callers(const char *name)
{
    return port_link_is_standard_output(name) || strcmp(name, OWN_TERMINAL) == 0;
}

void port_link_keep_callers(const char *name)
{
    if (strcmp(name, OWN_TERMINAL) != 0)
        return;

    int fd = open(OWN_TERMINAL, OPEN_FLAGS);
    if (fd < 0)
        fd = open("/dev/null", OPEN_FLAGS);
    dup2(fd, STDOUT_FILENO);
    file_close(&fd);
}

/* O_NONBLOCK on the inherited descriptor would reach the shell too. */
static int open_standard_output(struct error *err)
{
    int fd = isatty(STDOUT_FILENO) ? file_reopen(STDOUT_FILENO, OPEN_FLAGS) : -1;

    if (fd < 0)
        fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (fd < 0)
        return error_set(err, "cannot use standard output as the port: %s; lead it to a pipe",
                         strerror(errno));
    return fd;
}

static int open_device(const char *name, struct error *err)
{
    struct stat status = { 0 };
    const char *remedy = "give a serial device such as /dev/ttyS1, tcp:HOST:PORT or -";

    if (stat(name, &status) == 0 && !S_ISCHR(status.st_mode) && !S_ISFIFO(status.st_mode))
        return error_set(err, "the port %s is no serial device or FIFO; %s, or use --dir for files",
                         name, remedy);

    const int fd = open(name, OPEN_FLAGS);
    if (fd >= 0)
        return fd;
    if (errno == ENXIO && strcmp(name, OWN_TERMINAL) == 0 && isatty(STDOUT_FILENO))
        return open_standard_output(err);
    if (errno == ENXIO && S_ISFIFO(status.st_mode))
        return error_set(err, "nothing reads the port %s; start its reader first", name);
    if (errno == EACCES)
        remedy = "run as root, or join the group that owns it";
    return error_set(err, "cannot open the port %s: %s; %s", name, strerror(errno), remedy);
}

int port_link_open(const char *name, uint32_t baud, struct error *err)
{
    if (tcp_address_is_meant(name))
        return open_tcp(name, err);

    int fd =
        port_link_is_standard_output(name) ? open_standard_output(err) : open_device(name, err);
    if (fd >= 0 && set_speed(fd, name, baud, err) < 0)
        file_close(&fd);
    return fd;
}

#include "device/engine/port.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/hash_map.h"
#include "base/tcp_address.h"
#include "device/engine/port_link.h"
#include "format/port_text.h"

/* Long enough for the burst of mappings that a whole system starts with to drain. */
#define MOST_LAG_NS (8 * NS_PER_S)

enum {
    PATIENCE_S = 5,
    WAIT_STEP_MS = 200,
    DRAIN_STEP_MS = 10,
    MOST_REOPENINGS = 3,
};

struct port {
    const struct settings *settings;
    int fd;
    int saved_stdout_fd; /* -1 unless standard output is the port */
    bool is_text;
    bool is_tcp;
    bool is_socket;
    bool is_pipe;
    bool in_stream;
    struct port_line line; /* the next one's stream and offset */

    pthread_mutex_t lock; /* of all that follows */
    bool is_impatient;
    bool is_abandoned;
    uint64_t first_wait_ns;
    uint64_t bytes_since_wait;
    uint64_t idle_since_wait_ns;
    uint64_t idle_from_ns; /* 0 during a write */
};

struct port *port_open(const struct settings *settings, struct error *err)
{
    struct port *port = calloc(1, sizeof *port);
    struct stat status = { 0 };

    if (!port) {
        error_no_memory(err);
        return NULL;
    }
    port->settings = settings;
    port->saved_stdout_fd = -1;
    pthread_mutex_init(&port->lock, NULL);
    port->fd = port_link_open(settings->port, settings->baud, err);
    if (port->fd < 0) {
        port_close(port);
        return NULL;
    }
    port->is_text = isatty(port->fd);
    port->is_tcp = tcp_address_is_meant(settings->port);
    port->is_socket = fstat(port->fd, &status) == 0 && S_ISSOCK(status.st_mode);
    port->is_pipe = S_ISFIFO(status.st_mode);
    if (port_link_is_standard_output(settings->port)) {
        port->saved_stdout_fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        dup2(STDERR_FILENO, STDOUT_FILENO);
    }
    return port;
}

void port_close(struct port *port)
{
    if (!port)
        return;
    if (port->saved_stdout_fd >= 0)
        dup2(port->saved_stdout_fd, STDOUT_FILENO);
    file_close(&port->saved_stdout_fd);
    file_close(&port->fd);
    pthread_mutex_destroy(&port->lock);
    free(port);
}

const char *port_name(const struct port *port)
{
    return port->saved_stdout_fd >= 0 ? "standard output" : port->settings->port;
}

void port_limit_patience(struct port *port)
{
    pthread_mutex_lock(&port->lock);
    port->is_impatient = true;
    pthread_mutex_unlock(&port->lock);
}

void port_abandon(struct port *port)
{
    pthread_mutex_lock(&port->lock);
    port->is_abandoned = true;
    pthread_mutex_unlock(&port->lock);
}

/* The link's speed */

double port_speed(struct port *port)
{
    pthread_mutex_lock(&port->lock);
    const uint64_t until_ns = port->idle_from_ns ? port->idle_from_ns : clock_now_ns();
    const uint64_t busy_ns = until_ns - port->first_wait_ns - port->idle_since_wait_ns;
    const double speed = (double)port->bytes_since_wait * NS_PER_S / (double)MAX_OF(busy_ns, 1);
    pthread_mutex_unlock(&port->lock);
    return speed;
}

static void note_busy(struct port *port, bool is_busy)
{
    pthread_mutex_lock(&port->lock);
    if (is_busy && port->first_wait_ns != 0)
        port->idle_since_wait_ns += clock_now_ns() - port->idle_from_ns;
    port->idle_from_ns = is_busy ? 0 : clock_now_ns();
    pthread_mutex_unlock(&port->lock);
}

/* What the kernel's buffers took before the first wait says nothing about the link. */
static void note_progress(struct port *port, size_t bytes, bool has_to_wait)
{
    pthread_mutex_lock(&port->lock);
    if (port->first_wait_ns != 0)
        port->bytes_since_wait += bytes;
    else if (has_to_wait)
        port->first_wait_ns = clock_now_ns();
    pthread_mutex_unlock(&port->lock);
}

/* Writing */

static int explain(const struct port *port, int cause, struct error *err)
{
    if (cause == EPIPE || cause == ECONNRESET)
        return error_set(err,
                         "the receiver on %s has gone, and has only what came before; start "
                         "'piview receive' again, then record again",
                         port_name(port));
    return error_set(err, "cannot write to %s: %s; check the cable and the receiver",
                     port_name(port), strerror(cause));
}

static int check_patience(struct port *port, uint64_t progress_ns, struct error *err)
{
    pthread_mutex_lock(&port->lock);
    const bool is_abandoned = port->is_abandoned;
    const bool is_over = port->is_impatient && clock_now_ns() - progress_ns > PATIENCE_S * NS_PER_S;
    pthread_mutex_unlock(&port->lock);

    if (is_abandoned)
        return error_set(err, "sending to %s was interrupted, so the receiver lacks the end",
                         port_name(port));
    if (!is_over)
        return 0;
    /* Closing a serial line would wait for these bytes for another half minute. */
    tcflush(port->fd, TCOFLUSH);
    return error_set(err,
                     "%s has taken nothing for %d s, so the rest was not sent; check that the "
                     "receiver runs, and that no flow control holds the line",
                     port_name(port), PATIENCE_S);
}

/* What the kernel holds for the link, or 0 where it does not say. */
static int queued_bytes(const struct port *port)
{
    int queued = 0;

    return ioctl(port->fd, port->is_pipe ? FIONREAD : TIOCOUTQ, &queued) == 0 ? queued : 0;
}

/* A terminal is writable only when its queue is nearly empty. So a line goes in whole, and what the
 * shell writes waits behind one line at most. A slow link can take long to make room, so any change
 * of its queue counts as progress. */
static int wait_for_room(struct port *port, uint64_t *progress_ns, struct error *err)
{
    struct pollfd wait = { .fd = port->fd, .events = POLLOUT };
    int queued_before = -1;

    while (poll(&wait, 1, queued_before < 0 ? 0 : WAIT_STEP_MS) <= 0) {
        const int queued = queued_bytes(port);
        if (queued < queued_before)
            *progress_ns = clock_now_ns();
        queued_before = queued;
        note_progress(port, 0, true);
        if (check_patience(port, *progress_ns, err) < 0)
            return -1;
    }
    return 0;
}

static int send_all(struct port *port, const uint8_t *bytes, size_t size, struct error *err)
{
    const uint8_t *at = bytes;
    uint64_t progress_ns = clock_now_ns();
    unsigned reopenings = 0;

    while (size > 0) {
        if (wait_for_room(port, &progress_ns, err) < 0)
            return -1;
        const ssize_t sent = port->is_socket ? send(port->fd, at, size, MSG_DONTWAIT | MSG_NOSIGNAL)
                                             : write(port->fd, at, size);
        const int cause = errno;
        if (sent > 0) {
            at += sent;
            size -= (size_t)sent;
            progress_ns = clock_now_ns();
        } else if (sent == 0 || cause == EAGAIN || cause == EINTR) {
            /* Another process is in the middle of a write to the terminal. */
            poll(NULL, 0, DRAIN_STEP_MS);
        } else if (cause != EIO || !port->is_text || reopenings++ == MOST_REOPENINGS ||
                   !port_link_reopen(&port->fd)) {
            return explain(port, cause, err);
        }
        if (check_patience(port, progress_ns, err) < 0)
            return -1;
    }
    return 0;
}

static int send_line(struct port *port, const uint8_t *bytes, size_t size, struct error *err)
{
    char text[PORT_LINE_TEXT_BYTES];

    port->line.data = bytes;
    port->line.size = size;
    const size_t length = port_text_encode(&port->line, text);
    port->line.offset += (uint32_t)size;
    return send_all(port, (const uint8_t *)text, length, err);
}

static int begin_stream(struct port *port, struct error *err)
{
    const uint64_t seed[] = { clock_now_ns(), (uint64_t)getpid() };
    struct pollfd hang_up = { .fd = port->fd, .events = POLLRDHUP };

    /* A flight recorder outlives its receivers. */
    if (port->is_tcp && port->settings->keep_ns > 0 && poll(&hang_up, 1, 0) > 0) {
        const int fd = port_link_open(port->settings->port, 0, err);
        if (fd < 0)
            return -1;
        file_close(&port->fd);
        port->fd = fd;
    }
    port->line = (struct port_line){ .stream = (uint16_t)hash_bytes(seed, sizeof seed) };
    return 0;
}

static int write_bytes(void *context, const uint8_t *bytes, size_t size, struct error *err)
{
    struct port *port = context;
    /* A pipe that is writable takes this much without blocking. */
    const size_t step = port->is_text ? PORT_LINE_DATA_BYTES : PIPE_BUF;
    int result = port->in_stream ? 0 : begin_stream(port, err);

    note_busy(port, true);
    for (size_t at = 0; at < size && result == 0; at += step) {
        const size_t count = MIN_OF(size - at, step);
        result = (port->is_text ? send_line : send_all)(port, bytes + at, count, err);
        note_progress(port, count, false);
    }
    note_busy(port, false);
    port->in_stream = result == 0;
    return result;
}

/* A write succeeds even towards a peer that has gone; only the queue tells that all arrived. */
static int drain(struct port *port, struct error *err)
{
    struct pollfd failure = { .fd = port->fd };
    uint64_t progress_ns = clock_now_ns();

    for (int queued = queued_bytes(port); queued > 0;) {
        const bool has_failed = poll(&failure, 1, DRAIN_STEP_MS) > 0;
        const int queued_before = queued;

        queued = queued_bytes(port);
        if (queued < queued_before)
            progress_ns = clock_now_ns();
        if (queued > 0 && has_failed)
            return explain(port, EPIPE, err);
        if (check_patience(port, progress_ns, err) < 0)
            return -1;
    }
    return 0;
}

static int end_stream(void *context, struct error *err)
{
    struct port *port = context;

    port->in_stream = false;
    if (port->is_text && send_line(port, NULL, 0, err) < 0)
        return -1;
    return port->is_text || port->is_tcp ? drain(port, err) : 0;
}

struct destination port_destination(struct port *port)
{
    return (struct destination){
        .write = write_bytes,
        .context = port,
        .finish = end_stream,
        .most_lag_ns = MOST_LAG_NS,
    };
}

#include "analyzer/receive/receiver.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

/* After this much silence, text that looked like the start of a line is shown after all. */
#define PAUSE_NS (100 * NS_PER_MS)

enum {
    MOST_CONNECTIONS = 16,
    PIECE_BYTES = 64 * 1024,
};

struct connection {
    struct port_reader *reader; /* NULL when the slot is free */
    int fd;
    uint64_t heard_ns;
};

struct receiver {
    const struct source *source;
    struct saver *saver;
    int epoll_fd; /* for TCP; any other source is the first connection */
    struct connection connections[MOST_CONNECTIONS];
    uint64_t pause_due_ns;
    uint64_t bytes;
    uint8_t piece[PIECE_BYTES];
};

static bool is_tcp(const struct receiver *receiver)
{
    return receiver->source->kind == SOURCE_OF_TCP;
}

static int watch(const struct receiver *receiver, int fd, struct error *err)
{
    struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

    if (epoll_ctl(receiver->epoll_fd, EPOLL_CTL_ADD, fd, &event) < 0)
        return error_set(err, "cannot wait for connections: %s; raise ulimit -n", strerror(errno));
    return 0;
}

static int begin_connection(struct receiver *receiver, struct connection *connection, int fd,
                            struct error *err)
{
    *connection =
        (struct connection){ port_reader_open(saver_sink(receiver->saver)), fd, clock_now_ns() };
    return connection->reader ? 0 : error_no_memory(err);
}

static void drop_connection(const struct receiver *receiver, struct connection *connection)
{
    if (connection->reader && is_tcp(receiver))
        file_close(&connection->fd);
    port_reader_close(connection->reader);
    *connection = (struct connection){ .fd = -1 };
}

static int end_connection(const struct receiver *receiver, struct connection *connection,
                          struct error *err)
{
    const int result = connection->reader ? port_reader_finish(connection->reader, err) : 0;

    drop_connection(receiver, connection);
    return result;
}

struct receiver *receiver_open(const struct source *source, struct saver *saver, struct error *err)
{
    struct receiver *receiver = calloc(1, sizeof *receiver);
    int result = 0;

    if (!receiver) {
        error_no_memory(err);
        return NULL;
    }
    receiver->source = source;
    receiver->saver = saver;
    receiver->pause_due_ns = TIME_NEVER;
    receiver->epoll_fd = is_tcp(receiver) ? epoll_create1(EPOLL_CLOEXEC) : -1;
    for (size_t i = 0; i < SOURCE_MOST_DESCRIPTORS && source->fds[i] >= 0 && result == 0; i++)
        result = is_tcp(receiver)
                     ? watch(receiver, source->fds[i], err)
                     : begin_connection(receiver, receiver->connections, source->fds[i], err);
    if (result == 0)
        return receiver;
    receiver_close(receiver);
    return NULL;
}

int receiver_finish(struct receiver *receiver, struct error *err)
{
    for (size_t i = 0; i < MOST_CONNECTIONS; i++) {
        if (end_connection(receiver, &receiver->connections[i], err) < 0 &&
            (receiver->saver->has_failed || !saver_is_done(receiver->saver)))
            return -1;
    }
    return 0;
}

void receiver_close(struct receiver *receiver)
{
    if (!receiver)
        return;
    for (size_t i = 0; i < MOST_CONNECTIONS; i++)
        drop_connection(receiver, &receiver->connections[i]);
    file_close(&receiver->epoll_fd);
    free(receiver);
}

int receiver_descriptor(const struct receiver *receiver)
{
    return is_tcp(receiver) ? receiver->epoll_fd : receiver->source->fds[0];
}

int receiver_timeout_ms(const struct receiver *receiver)
{
    return clock_timeout_ms(receiver->pause_due_ns);
}

uint64_t receiver_bytes(const struct receiver *receiver)
{
    return receiver->bytes;
}

/* As receiver_work, of one connection that is readable. */
static int read_connection(struct receiver *receiver, struct connection *connection,
                           struct error *err)
{
    const ssize_t size = read(connection->fd, receiver->piece, PIECE_BYTES);

    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return 1;
    if (size < 0 && receiver->source->kind == SOURCE_OF_FILE)
        return error_set(err, "cannot read %s: %s; copy it again", receiver->source->name,
                         strerror(errno));
    if (size <= 0)
        return end_connection(receiver, connection, err);

    connection->heard_ns = clock_now_ns();
    receiver->pause_due_ns = connection->heard_ns + PAUSE_NS;
    receiver->bytes += (size_t)size;
    return port_reader_feed(connection->reader, receiver->piece, (size_t)size, err) < 0 ? -1 : 1;
}

/* A device that lost its power never closes its connection, so the longest silent gives way. */
static int accept_connection(struct receiver *receiver, int listener_fd, struct error *err)
{
    struct connection *slot = receiver->connections;
    int fd = accept4(listener_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

    if (fd < 0 && (errno == EMFILE || errno == ENFILE))
        return error_set(err, "cannot take a connection: %s; raise ulimit -n", strerror(errno));
    if (fd < 0)
        return 0;
    for (size_t i = 0; i < MOST_CONNECTIONS; i++) {
        if (receiver->connections[i].heard_ns < slot->heard_ns)
            slot = &receiver->connections[i];
    }
    if (end_connection(receiver, slot, err) == 0 && watch(receiver, fd, err) == 0 &&
        begin_connection(receiver, slot, fd, err) == 0)
        return 0;
    file_close(&fd);
    return -1;
}

static int serve_tcp(struct receiver *receiver, struct error *err)
{
    const struct saver *saver = receiver->saver;
    struct epoll_event event;

    if (epoll_wait(receiver->epoll_fd, &event, 1, 0) != 1)
        return 1;
    for (size_t i = 0; i < MOST_CONNECTIONS; i++) {
        struct connection *connection = &receiver->connections[i];
        if (!connection->reader || connection->fd != event.data.fd)
            continue;
        if (read_connection(receiver, connection, err) >= 0)
            return 1;
        if (saver->has_failed || saver_is_done(saver))
            return -1;
        /* What one peer sends is no reason to cut off the others. */
        saver->watcher.tell(saver->watcher.context, err->message);
        drop_connection(receiver, connection);
        return 1;
    }
    return accept_connection(receiver, event.data.fd, err) < 0 ? -1 : 1;
}

static int pause_all(struct receiver *receiver, struct error *err)
{
    receiver->pause_due_ns = TIME_NEVER;
    for (size_t i = 0; i < MOST_CONNECTIONS; i++) {
        struct port_reader *reader = receiver->connections[i].reader;
        if (reader && port_reader_pause(reader, err) < 0)
            return -1;
    }
    return 1;
}

int receiver_work(struct receiver *receiver, struct error *err)
{
    struct pollfd input = { .fd = receiver_descriptor(receiver), .events = POLLIN };
    int result = 1;

    if (poll(&input, 1, 0) > 0)
        result = is_tcp(receiver) ? serve_tcp(receiver, err)
                                  : read_connection(receiver, receiver->connections, err);
    else if (clock_now_ns() >= receiver->pause_due_ns)
        result = pause_all(receiver, err);
    return saver_is_done(receiver->saver) && !receiver->saver->has_failed ? 0 : result;
}

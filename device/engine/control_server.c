#include "device/engine/control_server.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/text.h"
#include "device/engine/runtime_dir.h"

enum {
    MOST_SILENT_CLIENTS = 16,
    BACKLOG = 64
};

struct listener {
    int dir_fd;
    int lock_fd;
    int socket_fd;
};

struct control_server {
    bool is_engine;
    char name[32];
    struct listener listener;
    int epoll_fd;
    int spare_fd; /* given up for a client when descriptors run out, so that `stop` gets through */
    int silent[MOST_SILENT_CLIENTS]; /* connected, with their request still to come */
    size_t next_silent;
    ARRAY(int) put_off;
};

static void listener_deinit(struct listener *listener)
{
    file_close(&listener->socket_fd);
    file_close(&listener->lock_fd);
    file_close(&listener->dir_fd);
}

static int watch(const struct control_server *server, int fd)
{
    struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

    return epoll_ctl(server->epoll_fd, EPOLL_CTL_ADD, fd, &event);
}

static int take_lock(struct listener *listener, struct error *err)
{
    struct status other;

    listener->lock_fd =
        openat(listener->dir_fd, "lock", O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (listener->lock_fd >= 0 && flock(listener->lock_fd, LOCK_EX | LOCK_NB) == 0)
        return 0;
    if (errno != EWOULDBLOCK)
        return error_set(err,
                         "cannot create the engine's lock: %s; point XDG_RUNTIME_DIR at a "
                         "writable folder",
                         strerror(errno));

    runtime_dir_load_status(listener->dir_fd, &other);
    const bool has_file = status_is_active(&other) && other.file[0];
    return error_set(err, "a recording is already running%s%s; end it with 'piprof stop'",
                     has_file ? ", into " : "", has_file ? other.file : "");
}

static int listener_init(struct listener *listener, const struct control_server *server,
                         struct error *err)
{
    *listener = (struct listener){ runtime_dir_open(err), -1, -1 };
    if (listener->dir_fd < 0 || (server->is_engine && take_lock(listener, err) < 0))
        return -1;

    /* Whatever has the name is left from a recorder that was killed. */
    const struct sockaddr_un address = runtime_dir_address(listener->dir_fd, server->name);
    unlinkat(listener->dir_fd, server->name, 0);
    listener->socket_fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener->socket_fd < 0 ||
        bind(listener->socket_fd, (const struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener->socket_fd, BACKLOG) < 0 || watch(server, listener->socket_fd) < 0)
        return error_set(err,
                         "cannot create the control socket: %s; check that /proc is mounted "
                         "and XDG_RUNTIME_DIR is writable",
                         strerror(errno));
    fchmodat(listener->dir_fd, server->name, S_IRUSR | S_IWUSR, 0);
    return 0;
}

struct control_server *control_server_open(bool is_engine, struct error *err)
{
    struct control_server *server = calloc(1, sizeof *server);

    if (!server) {
        error_no_memory(err);
        return NULL;
    }
    server->is_engine = is_engine;
    if (is_engine)
        text_copy(server->name, sizeof server->name, RUNTIME_ENGINE_SOCKET);
    else
        text_format(server->name, sizeof server->name, RUNTIME_RUN_SOCKET_PREFIX "%ld",
                    (long)getpid());
    for (size_t i = 0; i < MOST_SILENT_CLIENTS; i++)
        server->silent[i] = -1;
    server->epoll_fd = epoll_create1(EPOLL_CLOEXEC);

    if (listener_init(&server->listener, server, err) < 0) {
        listener_deinit(&server->listener);
        file_close(&server->epoll_fd);
        free(server);
        return NULL;
    }
    server->spare_fd = fcntl(server->epoll_fd, F_DUPFD_CLOEXEC, 0);
    return server;
}

static void answer(int fd, const struct status *status)
{
    struct buffer reply = { 0 };

    status_encode(status, &reply);
    if (!reply.failed)
        send(fd, reply.bytes, reply.size, MSG_NOSIGNAL | MSG_DONTWAIT);
    buffer_deinit(&reply);
    close(fd);
}

void control_server_close(struct control_server *server, const struct status *last)
{
    struct control_call call;

    if (!server)
        return;
    unlinkat(server->listener.dir_fd, server->name, 0);
    while (control_server_take(server, &call))
        control_server_put_off(server, &call);
    listener_deinit(&server->listener);

    for (size_t i = 0; i < server->put_off.count; i++)
        answer(server->put_off.items[i], last);
    for (size_t i = 0; i < MOST_SILENT_CLIENTS; i++)
        file_close(&server->silent[i]);
    ARRAY_DEINIT(&server->put_off);
    file_close(&server->spare_fd);
    file_close(&server->epoll_fd);
    free(server);
}

int control_server_descriptor(const struct control_server *server)
{
    return server ? server->epoll_fd : -1;
}

/* The spare one, or else that of the client that has been silent for longest. */
static void free_a_descriptor(struct control_server *server)
{
    int *fd = &server->spare_fd;

    for (size_t i = 0; *fd < 0 && i < MOST_SILENT_CLIENTS; i++)
        fd = &server->silent[(server->next_silent + i) % MOST_SILENT_CLIENTS];
    file_close(fd);
}

/* False when none could be taken from the backlog. */
static bool accept_client(struct control_server *server)
{
    int fd = accept4(server->listener.socket_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

    if (fd < 0 && errno == EMFILE) {
        free_a_descriptor(server);
        fd = accept4(server->listener.socket_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    }
    if (fd < 0)
        return false;
    if (!runtime_dir_peer_is_owner(fd) || watch(server, fd) < 0) {
        file_close(&fd);
        return true;
    }
    /* The longest silent gives way, so that silent clients cannot lock the others out. */
    int *slot = &server->silent[server->next_silent++ % MOST_SILENT_CLIENTS];
    file_close(slot);
    *slot = fd;
    return true;
}

static bool read_request(struct control_server *server, int fd, struct control_call *call)
{
    char request[CONTROL_REQUEST_BYTES];
    const ssize_t size = recv(fd, request, sizeof request - 1, 0);
    struct ucred peer = { 0 };
    socklen_t peer_size = sizeof peer;

    epoll_ctl(server->epoll_fd, EPOLL_CTL_DEL, fd, NULL);
    for (size_t i = 0; i < MOST_SILENT_CLIENTS; i++) {
        if (server->silent[i] == fd)
            server->silent[i] = -1;
    }
    if (size <= 0) {
        close(fd);
        return false;
    }
    request[size] = '\0';
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size);
    call->fd = fd;
    call->verb = request[0];
    call->caller_pid = (uint32_t)peer.pid;
    text_copy(call->text, sizeof call->text, request + 1);
    return true;
}

bool control_server_take(struct control_server *server, struct control_call *call)
{
    struct epoll_event event;

    if (server && server->spare_fd < 0)
        server->spare_fd = fcntl(server->epoll_fd, F_DUPFD_CLOEXEC, 0);
    while (server && epoll_wait(server->epoll_fd, &event, 1, 0) == 1) {
        if (event.data.fd != server->listener.socket_fd) {
            if (read_request(server, event.data.fd, call))
                return true;
        } else if (!accept_client(server)) {
            break;
        }
    }
    return false;
}

void control_server_answer(struct control_call *call, const struct status *status)
{
    answer(call->fd, status);
    call->fd = -1;
}

void control_server_put_off(struct control_server *server, const struct control_call *call)
{
    int *slot = ARRAY_PUSH(&server->put_off);

    if (slot)
        *slot = call->fd;
    else
        close(call->fd);
}

void control_server_publish(const struct control_server *server, const struct status *status)
{
    if (server && server->is_engine)
        runtime_dir_save_status(server->listener.dir_fd, status);
}

void control_server_mend(struct control_server *server)
{
    struct listener fresh;
    struct error unused;

    if (!server || faccessat(server->listener.dir_fd, server->name, F_OK, 0) == 0)
        return;
    /* The lock may be in the folder still, where it would shut us out. */
    file_close(&server->listener.lock_fd);
    if (listener_init(&fresh, server, &unused) < 0) {
        listener_deinit(&fresh);
        return;
    }
    listener_deinit(&server->listener);
    server->listener = fresh;
}

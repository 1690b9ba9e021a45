#include "device/preload/link.h"

#include <errno.h>
#include <poll.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "device/preload/processor.h"

enum {
    WAIT_MS = 100,
    MOST_WAITS = PRELOAD_PATIENCE_S * 1000 / WAIT_MS,
    ADDRESS_BYTES = offsetof(struct sockaddr_un, sun_path) + 1 + PRELOAD_SOCKET_CHARS,
};

static struct {
    struct sockaddr_un address;
    char secret[PRELOAD_SECRET_CHARS];
    unsigned long uid;
    unsigned long pid;
    uint32_t client;
} recorder;

/* A program may have a getenv of its own, as bash has, which is of no use before its main. */
static const char *find_variable(void)
{
    static const char start[] = PRELOAD_VARIABLE "=";

    for (char **entry = environ; entry && *entry; entry++) {
        if (strncmp(*entry, start, sizeof start - 1) == 0)
            return *entry + sizeof start - 1;
    }
    return NULL;
}

bool link_find_recorder(void)
{
    if (recorder.address.sun_family == AF_UNIX)
        return true;

    const char *text = find_variable();
    if (!text || strlen(text) < PRELOAD_SOCKET_CHARS + 1 + PRELOAD_SECRET_CHARS + 1)
        return false;
    memcpy(recorder.address.sun_path + 1, text, PRELOAD_SOCKET_CHARS);
    text += PRELOAD_SOCKET_CHARS + 1;
    memcpy(recorder.secret, text, PRELOAD_SECRET_CHARS);
    text += PRELOAD_SECRET_CHARS + 1;

    char *end = NULL;
    recorder.uid = strtoul(text, &end, 10);
    if (*end != ':')
        return false;
    recorder.pid = strtoul(end + 1, NULL, 10);
    recorder.address.sun_family = AF_UNIX;
    return true;
}

void link_admit_recorder(void)
{
    prctl(PR_SET_PTRACER, recorder.pid, 0, 0, 0);
}

static bool reach(int fd)
{
    return connect(fd, (const struct sockaddr *)&recorder.address, ADDRESS_BYTES) == 0;
}

/* Waits are counted, not timed, so that a stop of the whole job does not use them up. */
static bool await(int fd, short event)
{
    for (unsigned waits = 0; waits < MOST_WAITS; waits++) {
        if (poll(&(struct pollfd){ .fd = fd, .events = event }, 1, WAIT_MS) > 0)
            return true;
        if (!reach(fd))
            return false;
    }
    return false;
}

static bool send_request(int fd, const struct preload_request *request)
{
    while (send(fd, request, sizeof *request, MSG_NOSIGNAL) < 0) {
        if (errno != EAGAIN || !await(fd, POLLOUT))
            return false;
    }
    return true;
}

/* Once the recorder has ended, another user could take its socket's name. */
static bool receive_reply(int fd, struct preload_reply *reply, int *passed_fd)
{
    union {
        struct cmsghdr aligned;
        char bytes[CMSG_SPACE(sizeof(struct ucred)) + CMSG_SPACE(sizeof(int))];
    } control = { 0 };
    struct iovec part = { reply, sizeof *reply };
    struct msghdr message = {
        .msg_iov = &part, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control
    };
    const struct cmsghdr *second = (void *)(control.bytes + CMSG_SPACE(sizeof(struct ucred)));
    struct ucred sender;

    const ssize_t size = recvmsg(fd, &message, MSG_CMSG_CLOEXEC);
    if (size < 0 || control.aligned.cmsg_type != SCM_CREDENTIALS)
        return false;
    memcpy(&sender, control.bytes + CMSG_LEN(0), sizeof sender);
    if (second->cmsg_type == SCM_RIGHTS)
        memcpy(passed_fd, (const char *)second + CMSG_LEN(0), sizeof *passed_fd);
    return size == sizeof *reply && sender.uid == recorder.uid;
}

static enum link_result exchange(int fd, const struct preload_request *request,
                                 struct preload_reply *reply, int *passed_fd)
{
    /* This also gives the socket a name to reply to. */
    if (setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int)) < 0 || !reach(fd) ||
        !send_request(fd, request) || !await(fd, POLLIN) || !receive_reply(fd, reply, passed_fd))
        return LINK_GONE;
    return reply->is_granted ? LINK_GRANTED : LINK_REFUSED;
}

enum link_result link_ask(enum preload_request_kind kind, uint64_t address,
                          struct preload_reply *reply, int *fd)
{
    struct preload_request request = {
        .version = PRELOAD_VERSION,
        .kind = kind,
        .client = recorder.client,
        .tid = (uint32_t)syscall(SYS_gettid),
        .elf_machine = PROCESSOR_ELF_MACHINE,
        .word_size = sizeof(void *),
        .address = address,
    };
    const int socket_fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    int passed_fd = -1;

    if (socket_fd < 0)
        return errno == EMFILE || errno == ENFILE || errno == ENOMEM ? LINK_BUSY : LINK_GONE;
    memcpy(request.secret, recorder.secret, sizeof request.secret);
    const enum link_result result = exchange(socket_fd, &request, reply, &passed_fd);
    close(socket_fd);

    if (result == LINK_GRANTED && kind == REQUEST_HELLO)
        recorder.client = reply->number;
    if (result == LINK_GRANTED && fd) {
        *fd = passed_fd;
        return passed_fd < 0 ? LINK_BUSY : result;
    }
    if (passed_fd >= 0)
        close(passed_fd);
    return result;
}

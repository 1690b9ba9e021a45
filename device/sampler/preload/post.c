#include "device/sampler/preload/post.h"

#include <string.h>

#include "base/clock.h"

/* It takes the same time wherever they differ. */
static bool knows_secret(const struct preload_launch *launch, const struct letter *letter)
{
    int difference = 0;

    for (size_t i = 0; i < PRELOAD_SECRET_CHARS; i++)
        difference |= launch->secret[i] ^ letter->request.secret[i];
    return difference == 0;
}

enum post_result post_take(const struct preload_launch *launch, struct letter *letter)
{
    /* With no room for descriptors, the kernel drops any that were sent. */
    union {
        struct cmsghdr head;
        char bytes[CMSG_SPACE(sizeof(struct ucred))];
    } control = { 0 };
    struct iovec part = { &letter->request, sizeof letter->request };
    struct msghdr message = { .msg_name = &letter->reply_to,
                              .msg_namelen = sizeof letter->reply_to,
                              .msg_iov = &part,
                              .msg_iovlen = 1,
                              .msg_control = &control,
                              .msg_controllen = sizeof control };

    *letter = (struct letter){ 0 };
    const ssize_t size = recvmsg(launch->socket_fd, &message, MSG_CMSG_CLOEXEC);
    if (size < 0)
        return POST_EMPTY;
    if (control.head.cmsg_type != SCM_CREDENTIALS || !knows_secret(launch, letter))
        return POST_JUNK;
    memcpy(&letter->sender, control.bytes + CMSG_LEN(0), sizeof letter->sender);
    letter->reply_to_size = message.msg_namelen;
    letter->received_ns = clock_now_ns();
    return size == sizeof letter->request && letter->request.version == PRELOAD_VERSION
               ? POST_LETTER
               : POST_OTHER_VERSION;
}

void post_reply(const struct preload_launch *launch, const struct letter *letter,
                const struct preload_reply *reply, int fd)
{
    union {
        struct cmsghdr head;
        char bytes[CMSG_SPACE(sizeof fd)];
    } control = { .bytes = { 0 } };
    struct preload_reply content = *reply;
    struct sockaddr_un address = letter->reply_to;
    struct iovec part = { &content, sizeof content };
    struct msghdr message = { .msg_name = &address,
                              .msg_namelen = letter->reply_to_size,
                              .msg_iov = &part,
                              .msg_iovlen = 1 };

    /* A name in the file system might lead to another's socket by now. */
    if (address.sun_path[0] != '\0')
        return;
    if (fd >= 0) {
        control.head.cmsg_len = CMSG_LEN(sizeof fd);
        control.head.cmsg_level = SOL_SOCKET;
        control.head.cmsg_type = SCM_RIGHTS;
        memcpy(control.bytes + CMSG_LEN(0), &fd, sizeof fd);
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    sendmsg(launch->socket_fd, &message, MSG_NOSIGNAL);
}

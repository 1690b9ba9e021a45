/* The recorder's end of the socket. Any user can send to it, and no sender can make it wait. */
#ifndef DEVICE_SAMPLER_PRELOAD_POST_H
#define DEVICE_SAMPLER_PRELOAD_POST_H

#include <sys/socket.h>
#include <sys/un.h>

#include "device/sampler/preload/launch.h"

struct letter {
    struct preload_request request;
    struct ucred sender; /* as the kernel vouches */
    struct sockaddr_un reply_to;
    socklen_t reply_to_size;
    uint64_t received_ns;
};

enum post_result {
    POST_EMPTY,
    POST_JUNK,          /* from someone who does not know the secret */
    POST_OTHER_VERSION, /* from a library of another release; it can be refused */
    POST_LETTER,
};

enum post_result post_take(const struct preload_launch *launch, struct letter *letter);
/* `fd` goes with the reply, unless it is -1. */
void post_reply(const struct preload_launch *launch, const struct letter *letter,
                const struct preload_reply *reply, int fd);

#endif

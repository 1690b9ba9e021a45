/* The engine's side of the control socket. It never blocks on a client. */
#ifndef DEVICE_ENGINE_CONTROL_SERVER_H
#define DEVICE_ENGINE_CONTROL_SERVER_H

#include "device/engine/control_request.h"
#include "device/engine/status.h"

struct control_call {
    int fd;
    char verb; /* enum control_verb */
    uint32_t caller_pid;
    char text[CONTROL_REQUEST_BYTES];
};

/* The user's one engine takes a lock, and fails when another has it; any number of `piprof run`
 * listen under names of their own. On failure, returns NULL and fills err. */
struct control_server *control_server_open(bool is_engine, struct error *err);
/* Frees the name and the lock, then gives `last` to the callers that were put off. Every function
 * from here on accepts NULL for the server. */
void control_server_close(struct control_server *server, const struct status *last);

/* Readable when control_server_take has something to do; -1 for NULL. */
int control_server_descriptor(const struct control_server *server);
/* The next request, which the caller must answer or put off. False when none waits. */
bool control_server_take(struct control_server *server, struct control_call *call);
void control_server_answer(struct control_call *call, const struct status *status);
/* Keeps the caller waiting until control_server_close. */
void control_server_put_off(struct control_server *server, const struct control_call *call);

/* Leaves the engine's status where clients find it if the engine is killed. */
void control_server_publish(const struct control_server *server, const struct status *status);
/* Listens anew if the socket has gone, as it does when a login manager clears the folder. */
void control_server_mend(struct control_server *server);

#endif

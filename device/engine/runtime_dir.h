/* The private folder that holds a user's control sockets, the engine's lock and its last status. */
#ifndef DEVICE_ENGINE_RUNTIME_DIR_H
#define DEVICE_ENGINE_RUNTIME_DIR_H

#include <stdbool.h>
#include <sys/un.h>

#include "device/engine/status.h"

#define RUNTIME_ENGINE_SOCKET "control"
#define RUNTIME_RUN_SOCKET_PREFIX "run-"

/* Opens $XDG_RUNTIME_DIR/piprof, or else piprof-UID in the first usable place for temporary files,
 * making it if need be. A folder that another user owns or can enter is refused. */
int runtime_dir_open(struct error *err);

/* The address of a socket in the folder, however long the folder's path is. */
struct sockaddr_un runtime_dir_address(int dir_fd, const char *name);
/* True when the process at the other end of a socket is of our own user. */
bool runtime_dir_peer_is_owner(int socket_fd);

/* The last status outlives the engine, so that an unattended end is not silent. */
void runtime_dir_save_status(int dir_fd, const struct status *status);
/* STATE_READY when there is none. */
void runtime_dir_load_status(int dir_fd, struct status *status);

#endif

/* Whose files these are, when the program may run as root on another user's behalf. */
#ifndef BASE_USER_H
#define BASE_USER_H

#include <stdbool.h>
#include <sys/types.h>

/* True when root runs this through sudo; the ids are then those of the user who called it. */
bool user_behind_sudo(uid_t *user, gid_t *group);
/* True for this process's own user, for root, and for the user behind sudo. */
bool user_is_trusted(uid_t user);

#endif

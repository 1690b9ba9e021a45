#include "base/user.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/quantity.h"

static bool read_id(const char *variable, uint64_t *id)
{
    const char *text = getenv(variable);

    return text && quantity_parse_count(text, id) && *id < UINT32_MAX;
}

bool user_behind_sudo(uid_t *user, gid_t *group)
{
    uint64_t id = 0;

    if (geteuid() != 0 || !read_id("SUDO_UID", &id))
        return false;
    *user = (uid_t)id;
    *group = read_id("SUDO_GID", &id) ? (gid_t)id : (gid_t)-1;
    return true;
}

bool user_is_trusted(uid_t user)
{
    uid_t caller = 0;
    gid_t group = 0;

    return user == 0 || user == geteuid() || (user_behind_sudo(&caller, &group) && user == caller);
}

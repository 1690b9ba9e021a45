/* A client of debuginfod servers. Its library is loaded at the first use: it brings curl, TLS and
 * thirty more libraries, whose loading would be a fifth of the time of a short report. */
#ifndef SYMBOLS_DEBUG_SERVER_H
#define SYMBOLS_DEBUG_SERVER_H

#include <stdbool.h>

#include "base/identity.h"

#define DEBUG_SERVER_LIBRARY "libdebuginfod.so.1"

enum debug_server_file {
    DEBUG_SERVER_DEBUG_FILE,
    DEBUG_SERVER_EXECUTABLE,
};

/* True when the user has named a server. */
bool debug_server_is_wanted(void);

/* NULL when the library is not installed. */
struct debug_server *debug_server_open(void);
void debug_server_close(struct debug_server *server);

/* Fetches a file into the user's cache. Gives a descriptor and a path, which the caller closes and
 * frees, or a negative errno. */
int debug_server_find(struct debug_server *server, enum debug_server_file file,
                      const struct identity *build_id, char **path);

#endif

#include "symbols/debug_server.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <stdlib.h>
#include <string.h>

struct debug_server {
    debuginfod_client *client;
    __typeof__(debuginfod_begin) *begin;
    __typeof__(debuginfod_end) *end;
    __typeof__(debuginfod_find_debuginfo) *find_debug_file, *find_executable;
};

bool debug_server_is_wanted(void)
{
    const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);

    return urls && urls[0] != '\0';
}

/* C has no cast from dlsym's result to a function, so the pointer is copied. */
static bool bind_function(void *library, const char *name, void *pointer_address)
{
    const void *function = dlsym(library, name);

    memcpy(pointer_address, &function, sizeof function);
    return function != NULL;
}

struct debug_server *debug_server_open(void)
{
    /* It is never unloaded, as its own libraries leave handlers for the exit behind. */
    void *library = dlopen(DEBUG_SERVER_LIBRARY, RTLD_LAZY | RTLD_NODELETE);
    struct debug_server *server = library ? calloc(1, sizeof *server) : NULL;

    if (server && bind_function(library, "debuginfod_begin", &server->begin) &&
        bind_function(library, "debuginfod_end", &server->end) &&
        bind_function(library, "debuginfod_find_debuginfo", &server->find_debug_file) &&
        bind_function(library, "debuginfod_find_executable", &server->find_executable))
        server->client = server->begin();
    if (server && server->client)
        return server;
    free(server);
    return NULL;
}

void debug_server_close(struct debug_server *server)
{
    if (server)
        server->end(server->client);
    free(server);
}

int debug_server_find(struct debug_server *server, enum debug_server_file file,
                      const struct identity *build_id, char **path)
{
    return (file == DEBUG_SERVER_EXECUTABLE ? server->find_executable : server->find_debug_file)(
        server->client, build_id->bytes, build_id->size, path);
}

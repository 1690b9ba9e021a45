#include "base/tcp_address.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <string.h>
#include <strings.h>

#include "base/quantity.h"
#include "base/text.h"

#define SCHEME "tcp:"

bool tcp_address_is_meant(const char *text)
{
    return strncasecmp(text, SCHEME, strlen(SCHEME)) == 0;
}

static bool add_numeric(struct tcp_addresses *out, const char *host, const char *interface,
                        uint16_t port)
{
    struct tcp_address *address = &out->items[out->count++];

    if (!interface && inet_pton(AF_INET, host, &address->v4.sin_addr) == 1) {
        address->v4.sin_family = AF_INET;
        address->v4.sin_port = htons(port);
        address->size = sizeof address->v4;
        return true;
    }
    address->v6.sin6_family = AF_INET6;
    address->v6.sin6_port = htons(port);
    address->v6.sin6_scope_id = interface ? if_nametoindex(interface) : 0;
    address->size = sizeof address->v6;
    return inet_pton(AF_INET6, host, &address->v6.sin6_addr) == 1;
}

static bool add_host(struct tcp_addresses *out, char *host, uint16_t port)
{
    if (!*host || strcasecmp(host, "localhost") == 0)
        return add_numeric(out, "127.0.0.1", NULL, port) && add_numeric(out, "::1", NULL, port);
    if (host[0] == '[' && text_ends_with(host, "]")) {
        host[strlen(host) - 1] = '\0';
        host++;
    }

    char *interface = strchr(host, '%');
    if (interface)
        *interface++ = '\0';
    return add_numeric(out, host, interface, port);
}

int tcp_address_parse(const char *text, struct tcp_addresses *out, struct error *err)
{
    const char *rest = text + strlen(SCHEME);
    const char *colon = strrchr(rest, ':');
    char host[INET6_ADDRSTRLEN + IF_NAMESIZE + 4];
    uint64_t port = 0;

    memset(out, 0, sizeof *out);
    if (!quantity_parse_count(colon ? colon + 1 : rest, &port) || port > UINT16_MAX)
        return error_set(err, "'%s' does not end in a port number; write tcp:192.168.7.1:9000",
                         text);
    if (!text_format(host, sizeof host, "%.*s", colon ? (int)(colon - rest) : 0, rest) ||
        !add_host(out, host, (uint16_t)port))
        return error_set(err,
                         "the host in '%s' is not valid; give localhost or a numeric address, as "
                         "in tcp:192.168.7.1:9000 or tcp:[fd00::1]:9000",
                         text);
    return 0;
}

unsigned tcp_address_port(const struct tcp_address *address)
{
    return ntohs(address->any.sa_family == AF_INET ? address->v4.sin_port : address->v6.sin6_port);
}

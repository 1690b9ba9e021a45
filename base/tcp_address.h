/* "tcp:HOST:PORT" as people type it. A static program has no name service, so a host is a numeric
 * address or "localhost". */
#ifndef BASE_TCP_ADDRESS_H
#define BASE_TCP_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

struct tcp_address {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    };
    socklen_t size;
};

/* "localhost" has two: IPv4's, then IPv6's. */
struct tcp_addresses {
    struct tcp_address items[2];
    size_t count;
};

/* True for a text that starts with "tcp:". */
bool tcp_address_is_meant(const char *text);
/* Reads "tcp:[HOST:]PORT". The host is localhost when left out; an IPv6 one may have brackets and
 * "%INTERFACE". The port may be 0. */
int tcp_address_parse(const char *text, struct tcp_addresses *out, struct error *err);
unsigned tcp_address_port(const struct tcp_address *address);

#endif

/* The debug port: a serial device, a TCP connection or standard output. A terminal gets lines of
 * text, and everything else the bytes of a .dat file. */
#ifndef DEVICE_ENGINE_PORT_H
#define DEVICE_ENGINE_PORT_H

#include "device/engine/output.h"
#include "device/settings/settings.h"

/* While standard output is the port, descriptor 1 leads to standard error, also for the children
 * forked from here on. SIGPIPE must be ignored before a write. On failure, returns NULL. */
struct port *port_open(const struct settings *settings, struct error *err);
void port_close(struct port *port);

/* For messages. */
const char *port_name(const struct port *port);
/* It takes one recording after another, each ended by `finish`, from one thread at a time. */
struct destination port_destination(struct port *port);

/* These three may be called while another thread writes. */

/* A write waits for a stalled link without end, until this makes it fail after a few seconds. */
void port_limit_patience(struct port *port);
/* Makes a write that is waiting fail, and all later ones. */
void port_abandon(struct port *port);
/* The bytes of a recording that the link takes in a second, since it first made us wait. */
double port_speed(struct port *port);

#endif

/* Opens what --port names. */
#ifndef DEVICE_ENGINE_PORT_LINK_H
#define DEVICE_ENGINE_PORT_LINK_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

bool port_link_is_standard_output(const char *name);
/* True for the names that stand for the standard output or the terminal of whoever starts the
 * recording. A background engine has to keep that as its own standard output. */
bool port_link_is_callers(const char *name);
/* In a process that is about to leave its session: makes the port its standard output. */
void port_link_keep_callers(const char *name);

/* Returns a descriptor for writing, or -1. It does not block, except where it has to be shared with
 * other processes. A `baud` of 0 leaves a speed that was chosen on purpose. */
int port_link_open(const char *name, uint32_t baud, struct error *err);
/* Replaces the descriptor of a serial line that was hung up, as each logout does to a console.
 * False for any other. */
bool port_link_reopen(int *fd);

#endif

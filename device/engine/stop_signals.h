/* The signals that end a recording, taken through a descriptor so that the file can be finished. */
#ifndef DEVICE_ENGINE_STOP_SIGNALS_H
#define DEVICE_ENGINE_STOP_SIGNALS_H

#include <sys/types.h>

#include "base/error.h"

/* Blocks them for good. The descriptor is also readable when a child ends. */
int stop_signals_open(struct error *err);
/* The number of a signal that asks us to stop, or 0 when none waits. One that came to us alone is
 * passed on to `child`, unless that is 0. */
int stop_signals_take(int fd, pid_t child);

#endif

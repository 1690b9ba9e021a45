/* Signals taken through a descriptor, so that a program can finish its files before it ends. */
#ifndef BASE_SIGNALS_H
#define BASE_SIGNALS_H

#include <stddef.h>

#include "base/error.h"

/* Blocks these for good, and SIGHUP unless that is ignored, as under nohup. Returns a signalfd that
 * does not block, or -1 with `err` filled. */
int signals_open(const int *numbers, size_t count, struct error *err);

#endif

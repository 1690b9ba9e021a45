/* The rule for the prefix of recording names, which settings and file naming share. */
#ifndef BASE_PREFIX_H
#define BASE_PREFIX_H

#include "base/error.h"

#define PREFIX_DEFAULT "PI_#_"

enum {
    PREFIX_MAX_BYTES = 200
};

/* Refuses a '/', a second '#', control characters and more than PREFIX_MAX_BYTES. */
int prefix_check(const char *prefix, struct error *err);

#endif

/* Tells from a program's file whether the loader will put a library into it. */
#ifndef DEVICE_SAMPLER_PRELOAD_PROGRAM_H
#define DEVICE_SAMPLER_PRELOAD_PROGRAM_H

#include "base/error.h"

enum program_verdict {
    PROGRAM_MAY_DO,      /* nothing speaks against it; so too for a script or a missing file */
    PROGRAM_IGNORES_IT,  /* the programs that it starts may still take it */
    PROGRAM_WOULD_BREAK, /* it would complain, or fail to start */
};

/* `program` is looked for as execvp does. Any verdict but the first fills `why`. */
enum program_verdict program_check(const char *program, const char *library, struct error *why);

#endif

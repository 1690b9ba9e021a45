/* The system calls of the processor that piprof was built for. scripts/list_syscalls.sh makes the
 * table from the target's headers. */
#ifndef DEVICE_SAMPLER_TRACES_SYSCALL_NAMES_H
#define DEVICE_SAMPLER_TRACES_SYSCALL_NAMES_H

#include <stdint.h>

struct syscall_name {
    uint32_t number;
    const char *name;
};

/* Ends with a NULL name. */
extern const struct syscall_name syscall_names[];

#endif

/* The names that a recording carries because the PC cannot find them elsewhere: those of the
 * kernel, module, vDSO and generated code that each segment's samples use. */
#ifndef DEVICE_SAMPLER_CARRIED_NAMES_H
#define DEVICE_SAMPLER_CARRIED_NAMES_H

#include "device/sampler/kernel_code.h"

struct wanted_name {
    struct binary *binary;
    uint64_t offset;
};

/* A zeroed one with its first two fields set is ready. */
struct carried_names {
    struct journal *journal;
    struct kernel_code *kernel;
    struct hash_map seen;   /* the offsets of this segment */
    struct hash_map stated; /* the functions of this segment, by their starts */
    ARRAY(struct wanted_name) wanted;
};

void carried_names_deinit(struct carried_names *names);

/* Notes that an offset was sampled. It does nothing for binaries that are files. */
void carried_names_want(struct carried_names *names, struct binary *binary, uint64_t offset);
/* States the names that are wanted and at hand; with `all`, it waits and searches for the rest. */
void carried_names_state(struct carried_names *names, bool all);
/* A new segment has begun, which needs its own statements. */
void carried_names_restart(struct carried_names *names);

#endif

/* Where the functions of binaries start, and which of them are C++'s new and delete. */
#ifndef DEVICE_SAMPLER_PRELOAD_FUNCTIONS_H
#define DEVICE_SAMPLER_PRELOAD_FUNCTIONS_H

#include "device/sampler/binaries.h"

/* A zeroed table with its first field set is empty. Its memory is bounded. */
struct functions {
    struct binaries *binaries;
    struct object_map by_binary;
    size_t extents;
};

struct function_facts {
    uint64_t start; /* a file offset; the one asked about where the binary does not tell */
    bool is_operator;
};

void functions_deinit(struct functions *functions);

/* `mapping` is any of the binary's. */
struct function_facts functions_find(struct functions *functions, const struct binary *binary,
                                     const struct record_mapping *mapping, uint64_t offset);

#endif

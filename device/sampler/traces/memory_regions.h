/* Sums a process's address space by what each part of it is for. */
#ifndef DEVICE_SAMPLER_TRACES_MEMORY_REGIONS_H
#define DEVICE_SAMPLER_TRACES_MEMORY_REGIONS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum region_kind {
    REGION_CODE,
    REGION_DATA,
    REGION_HEAP,
    REGION_STACK,
    REGION_FILE,
    REGION_SHARED,
    REGION_DEVICE,
    REGION_RESERVED,
    REGION_KERNEL,
    REGION_KINDS
};

struct region_sum {
    uint64_t size_bytes;
    uint64_t resident_bytes;
    uint32_t count;
};

struct memory_regions {
    struct region_sum sums[REGION_KINDS];
};

const char *memory_regions_name(enum region_kind kind);

/* Reads /proc/PID/smaps, or the cheaper /proc/PID/maps, which leaves every resident size 0.
 * `thread_stack_bytes` is the size of a thread's stack. False when it lists nothing. */
bool memory_regions_parse(FILE *maps, uint64_t thread_stack_bytes, struct memory_regions *out);

#endif

/* The description of the device that goes into a recording's header. */
#ifndef DEVICE_SAMPLER_DEVICE_INFO_H
#define DEVICE_SAMPLER_DEVICE_INFO_H

#include <stdint.h>

struct device_info {
    char arch[72];
    char description[160];
    char kernel_release[72];
    uint32_t cpus; /* that are online; at least 1 */
};

void device_info_read(struct device_info *info);
/* All of its RAM, of which buffers take a share. */
uint64_t device_info_memory_bytes(void);

#endif

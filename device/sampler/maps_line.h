/* One line of /proc/PID/maps, or a mapping's first line in /proc/PID/smaps. */
#ifndef DEVICE_SAMPLER_MAPS_LINE_H
#define DEVICE_SAMPLER_MAPS_LINE_H

#include <stdbool.h>
#include <stdint.h>

struct maps_line {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t device;
    uint64_t inode;
    char rights[sizeof "rwxp"];
    const char *path; /* within the line; "" for memory without a name */
};

/* False for any other line. It changes `line`. */
bool maps_line_parse(char *line, struct maps_line *out);

#endif

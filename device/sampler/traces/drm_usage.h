/* What a GPU driver tells about one client in /proc/PID/fdinfo. The keys are those of the kernel's
 * Documentation/gpu/drm-usage-stats.rst. */
#ifndef DEVICE_SAMPLER_TRACES_DRM_USAGE_H
#define DEVICE_SAMPLER_TRACES_DRM_USAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    DRM_MOST_PARTS = 16,
    DRM_NAME_BYTES = 32
};

/* An engine or a region of memory. */
struct drm_part {
    char name[DRM_NAME_BYTES];
    bool is_memory;
    uint64_t bytes; /* resident where the driver tells that, else all */
    bool has_resident;
    bool has_time;
    uint64_t busy;       /* nanoseconds with `has_time`, else cycles */
    uint64_t all_cycles; /* the GPU's own clock; 0 when not told */
    uint64_t capacity;   /* how many like engines it stands for */
};

struct drm_usage {
    char device[2 * DRM_NAME_BYTES]; /* the driver, and the PCI address if it has one */
    uint64_t client_id;
    struct drm_part parts[DRM_MOST_PARTS];
    size_t part_count;
};

/* Cuts `text` in place. False when it is not of a DRM client. */
bool drm_usage_parse(char *text, struct drm_usage *out);
/* NULL when `usage` has no part like that one. */
const struct drm_part *drm_usage_find(const struct drm_usage *usage, const struct drm_part *like);

#endif

/* Where one binary keeps its code and its unwind tables. */
#ifndef DEVICE_UNWIND_IMAGE_H
#define DEVICE_UNWIND_IMAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "symbols/elf/rule.h"
#include "symbols/elf/rule_frames.h"
#include "symbols/elf/rule_span.h"

enum {
    IMAGE_MAX_SEGMENTS = 16,
    IMAGE_MAX_HELD_BYTES = 2 << 20, /* of indexes and inflated tables */
};

/* A zeroed image has no code. Any other points into itself, and must stay where it is. */
struct image {
    enum rule_machine machine;
    uint64_t entry; /* with the Thumb bit */
    struct rule_span segments[IMAGE_MAX_SEGMENTS];
    size_t segment_count;
    struct rule_frames eh_frame;
    struct rule_frames debug_frame;
    struct rule_span exidx;
    struct cfi_cache *cfi_cache; /* NULL, or set by its owner after image_init */

    int32_t eh_frame_guide[RULE_FRAMES_GUIDE_SLOTS];
    struct buffer eh_frame_rows;
    struct buffer debug_frame_rows;
    struct buffer inflated;
};

/* Takes what is usable from the file, which must outlive the image; that may be nothing. */
void image_init(struct image *image, const struct rule_span *file);
void image_deinit(struct image *image);

size_t image_held_bytes(const struct image *image);

/* The loadable segment that holds a file offset or a link-time address, or NULL. */
const struct rule_span *image_segment_at_offset(const struct image *image, uint64_t offset);
const struct rule_span *image_segment_at_address(const struct image *image, uint64_t address);

#endif

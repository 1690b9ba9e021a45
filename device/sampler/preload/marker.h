/* Marks the blocks that pointers lead to. Any aligned word that points into a block counts. */
#ifndef DEVICE_SAMPLER_PRELOAD_MARKER_H
#define DEVICE_SAMPLER_PRELOAD_MARKER_H

#include "base/array.h"
#include "base/error.h"
#include "device/sampler/preload/remote.h"

enum block_mark {
    MARK_NONE,
    MARK_REACHABLE,
    MARK_LEAKED,
    MARK_INDIRECT, /* only leaked blocks lead to it */
};

struct marked_block {
    uint64_t address;
    uint64_t size;
    uint32_t label;
    uint32_t mark; /* enum block_mark */
};

/* A zeroed one with its first three fields set is ready. */
struct marker {
    struct remote *remote;
    uint32_t word_size;
    uint64_t deadline_ns;
    bool is_late; /* the deadline has passed, and the marks mean nothing */

    ARRAY(struct marked_block) blocks; /* by address */
    ARRAY(uint32_t) unvisited;
    uint64_t pages_seen;
    uint64_t private_end; /* of the latest of the library's own memory among the roots */
    const struct marked_block *leader; /* the leaked block that is being followed, or NULL */
    bool is_in_allocator;              /* the words being read may be the allocator's own */
};

/* Reads the library's struct block_table. */
int marker_load(struct marker *marker, uint64_t table_address, struct error *err);
void marker_deinit(struct marker *marker);

/* Roots: a value, a block, and the words of a range that lie in no block. Ranges must come in
 * rising order. */
void marker_follow(struct marker *marker, uint64_t value);
void marker_keep(struct marker *marker, struct marked_block *block);
void marker_read_roots(struct marker *marker, uint64_t start, uint64_t end, bool is_writable);

/* After the last root: gives every block its final mark. */
void marker_finish(struct marker *marker);

#endif

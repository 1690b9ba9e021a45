/* The executable memory of a process, or of the kernel's modules. */
#ifndef DEVICE_SAMPLER_ADDRESS_SPACE_H
#define DEVICE_SAMPLER_ADDRESS_SPACE_H

#include "device/sampler/binaries.h"

struct mapping {
    struct record_mapping record;
    struct binary *binary;
    uint64_t from; /* the part of the record's range that no later mapping has covered */
    uint64_t to;
    uint64_t certain_from_ns; /* monotonic; what was here before then is not known */
};

/* A zeroed space is empty. Any change moves its mappings. */
struct address_space {
    ARRAY(struct mapping) mappings; /* sorted, without overlaps; each is a user of its binary */
};

/* Leaves the space empty. */
void address_space_deinit(struct address_space *space);

/* NULL when nothing is mapped there. */
struct mapping *address_space_find(const struct address_space *space, uint64_t address);
/* The lowest mapping that ends above `address`, or NULL. */
struct mapping *address_space_next(const struct address_space *space, uint64_t address);
/* Copies the mapping in, over whatever was there. False when memory runs out. */
bool address_space_insert(struct address_space *space, const struct mapping *mapping);

#endif

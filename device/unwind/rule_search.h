/* Chooses among the sources of rules. This is the slow part of unwinding, done once an address. */
#ifndef DEVICE_UNWIND_RULE_SEARCH_H
#define DEVICE_UNWIND_RULE_SEARCH_H

#include <stdbool.h>
#include <stdint.h>

#include "device/unwind/code.h"

/* How a frame came to stand at an address. */
enum site_kind {
    SITE_INTERRUPTED,
    SITE_RETURN,
    SITE_RETURN_THUMB,
};

/* Finds the site at an offset in the binary's file. False when no segment holds it. */
bool rule_search_site(const struct image *image, uint64_t offset, enum site_kind kind,
                      struct code_site *out);

/* Always fills `out`, if only with RULE_NONE. Returns whether the site follows a call. */
bool rule_search(const struct code_site *site, struct rule *out);

#endif

/* Rules by binary and file offset, in a fixed amount of memory that holds no pointers. Each
 * distinct rule is stored once. A zeroed cache is empty, and using it needs only libc. */
#ifndef DEVICE_UNWIND_RULE_CACHE_H
#define DEVICE_UNWIND_RULE_CACHE_H

#include <stdbool.h>
#include <stdint.h>

#include "device/unwind/fixed_frame.h"
#include "symbols/elf/rule.h"

enum {
    RULE_CACHE_SETS = 16384,
    RULE_CACHE_WAYS = 4,
    RULE_CACHE_RULES = 4096,
};

struct rule_key {
    uint32_t binary; /* not 0 */
    uint32_t offset;
    uint8_t kind; /* enum site_kind */
};

struct rule_cache_entry {
    uint32_t binary;
    uint32_t offset;
    uint8_t kind;
    bool follows_call;
    uint16_t rule;
};

struct cached_rule {
    struct fixed_frame fixed;
    uint8_t machine; /* enum rule_machine */
    struct rule rule;
};

struct rule_cache {
    struct rule_cache_entry sets[RULE_CACHE_SETS][RULE_CACHE_WAYS]; /* the newest first */
    uint16_t rule_slots[2 * RULE_CACHE_RULES];                      /* by hash: an index plus 1 */
    uint32_t rule_count;
    struct cached_rule rules[RULE_CACHE_RULES];
};

/* The results of both last until the next rule_cache_put. NULL when the key is absent. */
const struct cached_rule *rule_cache_get(const struct rule_cache *cache, struct rule_key key,
                                         bool *follows_call);
const struct cached_rule *rule_cache_put(struct rule_cache *cache, struct rule_key key,
                                         enum rule_machine machine, const struct rule *rule,
                                         bool follows_call);

#endif

#include "device/unwind/rule_cache.h"

#include <string.h>

#include "base/array.h"
#include "base/hash_map.h"

static size_t set_of(struct rule_key key)
{
    const uint32_t mixed = (key.offset + key.binary * UINT32_C(0x632be5ab)) * UINT32_C(0x9e3779b1);

    return (mixed >> 16) % RULE_CACHE_SETS;
}

const struct cached_rule *rule_cache_get(const struct rule_cache *cache, struct rule_key key,
                                         bool *follows_call)
{
    const struct rule_cache_entry *set = cache->sets[set_of(key)];

    for (size_t way = 0; way < RULE_CACHE_WAYS; way++) {
        const struct rule_cache_entry *entry = &set[way];
        if (entry->offset == key.offset && entry->binary == key.binary && entry->kind == key.kind) {
            *follows_call = entry->follows_call;
            return &cache->rules[entry->rule];
        }
    }
    return NULL;
}

static uint16_t intern(struct rule_cache *cache, enum rule_machine machine, const struct rule *rule)
{
    const size_t slots = COUNT_OF(cache->rule_slots);
    size_t slot = (size_t)(hash_bytes(rule, sizeof(*rule)) % slots);

    for (; cache->rule_slots[slot]; slot = (slot + 1) % slots) {
        const uint16_t index = (uint16_t)(cache->rule_slots[slot] - 1);
        const struct cached_rule *known = &cache->rules[index];
        if (known->machine == machine && memcmp(&known->rule, rule, sizeof(*rule)) == 0)
            return index;
    }
    cache->rules[cache->rule_count++] =
        (struct cached_rule){ fixed_frame_of(rule, machine), (uint8_t)machine, *rule };
    cache->rule_slots[slot] = (uint16_t)cache->rule_count;
    return (uint16_t)(cache->rule_count - 1);
}

const struct cached_rule *rule_cache_put(struct rule_cache *cache, struct rule_key key,
                                         enum rule_machine machine, const struct rule *rule,
                                         bool follows_call)
{
    struct rule_cache_entry *set = cache->sets[set_of(key)];

    if (cache->rule_count == RULE_CACHE_RULES)
        memset(cache, 0, sizeof(*cache));
    memmove(set + 1, set, (RULE_CACHE_WAYS - 1) * sizeof(*set));
    set[0] = (struct rule_cache_entry){ .binary = key.binary,
                                        .offset = key.offset,
                                        .kind = key.kind,
                                        .follows_call = follows_call,
                                        .rule = intern(cache, machine, rule) };
    return &cache->rules[set[0].rule];
}

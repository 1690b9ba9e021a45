#include "device/preload/sites.h"

#include <string.h>

#include "device/preload/blocks.h"
#include "device/preload/session.h"
#include "device/preload/store.h"
#include "device/preload/table.h"

enum {
    FIRST_CAPACITY = 256,
    LABELS = 1 << BLOCK_LABEL_BITS,
};

static struct sites {
    struct table by_stack;
    struct table owners;
    const struct site **by_number; /* from 0 */
    uint32_t count;
    uint32_t capacity;
    uint32_t first_label;
} sites;

/* The stack that was walked last under the session's lock. */
static const struct place *places[WALKER_MOST_FRAMES];

void sites_restart(void)
{
    uint32_t first_label = sites.first_label + sites.count + 1;

    if (first_label > LABELS / 2) {
        blocks_clear_labels();
        first_label = 1;
    }
    sites = (struct sites){ .first_label = first_label };
    session.header->first_site = first_label;
}

const struct site *sites_by_label(uint32_t label)
{
    if (label < sites.first_label)
        return NULL;
    return __atomic_load_n(&sites.by_number, __ATOMIC_ACQUIRE)[label - sites.first_label];
}

static const struct frame *frame_of(struct walked_stack stack, uintptr_t caller)
{
    const enum shared_stack_end end = stack.is_whole ? SHARED_STACK_WHOLE : SHARED_STACK_CUT;
    const struct frame *frame = NULL;

    if (stack.count == 0)
        return frames_find(NULL, processor_code_address(caller), true, SHARED_STACK_CUT);
    for (size_t i = stack.count; i > 0; i--) {
        const struct preload_place *facts = &places[i - 1]->facts;
        frame = frames_find(frame, (uintptr_t)facts->address, facts->flags & PLACE_RETURNS, end);
        if (!frame)
            break;
    }
    return frame;
}

const struct frame *sites_frame_of(const struct walker *walker, uintptr_t caller)
{
    return frame_of(walker_take_stack(walker, places), caller);
}

struct owner {
    struct shared_level *level;
    uint32_t number;
};

static const struct owner *find_owner(uintptr_t function)
{
    const uint64_t hash = table_hash(table_hash(0, function), frames_mapping_of(function));
    struct owner *owner = table_get(&sites.owners, hash);
    uint32_t number = 0;

    if (owner)
        return owner;

    struct shared_owner *entry =
        session_append(&(struct shared_owner){ .kind = ENTRY_OWNER }, sizeof *entry, &number);
    owner = entry ? store_take(sizeof *owner) : NULL;
    if (!owner)
        return NULL;
    *owner = (struct owner){ &entry->level, number };
    return table_put(&sites.owners, hash, owner) ? owner : NULL;
}

/* The old array stays, as a reader may be in it. */
static bool reserve_number(void)
{
    const uint32_t capacity = sites.capacity ? 2 * sites.capacity : FIRST_CAPACITY;

    if (sites.count < sites.capacity)
        return true;

    const struct site **larger = store_take(capacity * sizeof(void *));
    if (!larger)
        return false;
    if (sites.count > 0)
        memcpy(larger, sites.by_number, sites.count * sizeof(void *));
    __atomic_store_n(&sites.by_number, larger, __ATOMIC_RELEASE);
    sites.capacity = capacity;
    return true;
}

static uint64_t hash_of(struct walked_stack stack, uintptr_t caller, size_t size)
{
    const uint64_t size_bits = 64 - (uint64_t)__builtin_clzll((unsigned long long)size | 1);

    return table_hash(stack.count > 0 ? stack.hash : table_hash(0, caller),
                      (uint64_t)session_thread.number << 8 | size_bits);
}

static struct site *add_site(struct walked_stack stack, uintptr_t caller)
{
    const struct frame *frame = frame_of(stack, caller);
    const struct owner *owner =
        frame ? find_owner(stack.count > 0 ? (uintptr_t)places[0]->facts.function : frame->address)
              : NULL;
    struct site *site = owner && reserve_number() ? store_take(sizeof *site) : NULL;
    uint32_t number = 0;

    if (!site)
        return NULL;

    const struct shared_site fresh = { .kind = ENTRY_SITE,
                                       .thread = session_thread.number,
                                       .frame = frame->number,
                                       .owner = owner->number };
    struct shared_site *entry = session_append(&fresh, sizeof fresh, &number);
    if (!entry)
        return NULL;
    *site = (struct site){ &entry->totals, owner->level, sites.first_label + sites.count };
    sites.by_number[sites.count++] = site;
    return site;
}

static const struct site *find_or_add(const struct walker *walker, uintptr_t caller, size_t size)
{
    struct walked_stack stack = walker_take_stack(walker, places);
    uint64_t hash = hash_of(stack, caller, size);
    struct site *site = table_get(&sites.by_stack, hash);

    if (!site && stack.count > 0 && session_is_short_of_room()) {
        stack = (struct walked_stack){ .hash = table_hash(0, (uintptr_t)places[0]), .count = 1 };
        hash = hash_of(stack, caller, size);
        site = table_get(&sites.by_stack, hash);
    }
    if (site || session_thread.number == 0)
        return site;
    site = add_site(stack, caller);
    return site && table_put(&sites.by_stack, hash, site) ? site : NULL;
}

static __attribute__((noinline)) const struct site *learn_site(const struct walker *walker,
                                                               uintptr_t caller, size_t size)
{
    struct session_hold hold;

    session_lock(&hold);
    const struct site *site = find_or_add(walker, caller, size);
    session_unlock(&hold);
    return site;
}

const struct site *sites_find(const struct walker *walker, uintptr_t caller, size_t size)
{
    const uint64_t hash = hash_of(walker_take_stack(walker, NULL), caller, size);
    const struct site *site = table_get(&sites.by_stack, hash);

    return site ? site : learn_site(walker, caller, size);
}

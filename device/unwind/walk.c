#include "device/unwind/walk.h"

#include "base/array.h"
#include "device/unwind/binaries.h"
#include "device/unwind/rule_search.h"

static const struct unwind_mapping *find_mapping(struct walk *walk, uint64_t address)
{
    struct unwind_mapping found = { 0 };

    for (size_t i = 0; i < walk->mapping_count && i < WALK_MAPPINGS; i++) {
        if (address >= walk->mappings[i].start && address < walk->mappings[i].end)
            return &walk->mappings[i];
    }
    if (!walk->host->find_mapping(walk->host->context, walk->process, address, &found))
        return NULL;
    struct unwind_mapping *slot = &walk->mappings[walk->mapping_count++ % WALK_MAPPINGS];
    *slot = found;
    return slot;
}

/* A signature fills the bits above the kernel's address size, which a sample does not tell. It
 * is wide enough for the stack, and too wide a guess gives an address that nothing can map. */
static const struct unwind_mapping *find_signed_mapping(struct walk *walk, uint64_t *address)
{
    static const uint8_t address_bits[] = { 52, 48, 47, 42, 39, 36 };

    for (size_t i = 0; i < COUNT_OF(address_bits) && !(walk->stack.address >> address_bits[i]);
         i++) {
        const uint64_t stripped = *address & ((UINT64_C(1) << address_bits[i]) - 1);
        const struct unwind_mapping *mapping = find_mapping(walk, stripped - 1);
        if (mapping) {
            *address = stripped;
            return mapping;
        }
    }
    return NULL;
}

bool walk_site(struct walk *walk, const struct walk_place *place, struct code_site *out)
{
    if (!place->key.binary)
        return false;
    const struct image *image = binaries_image_of(walk->binaries, walk->process, &place->mapping);
    return image && image->machine == walk->machine &&
           rule_search_site(image, place->key.offset, (enum site_kind)place->key.kind, out);
}

static const struct cached_rule *search_rule(struct walk *walk, struct walk_place *place)
{
    struct code_site site;
    struct rule rule;

    if (!walk_site(walk, place, &site))
        return NULL;
    place->follows_call = rule_search(&site, &rule);
    return rule_cache_put(walk->cache, place->key, walk->machine, &rule, place->follows_call);
}

static void find_rule(struct walk *walk, struct walk_place *place)
{
    static const struct cached_rule no_rule = { .rule.kind = RULE_NONE };
    const struct cached_rule *found =
        place->key.binary ? rule_cache_get(walk->cache, place->key, &place->follows_call) : NULL;

    if (!found)
        found = search_rule(walk, place);
    place->readable = found != NULL;
    if (!found)
        found = &no_rule;
    place->rule = &found->rule;
    place->fixed = &found->fixed;
}

bool walk_locate(struct walk *walk, uint64_t pc, bool interrupted, struct walk_place *out)
{
    const bool thumb = walk->machine == RULE_MACHINE_ARM && (pc & 1);
    uint64_t address = pc - thumb;
    const struct unwind_mapping *mapping = walk->machine == RULE_MACHINE_ARM64 && !interrupted
                                               ? find_signed_mapping(walk, &address)
                                               : find_mapping(walk, address - !interrupted);

    if (!mapping)
        return false;
    const uint64_t offset = address - mapping->start + mapping->offset;
    const enum site_kind kind = thumb ? SITE_RETURN_THUMB : SITE_RETURN;
    out->address = address;
    out->mapping = *mapping;
    out->key = (struct rule_key){
        .binary = offset <= UINT32_MAX && walk->machine != RULE_MACHINE_NONE ? mapping->binary : 0,
        .offset = (uint32_t)offset,
        .kind = (uint8_t)(interrupted ? SITE_INTERRUPTED : kind),
    };
    out->follows_call = false;
    find_rule(walk, out);
    return true;
}

bool walk_is_plausible_caller(const struct walk_place *place)
{
    /* Generated code cannot be looked at; that the address is executable has to do. */
    return place->follows_call || place->rule->kind == RULE_SIGNAL || !place->mapping.binary;
}

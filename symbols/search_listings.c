/* Which binary of the user's listings describes a recorded one. */
#include <elf.h>
#include <string.h>
#include <strings.h>

#include "base/sorted.h"
#include "base/text.h"
#include "symbols/listing_check.h"
#include "symbols/resolver_state.h"

#define SMALLEST_PAGE_BYTES UINT64_C(4096)
#define LARGEST_PROGRAM_BYTES (UINT64_C(256) << 20)

/* A walk over every binary of every listing. A zeroed one is before the first. */
struct listed {
    struct listing *listing;
    struct listing_binary *binary;
    size_t listing_index;
    size_t binary_index;
};

static bool next_listed(const struct resolver *resolver, struct listed *at)
{
    for (; at->listing_index < resolver->listings.count; at->listing_index++) {
        at->listing = resolver->listings.items[at->listing_index];
        if (at->binary_index < at->listing->binaries.count) {
            at->binary = &at->listing->binaries.items[at->binary_index++];
            return true;
        }
        at->binary_index = 0;
    }
    return false;
}

bool search_is_arm(const struct binary *binary)
{
    /* An arm64 device may run 32-bit programs, and its own addresses are never odd. */
    return binary->description.symbian || text_starts_with(binary->description.arch, "arm");
}

void search_use_listing(struct resolver *resolver, struct binary *binary,
                        const struct listing *listing, struct listing_binary *listed)
{
    struct naming *naming = &binary->naming;

    naming->table = listing_table(listed, search_is_arm(binary));
    naming->quality = listed->stripped ? RESOLVER_SOME_NAMES : RESOLVER_ALL_NAMES;
    naming->source = resolver_keep(resolver, listing->path);
    naming->method = listing_kind_name(listing->kind);
    if (binary->description.kind == RESOLVER_RAW)
        naming->binary_path = resolver_keep(resolver, listed->path);
    search_note(resolver, binary, listing->path, listed->stripped ? "used (stripped)" : "used");
}

static bool has_name(const struct resolver_binary *description, const char *path)
{
    const char *name = listing_file_name(path);

    return search_is_named(description, name, strlen(name));
}

static bool is_listed_as(const struct resolver_binary *description,
                         const struct listing_binary *listed)
{
    if (description->kind == RESOLVER_KERNEL || listed->placement == PLACEMENT_KERNEL)
        return description->kind == RESOLVER_KERNEL && listed->placement == PLACEMENT_KERNEL;
    if ((description->kind == RESOLVER_MODULE) !=
        (listed->placement == PLACEMENT_MODULE || listed->placement == PLACEMENT_LOADED_MODULE))
        return false;
    for (size_t i = 0; description->kind == RESOLVER_RAW && i < listed->links.count; i++) {
        if (has_name(description, listed->links.items[i]))
            return true;
    }
    return has_name(description, listed->path);
}

/* Places and uses a binary that mksym listed. */
static bool use_identified(struct resolver *resolver, struct binary *binary, struct listed at)
{
    const char *refusal = NULL;

    if (binary->description.kind == RESOLVER_KERNEL)
        refusal = search_place_kernel(resolver, binary, at.binary->kernel_text);
    else if (binary->description.kind == RESOLVER_RAW)
        binary->naming.layout = layout_of_shift(0, 0);
    else if (at.binary->layout.count == 0)
        refusal = "it does not say where the code is loaded";
    else
        binary->naming.layout = at.binary->layout;
    if (refusal)
        search_note(resolver, binary, at.listing->path, refusal);
    else
        search_use_listing(resolver, binary, at.listing, at.binary);
    return refusal == NULL;
}

/* Where the recording has no identity, only a name that one build alone bears will do. */
static bool use_only_namesake(struct resolver *resolver, struct binary *binary, bool stripped)
{
    struct listed found = { 0 };

    for (struct listed at = { 0 }; next_listed(resolver, &at);) {
        if (!listing_binary_has_identity(at.binary) ||
            !is_listed_as(&binary->description, at.binary) ||
            (binary->description.kind == RESOLVER_RAW && at.binary->placement != PLACEMENT_FIXED))
            continue;
        if (found.binary && !identity_matches(&found.binary->checksum, &at.binary->checksum) &&
            !identity_matches(&found.binary->build_id, &at.binary->build_id)) {
            if (stripped)
                search_note(resolver, binary, at.listing->path, "several builds of that name");
            return false;
        }
        if (!found.binary || found.binary->stripped)
            found = at;
    }
    if (!found.binary || found.binary->stripped != stripped ||
        !use_identified(resolver, binary, found))
        return false;
    binary->naming.identity =
        found.binary->build_id.size ? found.binary->build_id : found.binary->checksum;
    search_warn_unchecked(resolver, binary, found.listing->path);
    return true;
}

static void note_absence(struct resolver *resolver, struct binary *binary)
{
    for (size_t i = 0; i < resolver->listings.count; i++) {
        const struct listing *listing = resolver->listings.items[i];
        const char *outcome = NULL;
        for (size_t j = 0; j < listing->binaries.count; j++) {
            const struct listing_binary *listed = &listing->binaries.items[j];
            if (!listing_binary_has_identity(listed))
                continue;
            outcome = outcome ? outcome : "not listed";
            if (!is_listed_as(&binary->description, listed))
                continue;
            outcome = "other build ID or checksum";
            if (!binary->naming.other_build)
                binary->naming.other_build =
                    resolver_keep_format(resolver, "%s in %s", listed->path, listing->path);
        }
        if (outcome)
            search_note(resolver, binary, listing->path, outcome);
    }
}

bool search_listings_by_identity(struct resolver *resolver, struct binary *binary, bool stripped)
{
    const struct identity *identity = &binary->description.identity;
    bool is_listed = false;

    if (identity->kind == IDENTITY_NONE)
        return use_only_namesake(resolver, binary, stripped);
    for (struct listed at = { 0 }; next_listed(resolver, &at);) {
        if (!identity_matches(identity, &at.binary->build_id) &&
            !identity_matches(identity, &at.binary->checksum))
            continue;
        is_listed = true;
        if (at.binary->stripped == stripped && use_identified(resolver, binary, at))
            return true;
    }
    if (!is_listed && !stripped)
        note_absence(resolver, binary);
    return false;
}

static bool was_linked_at(const struct resolver_binary *description,
                          const struct symbol_table *table)
{
    return description->kind == RESOLVER_FILE && description->load_address != 0 &&
           table->symbols.items[0].address - description->load_address < LARGEST_PROGRAM_BYTES;
}

/* A module starts on a page, and its first function within that page. */
static uint64_t module_base(const struct resolver_binary *description,
                            const struct symbol_table *table)
{
    const uint64_t first = table->symbols.items[0].address;

    return first - description->load_address < SMALLEST_PAGE_BYTES
               ? description->load_address
               : first & ~(SMALLEST_PAGE_BYTES - 1);
}

/* Sets the layout for a listing without identities. NULL, or why it cannot be used. */
static const char *place_listed(struct resolver *resolver, struct binary *binary, struct listed at,
                                struct elf_file *code)
{
    const struct resolver_binary *description = &binary->description;
    const struct symbol_table *table = listing_table(at.binary, search_is_arm(binary));
    struct naming *naming = &binary->naming;

    if (table->symbols.count == 0)
        return "it lists no function";
    if (description->kind == RESOLVER_KERNEL)
        return search_place_kernel(resolver, binary, at.binary->kernel_text);
    if (code && description->kind != RESOLVER_MODULE &&
        listing_check(table, &code->image, &naming->functions.ranges) == LISTING_CONTRADICTED) {
        naming->other_build = resolver_keep(resolver, at.listing->path);
        return "other build (its functions start elsewhere)";
    }
    if (description->kind == RESOLVER_MODULE)
        naming->layout = layout_of_shift(0, module_base(description, table));
    else if (was_linked_at(description, table))
        naming->layout = layout_of_shift(0, description->load_address);
    else if (description->kind == RESOLVER_RAW || code || at.listing->kind != LISTING_NM)
        naming->layout = layout_of_shift(0, 0); /* GNU ld links movable code at its file offset */
    else
        return "it needs the binary itself, even stripped, to place its addresses";
    return NULL;
}

/* Only unwind tables tell where a function that the map leaves out begins, and ARM's may not. */
static void warn_of_static_functions(struct resolver *resolver, const struct binary *binary,
                                     const struct listing *listing, const struct elf_file *code)
{
    const bool has_bounds =
        code && code->image.machine != EM_ARM && binary->naming.functions.ranges.list.count > 0;

    if (listing->kind != LISTING_GNU_MAP || binary->description.symbian || has_bounds)
        return;
    resolver_warn(resolver,
                  resolver_keep_format(resolver,
                                       "%s lists no static functions, so their samples go "
                                       "to the function before them; give the unstripped "
                                       "binary with --symbols",
                                       listing->path));
}

static bool try_listed(struct resolver *resolver, struct binary *binary, struct listed at,
                       struct elf_file *code)
{
    const char *refusal = place_listed(resolver, binary, at, code);

    if (refusal) {
        search_note(resolver, binary, at.listing->path, refusal);
        return false;
    }
    search_use_listing(resolver, binary, at.listing, at.binary);
    if (binary->description.kind == RESOLVER_KERNEL &&
        binary->naming.layout.extents[0].offset == at.binary->kernel_text)
        binary->naming.module_list = at.listing;
    search_warn_unchecked(resolver, binary, at.listing->path);
    warn_of_static_functions(resolver, binary, at.listing, code);
    return true;
}

struct listing *search_open_map(struct resolver *resolver, struct binary *binary,
                                struct catalog_entry *entry)
{
    struct error err;

    if (!entry->listing)
        entry->listing = listing_open(entry->path, &err);
    if (entry->listing && entry->listing->binaries.count > 0)
        return entry->listing;
    search_note(resolver, binary, entry->path, "not a linker map");
    return NULL;
}

static bool try_catalogued_maps(struct resolver *resolver, struct binary *binary,
                                struct elf_file *code)
{
    for (size_t i = 0; i < resolver->catalog.entries.count; i++) {
        struct catalog_entry *entry = &resolver->catalog.entries.items[i];
        const char *suffix = strcasestr(entry->name, ".map");
        if (!suffix || (strcasecmp(suffix, ".map") != 0 && strcasecmp(suffix, ".map.gz") != 0) ||
            !search_is_named(&binary->description, entry->name, (size_t)(suffix - entry->name)))
            continue;
        struct listed at = { .listing = search_open_map(resolver, binary, entry) };
        at.binary = at.listing ? &at.listing->binaries.items[0] : NULL;
        if (at.binary && try_listed(resolver, binary, at, code))
            return true;
    }
    return false;
}

/* True for a listing of a program that bears the name of no recorded binary or process. */
static bool is_unclaimed(const struct resolver *resolver, const struct listing_binary *listed)
{
    if (listing_binary_has_identity(listed) || listed->placement > PLACEMENT_FIXED)
        return false;
    for (size_t i = 0; i < resolver->binaries.count; i++) {
        const struct resolver_binary *description = &resolver->binaries.items[i]->description;
        if (!description->symbian && is_listed_as(description, listed))
            return false;
    }
    return true;
}

/* True when the listing can only be of this binary, whatever it is called. */
static bool fits_alone(struct resolver *resolver, struct binary *binary, struct listed at,
                       struct elf_file *code)
{
    const struct symbol_table *table = listing_table(at.binary, search_is_arm(binary));

    if (table->symbols.count == 0)
        return false;
    if (code &&
        listing_check(table, &code->image, &binary->naming.functions.ranges) == LISTING_CONFIRMED)
        return true;
    for (size_t i = 0; i < resolver->binaries.count; i++) {
        const struct binary *other = resolver->binaries.items[i];
        if (was_linked_at(&other->description, table) != (other == binary))
            return false;
    }
    return true;
}

bool search_listings_by_name(struct resolver *resolver, struct binary *binary,
                             struct elf_file *code)
{
    for (struct listed at = { 0 }; next_listed(resolver, &at);) {
        if (!listing_binary_has_identity(at.binary) &&
            is_listed_as(&binary->description, at.binary) && try_listed(resolver, binary, at, code))
            return true;
    }
    if (try_catalogued_maps(resolver, binary, code))
        return true;
    if (binary->description.kind != RESOLVER_FILE)
        return false;
    for (struct listed at = { 0 }; next_listed(resolver, &at);) {
        if (is_unclaimed(resolver, at.binary) && fits_alone(resolver, binary, at, code) &&
            try_listed(resolver, binary, at, code))
            return true;
    }
    return false;
}

static void index_rom(struct resolver *resolver, const struct binary *binary)
{
    resolver->rom.count = 0;
    resolver->rom_indexed = true;
    for (struct listed at = { 0 }; next_listed(resolver, &at);) {
        if (!is_unclaimed(resolver, at.binary) ||
            (binary->description.symbian && at.binary->placement != PLACEMENT_FIXED))
            continue;
        const struct symbol_table *table = listing_table(at.binary, search_is_arm(binary));
        struct rom_span *span = table->symbols.count > 0 ? ARRAY_PUSH(&resolver->rom) : NULL;
        if (span)
            *span = (struct rom_span){ .start = table->symbols.items[0].address,
                                       .end = symbol_table_end(table),
                                       .listing = at.listing,
                                       .binary = at.binary };
    }
    ARRAY_SORT(&resolver->rom, sorted_compare);
}

const struct rom_span *search_rom(struct resolver *resolver, const struct binary *binary,
                                  uint64_t address)
{
    if (!resolver->rom_indexed)
        index_rom(resolver, binary);
    const size_t rank = SORTED_RANK(&resolver->rom, address);
    const struct rom_span *span = rank > 0 ? &resolver->rom.items[rank - 1] : NULL;

    return span && address < span->end ? span : NULL;
}

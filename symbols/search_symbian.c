/* The symbols of a Symbian binary, which only its file name ties to them. */
#include <string.h>
#include <strings.h>

#include "symbols/resolver_state.h"

/* The name that the binary had on the build host. */
static const char *host_name(const struct resolver *resolver, const char *device_name)
{
    for (size_t i = 0; i < resolver->listings.count; i++) {
        const struct listing *listing = resolver->listings.items[i];
        for (size_t j = 0; j < listing->renames.count; j++) {
            const struct listing_rename *rename = &listing->renames.items[j];
            if (strcasecmp(listing_file_name(rename->device_path), device_name) == 0)
                return listing_file_name(rename->host_path);
        }
    }
    return device_name;
}

/* The ways in which a map may be named for foo.dll, from the surest. */
enum naming_rule {
    WITH_EXTENSION,    /* foo.dll.map */
    WITHOUT_EXTENSION, /* foo.map */
};

static size_t compared_length(const char *name, enum naming_rule rule)
{
    const char *dot = strrchr(name, '.');

    return rule == WITHOUT_EXTENSION && dot ? (size_t)(dot - name) : strlen(name);
}

static bool try_listings(struct resolver *resolver, struct binary *binary, const char *name,
                         size_t length, bool maps)
{
    for (size_t i = 0; i < resolver->listings.count; i++) {
        struct listing *listing = resolver->listings.items[i];
        if (maps ? listing->kind != LISTING_GNU_MAP && listing->kind != LISTING_RVCT_MAP
                 : listing->kind != LISTING_ROM)
            continue;
        for (size_t j = 0; j < listing->binaries.count; j++) {
            struct listing_binary *listed = &listing->binaries.items[j];
            const char *listed_name = listing_file_name(listed->path);
            if ((!maps && listed->placement != PLACEMENT_MOVABLE) ||
                strlen(listed_name) != length || strncasecmp(listed_name, name, length) != 0)
                continue;
            binary->naming.layout = layout_of_shift(0, listed->base);
            search_use_listing(resolver, binary, listing, listed);
            return true;
        }
    }
    return false;
}

static bool try_catalog(struct resolver *resolver, struct binary *binary, const char *name,
                        size_t length)
{
    for (size_t i = 0; i < resolver->catalog.entries.count; i++) {
        struct catalog_entry *entry = &resolver->catalog.entries.items[i];
        if (strncasecmp(entry->name, name, length) != 0 ||
            (strcasecmp(entry->name + length, ".map") != 0 &&
             strcasecmp(entry->name + length, ".map.gz") != 0))
            continue;
        struct listing *listing = search_open_map(resolver, binary, entry);
        if (listing) {
            binary->naming.layout = layout_of_shift(0, listing->binaries.items[0].base);
            search_use_listing(resolver, binary, listing, &listing->binaries.items[0]);
            return true;
        }
    }
    return false;
}

static bool try_name(struct resolver *resolver, struct binary *binary, const char *name)
{
    if (try_listings(resolver, binary, name, strlen(name), false))
        return true;
    for (enum naming_rule rule = WITH_EXTENSION; rule <= WITHOUT_EXTENSION; rule++) {
        const size_t length = compared_length(name, rule);
        if (try_listings(resolver, binary, name, length, true) ||
            try_catalog(resolver, binary, name, length))
            return true;
    }
    return false;
}

void search_symbian(struct resolver *resolver, struct binary *binary)
{
    const struct resolver_binary *description = &binary->description;
    const char *device_name = listing_file_name(description->path);
    const char *name = host_name(resolver, device_name);

    if (description->kind != RESOLVER_SYMBIAN)
        return;
    if (try_name(resolver, binary, name) ||
        (name != device_name && try_name(resolver, binary, device_name)) ||
        search_rom(resolver, binary, description->load_address))
        return;
    search_note(resolver, binary, "--rom", resolver->listings.count ? "not listed" : "none given");
    search_note(resolver, binary, resolver_keep_format(resolver, "%s.map", name), "missing");
}

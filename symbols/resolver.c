/* A resolver's life, and what is added to it. The questions are in resolver_lookup.c. */
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "symbols/resolver_state.h"
#include "symbols/source_lines.h"

#define DELETED_MARK " (deleted)"

const char *resolver_keep(struct resolver *resolver, const char *text)
{
    return string_pool_text(&resolver->texts, string_pool_add(&resolver->texts, text));
}

const char *resolver_keep_format(struct resolver *resolver, const char *format, ...)
{
    char text[2048];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return resolver_keep(resolver, text);
}

void resolver_warn(struct resolver *resolver, const char *kept_text)
{
    for (size_t i = 0; i < resolver->warnings.count; i++) {
        if (resolver->warnings.items[i] == kept_text)
            return;
    }
    const char **warning = ARRAY_PUSH(&resolver->warnings);
    if (warning)
        *warning = kept_text;
}

const char *resolver_warning(const struct resolver *resolver, size_t index)
{
    return index < resolver->warnings.count ? resolver->warnings.items[index] : NULL;
}

void resolver_forget_naming(struct naming *naming)
{
    functions_deinit(&naming->functions);
    source_lines_close(naming->lines);
    ARRAY_DEINIT(&naming->attempts);
    *naming = (struct naming){ 0 };
}

static void forget_searches(struct resolver *resolver)
{
    for (size_t i = 0; i < resolver->binaries.count; i++)
        resolver_forget_naming(&resolver->binaries.items[i]->naming);
    resolver->rom_indexed = false;
}

struct resolver *resolver_open(void)
{
    return calloc(1, sizeof(struct resolver));
}

void resolver_close(struct resolver *resolver)
{
    if (!resolver)
        return;
    forget_searches(resolver);
    for (size_t i = 0; i < resolver->binaries.count; i++) {
        carried_deinit(&resolver->binaries.items[i]->carried);
        free(resolver->binaries.items[i]);
    }
    for (size_t i = 0; i < resolver->listings.count; i++)
        listing_close(resolver->listings.items[i]);
    search_server_close(resolver);
    ARRAY_DEINIT(&resolver->binaries);
    ARRAY_DEINIT(&resolver->listings);
    ARRAY_DEINIT(&resolver->rom);
    ARRAY_DEINIT(&resolver->warnings);
    catalog_deinit(&resolver->catalog);
    hash_map_deinit(&resolver->demangled);
    string_pool_deinit(&resolver->texts);
    free(resolver);
}

static int add_listing(struct resolver *resolver, const char *path, struct error *err)
{
    struct listing *listing = listing_open(path, err);

    if (!listing)
        return -1;
    struct listing **slot = ARRAY_PUSH(&resolver->listings);
    if (!slot) {
        listing_close(listing);
        return error_no_memory(err);
    }
    *slot = listing;
    if (listing->skipped_lines > 0)
        resolver_warn(resolver,
                      resolver_keep_format(resolver,
                                           "%s: passed over %zu line%s without a symbol, the first "
                                           "at line %zu",
                                           path, listing->skipped_lines,
                                           listing->skipped_lines == 1 ? "" : "s",
                                           listing->first_skipped_line));
    return 0;
}

static bool is_folder(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* Adds an ELF file or a listing. A broken ELF file costs only its own names. */
static int add_file(struct resolver *resolver, const char *path, struct error *err)
{
    struct elf_file file;
    const char *failure = elf_file_init(&file, path);
    const bool is_broken = failure && strcmp(failure, ELF_FILE_BROKEN) == 0;

    elf_file_deinit(&file);
    if (failure && !is_broken)
        return add_listing(resolver, path, err);
    if (is_broken)
        resolver_warn(resolver, resolver_keep_format(resolver, "%s: %s; copy it again", path,
                                                     ELF_FILE_BROKEN));
    return catalog_add_file(&resolver->catalog, path, err);
}

int resolver_add_rom(struct resolver *resolver, const char *path, struct error *err)
{
    if (is_folder(path))
        return error_set(err, "%s: a folder, not a ROM symbol file; give it with --symbols", path);
    return resolver_add_symbols(resolver, path, err);
}

int resolver_add_symbols(struct resolver *resolver, const char *path, struct error *err)
{
    if ((is_folder(path) ? catalog_add_folder(&resolver->catalog, path, err)
                         : add_file(resolver, path, err)) < 0)
        return -1;
    forget_searches(resolver);
    return 0;
}

int resolver_set_sysroot(struct resolver *resolver, const char *path, struct error *err)
{
    struct stat status;
    const bool exists = stat(path, &status) == 0;

    if (!exists || !S_ISDIR(status.st_mode))
        return error_set(err, "%s: %s; give --sysroot the folder that holds the device's files",
                         path, exists ? "not a folder" : strerror(errno));
    resolver->sysroot = resolver_keep(resolver, path);
    forget_searches(resolver);
    return 0;
}

struct binary *resolver_binary_of(const struct resolver *resolver, uint32_t number)
{
    return number > 0 && number <= resolver->binaries.count ? resolver->binaries.items[number - 1]
                                                            : NULL;
}

struct binary *resolver_searched_binary(struct resolver *resolver, uint32_t number)
{
    struct binary *binary = resolver_binary_of(resolver, number);

    if (binary && !binary->naming.searched)
        search_binary(resolver, binary);
    return binary;
}

bool resolver_update_binary(struct resolver *resolver, uint32_t number,
                            const struct resolver_binary *description)
{
    struct binary *binary = resolver_binary_of(resolver, number);

    if (!binary)
        return false;
    struct resolver_binary kept = *description;
    size_t length = strlen(description->path);
    if (text_ends_with(description->path, DELETED_MARK))
        length -= strlen(DELETED_MARK);
    kept.path = resolver_keep_format(resolver, "%.*s", (int)length, description->path);
    kept.arch = resolver_keep(resolver, description->arch ? description->arch : "");

    const struct resolver_binary *old = &binary->description;
    if (kept.kind != old->kind || kept.path != old->path || kept.arch != old->arch ||
        kept.kernel_text != old->kernel_text || kept.load_address != old->load_address ||
        memcmp(&kept.identity, &old->identity, sizeof kept.identity) != 0) {
        resolver_forget_naming(&binary->naming);
        resolver->rom_indexed &= kept.symbian;
    }
    binary->description = kept;
    return true;
}

uint32_t resolver_add_binary(struct resolver *resolver, const struct resolver_binary *binary)
{
    struct binary *added = calloc(1, sizeof *added);
    struct binary **slot = added ? ARRAY_PUSH(&resolver->binaries) : NULL;

    if (!slot) {
        free(added);
        return 0;
    }
    *slot = added;
    resolver_update_binary(resolver, (uint32_t)resolver->binaries.count, binary);
    return (uint32_t)resolver->binaries.count;
}

bool resolver_add_name(struct resolver *resolver, uint32_t number, uint64_t offset, uint64_t size,
                       const char *name)
{
    struct binary *binary = resolver_binary_of(resolver, number);

    return binary &&
           carried_add_name(&binary->carried, offset, size, resolver_keep(resolver, name));
}

bool resolver_add_line(struct resolver *resolver, uint32_t number, uint64_t offset, uint32_t depth,
                       const struct resolver_line *line)
{
    struct binary *binary = resolver_binary_of(resolver, number);
    const struct resolver_line kept = { .function = resolver_keep(resolver, line->function),
                                        .file = resolver_keep(resolver, line->file),
                                        .line = line->line };

    return binary && carried_add_line(&binary->carried, offset, depth, &kept);
}

#include "analyzer/model/names.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "analyzer/model/paths.h"
#include "base/text.h"
#include "symbols/resolver.h"

_Static_assert((int)NAMES_MAX_INLINE_DEPTH >= (int)RESOLVER_MAX_INLINE_DEPTH, "room for all");

enum {
    LOCATIONS_PER_REPORT = 256
};

/* The place of every inlined function: one row for all its copies in a binary. */
#define PLACE_INLINED UINT64_MAX

bool names_is_idle_loop(const char *function)
{
    static const char *const globs[] = {
        "*_idle",      "*_idle.*",          "*_idle_*",   "cpuidle_*",         "*_cpuidle*",
        "*safe_halt*", "native_halt",       "mwait_*",    "cpu_startup_entry", "*cstate_enter*",
        "cpu_suspend", "psci_cpu_suspend*", "*r4k_wait*", "menu_select*",      "teo_select*",
        "rcu_eqs_*",   "ct_kernel_e*",
    };
    /* These choose a CPU for a task that wakes, which is work. */
    static const char *const not_globs[] = { "select_idle_*", "*_idle_cpu" };

    if (!strstr(function, "_") || strchr(function, ':'))
        return false;
    for (size_t i = 0; i < COUNT_OF(not_globs); i++) {
        if (fnmatch(not_globs[i], function, 0) == 0)
            return false;
    }
    for (size_t i = 0; i < COUNT_OF(globs); i++) {
        if (fnmatch(globs[i], function, 0) == 0)
            return true;
    }
    return false;
}

bool names_init(struct profile *profile)
{
    profile->resolver = resolver_open();
    return profile->resolver != NULL;
}

void names_deinit(struct profile *profile)
{
    resolver_close(profile->resolver);
}

static struct resolver_binary describe(const struct profile *profile, const struct image *image)
{
    const struct record_header *header = &profile->recordings.items[image->recording].facts.header;
    const bool lacks_identity = image->identity.kind == IDENTITY_NONE;

    return (struct resolver_binary){
        .kind = image->kind,
        .path = image->raw_path,
        .identity =
            image->kind == RESOLVER_KERNEL && lacks_identity ? header->kernel_id : image->identity,
        .arch = header->arch,
        .symbian = strcmp(header->sampler, "symbian") == 0,
        .kernel_text = header->kernel_text,
        .load_address = image->load_address,
    };
}

uint32_t names_resolver_number(struct profile *profile, uint32_t image)
{
    struct image *stored = &profile->images.items[image];

    if (stored->resolver_number == 0) {
        const struct resolver_binary description = describe(profile, stored);
        stored->resolver_number = resolver_add_binary(profile->resolver, &description);
        store_check(profile, stored->resolver_number != 0);
    }
    return stored->resolver_number;
}

static void redescribe(struct profile *profile, struct image *image)
{
    const struct resolver_binary description = describe(profile, image);

    image->stale = true;
    if (image->resolver_number != 0)
        store_check(profile, resolver_update_binary(profile->resolver, image->resolver_number,
                                                    &description));
}

void names_set_identity(struct profile *profile, uint32_t image, const struct identity *identity)
{
    if (image == ID_NONE || identity_matches(&profile->images.items[image].identity, identity))
        return;
    profile->images.items[image].identity = *identity;
    redescribe(profile, &profile->images.items[image]);
}

void names_set_load_address(struct profile *profile, uint32_t image, uint64_t address)
{
    if (image == ID_NONE || address == 0 || profile->images.items[image].load_address != 0)
        return;
    profile->images.items[image].load_address = address;
    redescribe(profile, &profile->images.items[image]);
}

void names_add_symbol(struct profile *profile, uint32_t image, const struct record_symbol *symbol)
{
    if (image == ID_NONE || names_resolver_number(profile, image) == 0)
        return;
    profile->images.items[image].stale = true;
    store_check(profile, resolver_add_name(profile->resolver, names_resolver_number(profile, image),
                                           symbol->offset, symbol->size, symbol->name));
}

void names_add_line(struct profile *profile, uint32_t image, const struct record_line *line)
{
    const struct resolver_line level = { line->function, line->file, line->line };

    if (image == ID_NONE || names_resolver_number(profile, image) == 0)
        return;
    profile->images.items[image].stale = true;
    store_check(profile, resolver_add_line(profile->resolver, names_resolver_number(profile, image),
                                           line->offset, line->depth, &level));
}

/* What stays the same of a function's start from one recording to the next. */
static uint64_t place_of(const struct image *image, const struct resolver_function *found)
{
    const bool moves = image->kind == RESOLVER_KERNEL || image->kind == RESOLVER_ANONYMOUS;

    /* The kernel moves with each boot, and a JIT compiles a function again and again. */
    return moves && *found->name ? 0 : found->address;
}

static uint32_t function_at(struct profile *profile, const struct location *location)
{
    const uint32_t number = names_resolver_number(profile, location->image);
    const struct image *image = &profile->images.items[location->image];
    struct resolver_function found = { .name = "", .binary_path = "" };
    char name[NAME_MAX + 32];

    const bool known = number && resolver_find(profile->resolver, number, location->offset, &found);
    struct function function = { .name = UNKNOWN_NAME, .binary = image->binary };
    if (found.binary_path && *found.binary_path)
        function.binary = store_binary(profile, found.binary_path, location->kernel);
    if (function.binary == ID_NONE)
        return ID_UNKNOWN;
    if (known) {
        function.named = *found.name != '\0';
        function.address = found.address;
        function.name = function.named ? found.name : name;
        if (!function.named)
            text_format(name, sizeof name, "%.*s+0x%" PRIx64, NAME_MAX,
                        profile->binaries.items[function.binary].name, found.address);
    }
    const uint32_t id = store_function(profile, function, known ? place_of(image, &found) : 0);
    return id == ID_NONE ? ID_UNKNOWN : id;
}

static void count_named(struct profile *profile)
{
    const struct sample_side *code = &profile->samples[MEASURE_CPU].sides[SIDE_CODE];
    const uint32_t *counts = code->totals.items;
    uint64_t busy = 0;
    uint64_t named = 0;

    for (size_t i = 0; i < code->sites.count; i++) {
        const struct site *site = &code->sites.items[i];
        const uint32_t function = store_location_of(profile, site->stack)->function;
        if (site->thread == ID_IDLE && profile->idle_loop.items[function])
            continue;
        busy += counts[i];
        named += profile->functions.items[function].named ? counts[i] : 0;
    }
    profile->totals.named_share = busy > 0 ? (double)named / (double)busy : 1;
}

int names_settle(struct profile *profile, const struct progress *progress, struct error *err)
{
    const size_t count = profile->locations.count;
    bool renamed = false;

    for (size_t i = 0; i < count; i++) {
        struct location *location = &profile->locations.items[i];
        const bool is_new = i >= profile->named_locations;
        if (location->image == ID_NONE ||
            (!is_new && !profile->images.items[location->image].stale))
            continue;
        if (progress && i % LOCATIONS_PER_REPORT == 0 &&
            !progress->report(progress->context, "Finding names", i, count))
            return error_set(err, "loading was cancelled");
        const uint32_t function = function_at(profile, location);
        renamed |= !is_new && (function != location->function || location->line != ID_NONE);
        location->function = function;
        location->line = ID_NONE;
    }
    profile->named_locations = count;
    for (size_t i = 0; i < profile->images.count; i++)
        profile->images.items[i].stale = false;
    if (renamed)
        path_trees_forget(profile);
    count_named(profile);
    profile->generation++;
    return profile->failed ? error_no_memory(err) : 0;
}

static size_t levels_of(struct profile *profile, const struct location *location,
                        struct resolver_line levels[RESOLVER_MAX_INLINE_DEPTH])
{
    const uint32_t number =
        location->image == ID_NONE ? 0 : names_resolver_number(profile, location->image);

    return number ? resolver_lines(profile->resolver, number, location->offset, levels) : 0;
}

static uint32_t line_of_level(struct profile *profile, const struct resolver_line *level,
                              bool inlined)
{
    const struct source_line line = { level->file, level->line, inlined ? level->function : "" };
    const uint32_t id = store_line(profile, line);

    return id == ID_NONE ? 0 : id;
}

uint32_t names_line(struct profile *profile, uint32_t location)
{
    struct location *stored = &profile->locations.items[location];
    struct resolver_line levels[RESOLVER_MAX_INLINE_DEPTH];

    if (stored->line == ID_NONE) {
        const size_t count = levels_of(profile, stored, levels);
        stored->line = count > 0 ? line_of_level(profile, &levels[0], count > 1) : 0;
    }
    return stored->line;
}

uint32_t names_function_at(struct profile *profile, uint32_t image, uint64_t offset)
{
    return function_at(profile, &(struct location){ .offset = offset, .image = image });
}

uint32_t names_own_line(struct profile *profile, uint32_t image, uint64_t offset)
{
    struct resolver_line levels[RESOLVER_MAX_INLINE_DEPTH];
    const size_t count =
        levels_of(profile, &(struct location){ .offset = offset, .image = image }, levels);

    return count > 0 ? line_of_level(profile, &levels[count - 1], false) : 0;
}

size_t names_frames(struct profile *profile, uint32_t location,
                    struct named_frame frames[NAMES_MAX_INLINE_DEPTH])
{
    const struct location *stored = &profile->locations.items[location];
    struct resolver_line levels[RESOLVER_MAX_INLINE_DEPTH];
    const size_t level_count = levels_of(profile, stored, levels);
    size_t count = 0;

    for (size_t i = 0; i + 1 < level_count; i++) {
        const struct function function = {
            .name = levels[i].function,
            .binary = profile->functions.items[stored->function].binary,
            .named = true,
        };
        const uint32_t id =
            *function.name ? store_function(profile, function, PLACE_INLINED) : ID_NONE;
        if (id != ID_NONE)
            frames[count++] = (struct named_frame){ id, line_of_level(profile, &levels[i], false) };
    }
    frames[count++] = (struct named_frame){
        stored->function,
        level_count > 0 ? line_of_level(profile, &levels[level_count - 1], false) : 0,
    };
    return count;
}

int profile_add_symbols(struct profile *profile, enum symbol_source kind, const char *path,
                        struct error *err)
{
    static int (*const add[])(struct resolver *, const char *, struct error *) = {
        [SOURCE_ROM] = resolver_add_rom,
        [SOURCE_SYSROOT] = resolver_set_sysroot,
        [SOURCE_SYMBOLS] = resolver_add_symbols,
    };

    if (add[kind](profile->resolver, path, err) < 0)
        return -1;
    (void)STORE_APPEND(profile, &profile->symbol_inputs,
                       (struct symbol_input){ kind, store_raw_text(profile, path) });
    for (size_t i = 0; i < profile->images.count; i++)
        profile->images.items[i].stale = true;
    path_trees_forget(profile);
    return names_settle(profile, NULL, err);
}

#include "analyzer/model/store.h"

#include <stdlib.h>
#include <string.h>

#include "analyzer/model/intake.h"
#include "analyzer/model/names.h"
#include "analyzer/model/paths.h"
#include "base/clock.h"
#include "base/text.h"

const char *store_raw_text(struct profile *profile, const char *text)
{
    const uint32_t number = string_pool_add(&profile->strings, text);

    store_check(profile, number != 0);
    return string_pool_text(&profile->strings, number);
}

const char *store_text(struct profile *profile, const char *text)
{
    char *copy = strdup(text);

    if (!copy) {
        profile->failed = true;
        return "";
    }
    text_clean(copy);
    const char *stored = store_raw_text(profile, copy);
    free(copy);
    return stored;
}

/* Files the item that was just appended, the `count`th, under its key. */
static uint32_t file_newest(struct profile *profile, struct hash_map *numbers, uint64_t key,
                            uint32_t subkey, size_t count)
{
    const bool filed = count < ID_NONE && hash_map_put(numbers, key, subkey, (uint32_t)count);

    return store_check(profile, filed) ? (uint32_t)count - 1 : ID_NONE;
}

uint32_t store_binary(struct profile *profile, const char *path, bool kernel)
{
    const char *stored = store_text(profile, path);
    const uint32_t known = hash_map_get(&profile->binary_numbers, (uintptr_t)stored, 0);

    if (known != 0)
        return known - 1;

    /* Symbian's paths are like Z:\sys\bin\euser.dll. */
    const char *backslash = stored[0] == '/' ? NULL : strrchr(stored, '\\');
    const struct binary binary = { text_file_name(backslash ? backslash + 1 : stored), stored,
                                   kernel };
    if (!STORE_APPEND(profile, &profile->binaries, binary))
        return ID_NONE;
    return file_newest(profile, &profile->binary_numbers, (uintptr_t)stored, 0,
                       profile->binaries.count);
}

static uint64_t hash_pair(uint64_t first, uint64_t second)
{
    const uint64_t pair[] = { first, second };

    return hash_bytes(pair, sizeof pair);
}

uint32_t store_function(struct profile *profile, struct function function, uint64_t place)
{
    function.name = store_text(profile, function.name);

    const uint64_t key = hash_pair((uintptr_t)function.name, place);
    const uint32_t known = hash_map_get(&profile->function_numbers, key, function.binary);
    if (known != 0 && profile->functions.items[known - 1].name == function.name)
        return known - 1;

    const bool idle_loop = !function.named || (profile->binaries.items[function.binary].kernel &&
                                               names_is_idle_loop(function.name));
    if (!STORE_APPEND(profile, &profile->idle_loop, idle_loop) ||
        !STORE_APPEND(profile, &profile->functions, function))
        return ID_NONE;
    return file_newest(profile, &profile->function_numbers, key, function.binary,
                       profile->functions.count);
}

uint32_t store_line(struct profile *profile, struct source_line line)
{
    line.file = store_text(profile, line.file);
    line.inlined = store_text(profile, line.inlined);

    const uint64_t key = hash_pair((uintptr_t)line.file, (uintptr_t)line.inlined);
    const uint32_t known = hash_map_get(&profile->line_numbers, key, line.line);
    if (known != 0 && profile->lines.items[known - 1].file == line.file)
        return known - 1;
    if (!STORE_APPEND(profile, &profile->lines, line))
        return ID_NONE;
    return file_newest(profile, &profile->line_numbers, key, line.line, profile->lines.count);
}

uint32_t store_location(struct profile *profile, uint32_t image, uint64_t offset, bool kernel)
{
    const uint32_t known = hash_map_get(&profile->location_numbers, offset, image);
    const struct location location = { offset, image, ID_UNKNOWN, ID_NONE, kernel };

    if (known != 0)
        return known - 1;
    if (!STORE_APPEND(profile, &profile->locations, location))
        return ID_NONE;
    return file_newest(profile, &profile->location_numbers, offset, image,
                       profile->locations.count);
}

/* Stacks are made from the outside in, so most directly follow their parents. Those are found
 * without either map, whose cache misses would be most of the time of loading. */
uint32_t store_stack(struct profile *profile, uint32_t parent, uint32_t image, uint64_t offset,
                     bool kernel)
{
    const size_t count = profile->stacks.count;
    const uint32_t next = parent + 1;

    if (next < count && profile->stacks.items[next].parent == parent) {
        const struct location *place = store_location_of(profile, next);
        if (place->offset == offset && place->image == image)
            return next;
    }
    const uint32_t location = store_location(profile, image, offset, kernel);
    if (location == ID_NONE)
        return ID_NONE;
    const uint32_t known =
        next == count ? 0 : hash_map_get(&profile->stack_numbers, parent, location);
    if (known != 0)
        return known - 1;
    if (!STORE_APPEND(profile, &profile->stacks, (struct stack){ parent, location }))
        return ID_NONE;
    return next == count
               ? next
               : file_newest(profile, &profile->stack_numbers, parent, location, count + 1);
}

/* The things with fixed numbers. Locations 0 to 2 stand for the functions 0 to 2. */
static void add_fixed_things(struct profile *profile)
{
    static const struct function functions[] = {
        [ID_IDLE] = { .name = IDLE_NAME, .binary = ID_IDLE },
        [ID_UNKNOWN] = { .name = UNKNOWN_NAME, .binary = ID_UNKNOWN },
        [ID_CUT] = { .name = CUT_NAME, .binary = ID_UNKNOWN },
    };

    (void)STORE_APPEND(profile, &profile->processes, (struct process){ IDLE_NAME, 0, TIME_NEVER });
    (void)STORE_APPEND(profile, &profile->threads, (struct thread){ IDLE_NAME, 0, ID_IDLE });
    (void)STORE_APPEND(profile, &profile->binaries, (struct binary){ IDLE_NAME, "", false });
    (void)STORE_APPEND(profile, &profile->binaries, (struct binary){ UNKNOWN_NAME, "", false });
    store_line(profile, (struct source_line){ "", 0, "" });
    for (uint32_t id = 0; id < COUNT_OF(functions); id++) {
        store_function(profile, functions[id], 0);
        (void)STORE_APPEND(profile, &profile->locations,
                           (struct location){ .image = ID_NONE, .function = id });
    }
    profile->named_locations = profile->locations.count;
    for (uint32_t root = 0; root < STACK_ROOT_COUNT; root++)
        (void)STORE_APPEND(profile, &profile->stacks, (struct stack){ root, ID_CUT });
    (void)STORE_APPEND(profile, &profile->stacks, (struct stack){ STACK_NONE, ID_IDLE });
}

struct profile *profile_open(void)
{
    struct profile *profile = calloc(1, sizeof *profile);

    if (!profile)
        return NULL;
    add_fixed_things(profile);
    if (profile->failed || !names_init(profile)) {
        profile_close(profile);
        return NULL;
    }
    return profile;
}

static void recording_deinit(struct stored_recording *recording)
{
    for (size_t cpu = 0; cpu < recording->cpu_time.count; cpu++)
        ARRAY_DEINIT(&recording->cpu_time.items[cpu].list);
    ARRAY_DEINIT(&recording->cpu_time);
    ARRAY_DEINIT(&recording->covered.list);
}

void profile_close(struct profile *profile)
{
    if (!profile)
        return;
    path_trees_forget(profile);
    names_deinit(profile);
    intake_deinit(&profile->intake);
    trace_store_deinit(&profile->traces);
    exact_store_deinit(&profile->exact);
    for (size_t i = 0; i < MEASURE_COUNT; i++)
        sample_set_deinit(&profile->samples[i]);
    for (size_t i = 0; i < profile->recordings.count; i++)
        recording_deinit(&profile->recordings.items[i]);

    ARRAY_DEINIT(&profile->recordings);
    ARRAY_DEINIT(&profile->processes);
    ARRAY_DEINIT(&profile->threads);
    ARRAY_DEINIT(&profile->binaries);
    ARRAY_DEINIT(&profile->functions);
    ARRAY_DEINIT(&profile->idle_loop);
    ARRAY_DEINIT(&profile->lines);
    ARRAY_DEINIT(&profile->images);
    ARRAY_DEINIT(&profile->locations);
    ARRAY_DEINIT(&profile->stacks);
    ARRAY_DEINIT(&profile->losses);
    ARRAY_DEINIT(&profile->notices);
    ARRAY_DEINIT(&profile->symbol_inputs);
    ARRAY_DEINIT(&profile->source_maps);
    hash_map_deinit(&profile->thread_numbers);
    hash_map_deinit(&profile->binary_numbers);
    hash_map_deinit(&profile->function_numbers);
    hash_map_deinit(&profile->line_numbers);
    hash_map_deinit(&profile->location_numbers);
    hash_map_deinit(&profile->stack_numbers);
    string_pool_deinit(&profile->strings);
    free(profile);
}

uint64_t profile_generation(const struct profile *profile)
{
    return profile->generation;
}

const struct profile_totals *profile_totals(const struct profile *profile)
{
    return &profile->totals;
}

size_t profile_recording_count(const struct profile *profile)
{
    return profile->recordings.count;
}

const struct recording *profile_recording(const struct profile *profile, size_t index)
{
    return &profile->recordings.items[index].facts;
}

uint32_t profile_count(const struct profile *profile, enum key key)
{
    const size_t counts[BY_COUNT] = {
        [BY_PROCESS] = profile->processes.count, [BY_THREAD] = profile->threads.count,
        [BY_BINARY] = profile->binaries.count,   [BY_FUNCTION] = profile->functions.count,
        [BY_LINE] = profile->lines.count,        [BY_CPU] = profile->totals.cpus,
    };

    return (uint32_t)counts[key];
}

const struct process *profile_process(const struct profile *profile, uint32_t id)
{
    return &profile->processes.items[id];
}

const struct thread *profile_thread(const struct profile *profile, uint32_t id)
{
    return &profile->threads.items[id];
}

const struct binary *profile_binary(const struct profile *profile, uint32_t id)
{
    return &profile->binaries.items[id];
}

const struct function *profile_function(const struct profile *profile, uint32_t id)
{
    return &profile->functions.items[id];
}

const struct source_line *profile_line(const struct profile *profile, uint32_t id)
{
    return &profile->lines.items[id];
}

const char *key_name(enum key key)
{
    static const char *const names[BY_COUNT] = { "process",  "thread", "binary",
                                                 "function", "line",   "cpu" };

    return names[key];
}

const char *measure_name(enum measure measure)
{
    static const char *const names[MEASURE_COUNT] = { "cpu", "off-cpu", "heap" };

    return names[measure];
}

const char *measure_remedy(enum measure measure)
{
    static const char *const remedies[MEASURE_COUNT] = {
        [MEASURE_CPU] = "record for longer, or with a shorter --interval",
        [MEASURE_OFF_CPU] = "record with piprof --off-cpu",
        [MEASURE_HEAP] = "record with piprof run --heap",
    };

    return remedies[measure];
}

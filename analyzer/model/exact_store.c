#include "analyzer/model/exact_store.h"

#include <limits.h>
#include <string.h>

#include "analyzer/model/intake.h"
#include "base/sorted.h"
#include "base/text.h"
#include "symbols/demangle.h"

#define NO_SCAN_RECORD "the recording ends before the search"

void exact_store_deinit(struct exact_store *store)
{
    for (size_t i = 0; i < store->sites.count; i++)
        ARRAY_DEINIT(&store->sites.items[i].history.steps);
    for (size_t i = 0; i < store->owners.count; i++)
        ARRAY_DEINIT(&store->owners.items[i].history.steps);
    for (size_t i = 0; i < store->heaps.count; i++)
        ARRAY_DEINIT(&store->heaps.items[i].gauge.history.steps);
    for (size_t i = 0; i < store->calls.count; i++)
        ARRAY_DEINIT(&store->calls.items[i].history.steps);
    ARRAY_DEINIT(&store->sites);
    ARRAY_DEINIT(&store->owners);
    ARRAY_DEINIT(&store->heaps);
    ARRAY_DEINIT(&store->leaks);
    ARRAY_DEINIT(&store->bad_frees);
    ARRAY_DEINIT(&store->calls);
    ARRAY_DEINIT(&store->counts);
}

size_t history_count_before(const struct history *history, uint64_t time_ns)
{
    return time_ns > 0 ? SORTED_RANK(&history->steps, time_ns - 1) : 0;
}

const struct step *history_before(const struct history *history, uint64_t time_ns)
{
    static const struct step zeros;
    const size_t count = history_count_before(history, time_ns);

    return count > 0 ? &history->steps.items[count - 1] : &zeros;
}

/* A child that never exec'd has no record of its exit, but its search is made then. */
uint64_t process_heap_end_ns(const struct profile *profile, const struct process_heap *heap)
{
    uint64_t end_ns = MIN_OF(profile_process(profile, heap->process)->exit_ns,
                             profile_recording(profile, heap->recording)->to_ns);

    if (heap->scan.time_ns != 0 && heap->scan.moment != SCAN_WHILE_RUNNING)
        end_ns = MIN_OF(end_ns, heap->scan.time_ns);
    return MAX_OF(end_ns, history_before(&heap->gauge.history, TIME_NEVER)->time_ns + 1);
}

struct heap_totals heap_site_between(const struct heap_site *site, uint64_t from_ns, uint64_t to_ns)
{
    const struct heap_totals *first = &history_before(&site->history, from_ns)->heap;
    const struct heap_totals *last = &history_before(&site->history, MAX_OF(from_ns, to_ns))->heap;

    return (struct heap_totals){
        .allocations = last->allocations - first->allocations,
        .allocated_bytes = last->allocated_bytes - first->allocated_bytes,
        .frees = last->frees - first->frees,
        .freed_bytes = last->freed_bytes - first->freed_bytes,
        .short_lived = last->short_lived - first->short_lived,
        .at_peak_bytes = last->at_peak_bytes,
    };
}

struct call_totals exact_call_between(const struct exact_call *call, uint64_t from_ns,
                                      uint64_t to_ns)
{
    const struct call_totals *first = &history_before(&call->history, from_ns)->calls;
    const struct call_totals *last = &history_before(&call->history, MAX_OF(from_ns, to_ns))->calls;

    return (struct call_totals){
        .count = last->count - first->count,
        .shallow_ns = last->shallow_ns - first->shallow_ns,
        .shallow_bytes = last->shallow_bytes - first->shallow_bytes,
    };
}

/* The time on the profile's axis, which the recording is made to include. */
static uint64_t take_time(struct profile *profile, uint64_t time_ns)
{
    const uint64_t placed_ns = intake_time(profile, time_ns);

    intake_extend(profile, placed_ns, placed_ns + 1);
    return placed_ns;
}

static struct step last_step(const struct history *history)
{
    return *history_before(history, TIME_NEVER);
}

static void add_step(struct profile *profile, struct history *history, struct step step)
{
    step.time_ns = MAX_OF(step.time_ns, last_step(history).time_ns);
    (void)STORE_APPEND(profile, &history->steps, step);
}

/* The index that the recording's id has in one of the store's arrays, or ID_NONE. */
static uint32_t index_of(const struct profile *profile, uint64_t id, enum record_type type)
{
    return hash_map_get(&profile->intake.ids, id, type) - 1;
}

/* Files the item that was just appended, the `count`th, and gives its index. */
static uint32_t file_index(struct profile *profile, uint64_t id, enum record_type type,
                           size_t count)
{
    const bool filed = hash_map_put(&profile->intake.ids, id, type, (uint32_t)count);

    return store_check(profile, filed) ? (uint32_t)count - 1 : ID_NONE;
}

/* This and the next three give ID_NONE when memory runs out. */
static uint32_t heap_index(struct profile *profile, const struct record_process *process)
{
    const uint32_t known = index_of(profile, process->id, RECORD_HEAP);

    if (known != ID_NONE)
        return known;
    const struct process_heap added = {
        .process = intake_process(profile, process),
        .recording = store_newest_number(profile),
        .scan = { .moment = SCAN_NOT_MADE, .reason = NO_SCAN_RECORD },
    };
    if (profile->failed || !STORE_APPEND(profile, &profile->exact.heaps, added))
        return ID_NONE;
    return file_index(profile, process->id, RECORD_HEAP, profile->exact.heaps.count);
}

static uint32_t owner_index(struct profile *profile, uint32_t id)
{
    const uint32_t known = index_of(profile, id, RECORD_HEAP_OWNER);

    if (known != ID_NONE)
        return known;
    if (!STORE_APPEND(profile, &profile->exact.owners, (struct heap_gauge){ 0 }))
        return ID_NONE;
    return file_index(profile, id, RECORD_HEAP_OWNER, profile->exact.owners.count);
}

static uint32_t site_index(struct profile *profile, const struct record_heap_site *record)
{
    struct exact_store *store = &profile->exact;
    const uint32_t known = index_of(profile, record->id, RECORD_HEAP_SITE);

    if (known != ID_NONE)
        return known;
    struct heap_site added = { .id = record->id };
    added.site = intake_site(profile, record->thread, record->stack, CPU_UNKNOWN);
    added.heap = heap_index(profile, record->thread->process);
    added.owner = owner_index(profile, record->owner);
    if (profile->failed || !STORE_APPEND(profile, &store->sites, added))
        return ID_NONE;
    store->heaps.items[added.heap].gauge.site_count++;
    store->owners.items[added.owner].site_count++;
    return file_index(profile, record->id, RECORD_HEAP_SITE, store->sites.count);
}

static uint32_t call_index(struct profile *profile, const struct record_call *record)
{
    const uint32_t known = index_of(profile, record->id, RECORD_CALL);

    if (known != ID_NONE)
        return known;
    struct exact_call added = {
        .site = intake_site(profile, record->thread, record->stack, CPU_UNKNOWN),
        .call_site = ID_NONE,
        .timed = record->stack->caller || record->stack->end != STACK_NONE,
    };
    if (record->site->address != 0) {
        const struct site from = intake_site(profile, record->thread, record->site, CPU_UNKNOWN);
        added.call_site = profile->failed ? ID_NONE : profile->stacks.items[from.stack].location;
    }
    if (profile->failed || !STORE_APPEND(profile, &profile->exact.calls, added))
        return ID_NONE;
    return file_index(profile, record->id, RECORD_CALL, profile->exact.calls.count);
}

static void take_site(struct profile *profile, const struct record_heap_site *record)
{
    const uint32_t index = site_index(profile, record);

    if (index == ID_NONE)
        return;
    struct heap_site *site = &profile->exact.sites.items[index];
    const struct heap_totals had = last_step(&site->history).heap;
    /* No total may fall, and no more can be freed than was allocated, whatever a file says. */
    const uint64_t allocations = MAX_OF(record->allocations, had.allocations);
    const uint64_t bytes = MAX_OF(record->allocated_bytes, had.allocated_bytes);
    const struct step step = {
        .time_ns = take_time(profile, record->time_ns),
        .heap = { .allocations = allocations,
                  .allocated_bytes = bytes,
                  .frees = MIN_OF(MAX_OF(record->frees, had.frees), allocations),
                  .freed_bytes = MIN_OF(MAX_OF(record->freed_bytes, had.freed_bytes), bytes),
                  .short_lived = MAX_OF(record->short_lived, had.short_lived),
                  .at_peak_bytes = record->at_peak_bytes },
    };
    const uint64_t new_bytes = bytes - had.allocated_bytes;

    site->least_size = record->least_size;
    site->most_size = record->most_size;
    if (memcmp(&step.heap, &had, sizeof had) != 0)
        add_step(profile, &site->history, step);
    if (new_bytes > 0)
        store_check(profile, sample_set_add(&profile->samples[MEASURE_HEAP], step.time_ns,
                                            site->site, &new_bytes));
}

static void take_level(struct profile *profile, struct heap_gauge *gauge, uint32_t phase,
                       struct step step)
{
    const struct heap_level had = last_step(&gauge->history).level;
    struct heap_level *level = &step.level;

    /* The last record has the highest peak ever, which may be old news. */
    if (phase == PHASE_LAST && level->peak_bytes <= gauge->highest_bytes)
        level->peak_bytes = had.live_bytes;
    level->peak_bytes = MAX_OF(level->peak_bytes, level->live_bytes);
    gauge->highest_bytes = MAX_OF(gauge->highest_bytes, level->peak_bytes);
    if (level->peak_bytes != had.live_bytes || level->live_bytes != had.live_bytes ||
        level->live_blocks != had.live_blocks)
        add_step(profile, &gauge->history, step);
}

static void take_owner(struct profile *profile, const struct record_heap_owner *record)
{
    const uint32_t index = owner_index(profile, record->id);
    const struct step step = { take_time(profile, record->time_ns),
                               .level = { record->live_bytes, record->peak_bytes, 0 } };

    if (index != ID_NONE)
        take_level(profile, &profile->exact.owners.items[index], record->phase, step);
}

static void take_heap(struct profile *profile, const struct record_heap *record)
{
    const uint32_t index = heap_index(profile, record->process);
    const struct step step = {
        take_time(profile, record->time_ns),
        .level = { record->live_bytes, record->peak_bytes, record->live_blocks },
    };

    if (index == ID_NONE)
        return;
    struct process_heap *heap = &profile->exact.heaps.items[index];
    heap->missed = MAX_OF(heap->missed, record->missed);
    take_level(profile, &heap->gauge, record->phase, step);
}

static void take_leak(struct profile *profile, const struct record_heap_leak *record)
{
    const struct leak leak = {
        .site = intake_site(profile, record->thread, record->stack, CPU_UNKNOWN),
        .blocks = record->blocks,
        .bytes = record->bytes,
        .indirect_blocks = record->indirect_blocks,
        .indirect_bytes = record->indirect_bytes,
    };

    if (heap_index(profile, record->thread->process) != ID_NONE && !profile->failed)
        (void)STORE_APPEND(profile, &profile->exact.leaks, leak);
}

static void take_scan(struct profile *profile, const struct record_heap_scan *record)
{
    const uint32_t index = heap_index(profile, record->process);
    struct record_heap_scan scan = *record;

    scan.time_ns = take_time(profile, record->time_ns);
    scan.process = NULL;
    scan.moment = MIN_OF(record->moment, SCAN_NOT_MADE);
    scan.reason = store_text(profile, record->reason);
    if (index != ID_NONE)
        profile->exact.heaps.items[index].scan = scan;
}

static void take_bad_free(struct profile *profile, const struct record_bad_free *record)
{
    const struct bad_free bad = {
        .time_ns = take_time(profile, record->time_ns),
        .site = intake_site(profile, record->thread, record->stack, CPU_UNKNOWN),
        .kind = record->kind,
        .address = record->address,
        .site_id = record->site,
    };

    if (!profile->failed)
        (void)STORE_APPEND(profile, &profile->exact.bad_frees, bad);
}

static void take_call(struct profile *profile, const struct record_call *record)
{
    const uint32_t index = call_index(profile, record);

    if (index == ID_NONE)
        return;
    struct history *history = &profile->exact.calls.items[index].history;
    const struct call_totals had = last_step(history).calls;
    const struct step step = {
        .time_ns = take_time(profile, record->time_ns),
        .calls = { MAX_OF(record->count, had.count), MAX_OF(record->shallow_ns, had.shallow_ns),
                   (uint64_t)record->shallow_bytes },
    };
    if (memcmp(&step.calls, &had, sizeof had) != 0)
        add_step(profile, history, step);
}

/* "BINARY:FUNCTION" as a function of the profile, so that filters and groupings apply to it. */
static uint32_t counted_function(struct profile *profile, const char *name)
{
    const char *colon = strchr(name, ':');
    const int length = colon ? (int)MIN_OF(colon - name, NAME_MAX) : 0;
    char binary[NAME_MAX + 1];
    char room[DEMANGLE_MAX_BYTES];

    text_format(binary, sizeof binary, "%.*s", length, name);
    const struct function function = {
        .name = demangle(colon ? colon + 1 : name, room),
        .binary = colon ? store_binary(profile, binary, false) : ID_UNKNOWN,
        .named = true,
    };
    return profile->failed ? ID_NONE : store_function(profile, function, 0);
}

static void take_count(struct profile *profile, const struct record_count *record)
{
    const struct counted counted = {
        .time_ns = take_time(profile, record->time_ns),
        .duration_ns = MIN_OF(record->duration_ns, INTAKE_MAX_TIME_NS),
        .thread = intake_thread(profile, record->thread),
        .function = counted_function(profile, record->name),
        .count = record->count,
    };

    if (!profile->failed)
        (void)STORE_APPEND(profile, &profile->exact.counts, counted);
}

void exact_store_take(struct profile *profile, const struct record *record)
{
    switch (record->type) {
    case RECORD_HEAP_SITE:
        take_site(profile, &record->heap_site);
        break;
    case RECORD_HEAP_OWNER:
        take_owner(profile, &record->heap_owner);
        break;
    case RECORD_HEAP:
        take_heap(profile, &record->heap);
        break;
    case RECORD_HEAP_LEAK:
        take_leak(profile, &record->heap_leak);
        break;
    case RECORD_HEAP_SCAN:
        take_scan(profile, &record->heap_scan);
        break;
    case RECORD_BAD_FREE:
        take_bad_free(profile, &record->bad_free);
        break;
    case RECORD_CALL:
        take_call(profile, &record->call);
        break;
    case RECORD_COUNT:
        take_count(profile, &record->count);
        break;
    default:
        break;
    }
}

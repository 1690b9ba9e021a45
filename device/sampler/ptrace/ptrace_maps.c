#include "device/sampler/ptrace/ptrace_maps.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/sorted.h"
#include "base/text.h"
#include "device/sampler/procfs.h"

/* What the checks miss, such as a library in place of generated code, is found by reading anyway,
 * for a small part of the time. */
enum {
    READING_PAUSE_FACTOR = 200
};

struct reading {
    const struct ptrace_maps *before;
    struct ptrace_maps after;
    struct ptrace_outbox *outbox;
    uint64_t time_ns;
    size_t unchanged;
};

void ptrace_maps_deinit(struct ptrace_maps *maps)
{
    for (size_t i = 0; i < maps->told.count; i++)
        free(maps->told.items[i].path);
    ARRAY_DEINIT(&maps->told);
}

static struct told_mapping *find(const struct ptrace_maps *maps, uint64_t address)
{
    const size_t rank = SORTED_RANK(&maps->told, address);
    struct told_mapping *mapping = rank > 0 ? &maps->told.items[rank - 1] : NULL;

    return mapping && address - mapping->map.start < mapping->map.length ? mapping : NULL;
}

static bool is_same(const struct told_mapping *told, const struct event *event)
{
    return told->map.start == event->map.start && told->map.length == event->map.length &&
           told->map.offset == event->map.offset && told->map.inode == event->map.inode &&
           strcmp(told->path, event->text) == 0;
}

static void take_mapping(void *context, const struct event *found)
{
    struct reading *reading = context;
    const struct told_mapping *old = find(reading->before, found->map.start);
    struct event event = *found;

    event.time_ns = reading->time_ns;
    if (old && is_same(old, found))
        reading->unchanged++;
    else
        ptrace_outbox_put_event(reading->outbox, &event);

    char *path = strdup(found->text);
    struct told_mapping *told = path ? ARRAY_PUSH(&reading->after.told) : NULL;
    if (told)
        *told = (struct told_mapping){ .map = found->map, .path = path };
    else
        free(path);
}

void ptrace_maps_read(struct ptrace_maps *maps, struct ptrace_outbox *outbox,
                      const struct event *origin)
{
    const uint64_t start_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    const size_t known = maps->told.count;
    struct reading reading = { .before = maps, .outbox = outbox, .time_ns = origin->time_ns };

    if (maps->outbox_gaps != outbox->gaps)
        ptrace_maps_deinit(maps);
    procfs_read_maps(origin->pid, origin->tid, take_mapping, &reading);

    const uint64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns;
    reading.after.next_reading_ns = origin->time_ns + cost_ns * READING_PAUSE_FACTOR;
    reading.after.library_kb = maps->library_kb;
    reading.after.outbox_gaps = outbox->gaps;
    reading.after.displacements = maps->displacements + (reading.unchanged < known);
    ptrace_maps_deinit(maps);
    *maps = reading.after;
}

/* The link exists while a file is mapped at exactly that range, and costs far less than the list.
 */
static bool still_holds(struct told_mapping *mapping, const struct event *sample)
{
    char link[80];
    char path[PATH_MAX];

    if (!mapping || mapping->map.inode == 0 || mapping->checked_ns == sample->time_ns)
        return true;
    mapping->checked_ns = sample->time_ns;
    text_format(link, sizeof link, "/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64, sample->tid,
                mapping->map.start, mapping->map.start + mapping->map.length);

    const ssize_t length = readlink(link, path, sizeof path - 1);
    path[MAX_OF(length, 0)] = '\0';
    return strcmp(path, mapping->path) == 0;
}

/* A new library may show only among the callers, where its addresses look like any other number. */
static bool note_library_size(struct ptrace_maps *maps, uint32_t tid)
{
    const uint64_t before_kb = maps->library_kb;

    procfs_status_field(tid, "VmLib:", 10, &maps->library_kb);
    return maps->library_kb != before_kb;
}

/* Any register and any word of the stack may turn out to be a return address. */
static bool callers_still_hold(const struct ptrace_maps *maps, const struct event *event,
                               uint32_t word_bytes)
{
    const struct event_sample *sample = &event->sample;

    for (size_t i = 0; i < COUNT_OF(sample->registers->values); i++) {
        if (!still_holds(find(maps, sample->registers->values[i]), event))
            return false;
    }
    for (size_t at = 0; at + word_bytes <= sample->stack_size; at += word_bytes) {
        uint64_t address = 0;
        memcpy(&address, sample->stack + at, word_bytes);
        if (address != 0 && !still_holds(find(maps, address), event))
            return false;
    }
    return true;
}

void ptrace_maps_check(struct ptrace_maps *maps, struct ptrace_outbox *outbox,
                       const struct event *sample, uint32_t word_bytes)
{
    struct told_mapping *mapping = find(maps, sample->sample.address);
    const bool is_fresh =
        sample->time_ns < maps->next_reading_ns && maps->outbox_gaps == outbox->gaps;
    const bool has_new_code = sample->sample.registers && note_library_size(maps, sample->tid);

    if (!is_fresh || has_new_code || !mapping || !still_holds(mapping, sample) ||
        (sample->sample.registers && !callers_still_hold(maps, sample, word_bytes)))
        ptrace_maps_read(maps, outbox, sample);
}

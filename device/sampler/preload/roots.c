#include "device/sampler/preload/roots.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "device/sampler/maps_line.h"
#include "device/sampler/preload/shared_file.h"

enum {
    RED_ZONE_BYTES = 128, /* that x86-64 functions use below the stack pointer */
    LARGEST_GUARD_BYTES = 1 << 20,
    /* glibc's heaps for threads are this large, and aligned to their size. */
    WIDE_ARENA_BYTES = 64 << 20,
    NARROW_ARENA_BYTES = 1 << 20,
};

struct roots {
    struct marker *marker;
    const struct freeze *freeze;
    const struct shared_header *header;
    uint64_t exit_sp;
    uint64_t guard_end; /* of the latest region that could be a stack's guard */
};

/* Reading a device's memory can act on the device. */
static bool may_hold_roots(const struct maps_line *region)
{
    const char *path = region->path;
    const bool is_plain_memory =
        text_starts_with(path, "/dev/zero") || text_starts_with(path, "/dev/shm/") ||
        text_starts_with(path, "/SYSV") || text_starts_with(path, "/memfd:") ||
        text_starts_with(path, "/anon_hugepage") || text_starts_with(path, "[anon");

    if (region->rights[0] != 'r' || strcmp(path, "[heap]") == 0 || text_starts_with(path, "[v") ||
        text_starts_with(path, "/memfd:" SHARED_FILE_NAME " "))
        return false;
    return is_plain_memory || (region->rights[3] == 'p' && !text_starts_with(path, "/dev/") &&
                               !text_starts_with(path, "/sys/"));
}

/* Stacks */

static bool holds(const struct maps_line *region, uint64_t address)
{
    return address > region->start && address < region->end;
}

static uint64_t lowest_live_sp(const struct roots *roots, const struct maps_line *region)
{
    uint64_t lowest = holds(region, roots->exit_sp) ? roots->exit_sp : UINT64_MAX;

    for (size_t i = 0; i < roots->freeze->threads.count; i++) {
        const struct unwind_registers *registers = &roots->freeze->threads.items[i].registers;
        const uint64_t red_zone = registers->machine == RULE_MACHINE_AMD64 ? RED_ZONE_BYTES : 0;
        if (holds(region, registers->sp))
            lowest = MIN_OF(lowest, MAX_OF(registers->sp - red_zone, region->start));
    }
    return lowest;
}

static uint64_t live_start(const struct roots *roots, const struct maps_line *region)
{
    if (region->start != roots->guard_end && strcmp(region->path, "[stack]") != 0)
        return region->start;

    const uint64_t sp = lowest_live_sp(roots, region);
    if (sp != UINT64_MAX)
        return sp;
    for (size_t i = 0; i < SHARED_ENDED_THREADS; i++) {
        const struct shared_ended_thread *ended = &roots->header->ended_threads[i];
        uint32_t mark = 0;
        if (holds(region, ended->descriptor) &&
            remote_read(roots->marker->remote, ended->mark, &mark, sizeof mark) &&
            mark == SHARED_ENDED_MARK)
            return ended->descriptor;
    }
    return region->start;
}

/* Arenas */

/* The size of the glibc heap that starts at an aligned address, or 0. Its first words are its
 * arena, the heap before it, its size, and the size of its writable part. */
static uint64_t arena_bytes_at(const struct marker *marker, uint64_t address, uint64_t alignment)
{
    uint64_t words[4] = { 0 };
    uint32_t narrow[4] = { 0 };

    if (remote_page_state(marker->remote, address) == PAGE_UNTOUCHED)
        return 0;
    if (marker->word_size == sizeof words[0])
        remote_read(marker->remote, address, words, sizeof words);
    else
        remote_read(marker->remote, address, narrow, sizeof narrow);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] |= narrow[i];

    const uint64_t arena = words[0];
    const uint64_t previous = words[1];
    const uint64_t size = words[2];
    const uint64_t writable = words[3];
    const bool has_arena = previous == 0
                               ? arena - address < REMOTE_PAGE_BYTES
                               : previous % alignment == 0 && arena % alignment < REMOTE_PAGE_BYTES;
    return has_arena && size > 0 && size <= writable && writable <= alignment &&
                   (size | writable) % REMOTE_PAGE_BYTES == 0
               ? writable
               : 0;
}

static void read_region(const struct roots *roots, const struct maps_line *region)
{
    struct marker *marker = roots->marker;
    const uint64_t alignment = marker->word_size == 8 ? WIDE_ARENA_BYTES : NARROW_ARENA_BYTES;
    const char *name = text_file_name(region->path);

    marker->is_in_allocator = text_starts_with(name, "libc.so") || text_starts_with(name, "libc-");
    for (uint64_t at = live_start(roots, region); at < region->end && !marker->is_late;) {
        const uint64_t next = (at / alignment + 1) * alignment;
        if (at % alignment == 0)
            at += arena_bytes_at(marker, at, alignment);
        marker_read_roots(marker, at, MIN_OF(next, region->end), region->rights[1] == 'w');
        at = next;
    }
}

void roots_read(struct marker *marker, const struct freeze *freeze,
                const struct shared_header *header, uint64_t exit_sp)
{
    struct roots roots = { marker, freeze, header, exit_sp, 0 };
    struct maps_line region;
    char *line = NULL;
    size_t capacity = 0;

    for (size_t i = 0; i < freeze->threads.count; i++) {
        const struct unwind_registers *registers = &freeze->threads.items[i].registers;
        for (size_t j = 0; j < COUNT_OF(registers->values); j++)
            marker_follow(marker, registers->values[j]);
    }
    while (getline(&line, &capacity, remote_maps(marker->remote)) > 0) {
        if (!maps_line_parse(line, &region) || region.end > INT64_MAX)
            continue;
        if (may_hold_roots(&region))
            read_region(&roots, &region);
        else if (region.rights[0] == '-' && region.end - region.start <= LARGEST_GUARD_BYTES)
            roots.guard_end = region.end;
    }
    free(line);
}

#include "device/sampler/traces/memory_regions.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "device/sampler/maps_line.h"

enum {
    MOST_GUARD_BYTES = 64 << 10,
    MOST_LIBRARY_ZEROS_BYTES = 128 << 10, /* from this size on, malloc maps a block by itself */
};

struct area {
    uint64_t start;
    uint64_t end;
    uint64_t inode;
    uint64_t resident_bytes;
    char access[5]; /* "rwxp" */
    char path[48];  /* its start */
};

struct summing {
    struct memory_regions *out;
    uint64_t thread_stack_bytes;
    struct area before;
    /* The private parts of the file in hand are a binary's data if any part of it is code. */
    uint64_t file_inode;
    struct region_sum file_parts;
    bool file_has_code;
    unsigned binaries;
};

const char *memory_regions_name(enum region_kind kind)
{
    static const char *const names[REGION_KINDS] = {
        [REGION_CODE] = "code",     [REGION_DATA] = "data",         [REGION_HEAP] = "heap",
        [REGION_STACK] = "stack",   [REGION_FILE] = "mapped file",  [REGION_SHARED] = "shared",
        [REGION_DEVICE] = "device", [REGION_RESERVED] = "reserved", [REGION_KERNEL] = "kernel",
    };

    return names[kind];
}

static void add(struct region_sum *sum, struct region_sum part)
{
    sum->size_bytes += part.size_bytes;
    sum->resident_bytes += part.resident_bytes;
    sum->count += part.count;
}

static void end_file(struct summing *summing)
{
    add(&summing->out->sums[summing->file_has_code ? REGION_DATA : REGION_FILE],
        summing->file_parts);
    summing->binaries += summing->file_has_code;
    summing->file_parts = (struct region_sum){ 0 };
    summing->file_has_code = false;
}

static bool is_reserved(const struct area *area)
{
    return text_starts_with(area->access, "---");
}

/* Plain memory that the kernel keeps in a file of its own. */
static bool is_memory_file(const struct area *area)
{
    static const char *const starts[] = { "/dev/zero", "/dev/shm/",   "/dev/ashmem",   "/SYSV",
                                          "/memfd:",   "[anon_shmem", "/anon_hugepage" };

    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        if (text_starts_with(area->path, starts[i]))
            return true;
    }
    return false;
}

static bool follows_guard(const struct summing *summing, const struct area *area)
{
    const struct area *before = &summing->before;

    return before->end == area->start && before->inode == 0 && is_reserved(before) &&
           before->end - before->start <= MOST_GUARD_BYTES;
}

/* A binary's zeroed variables have no name: they follow its other ones. */
static bool is_zeroed_data(const struct summing *summing, const struct area *area)
{
    const struct area *before = &summing->before;

    return before->end == area->start && before->inode != 0 && before->access[1] == 'w' &&
           summing->file_has_code &&
           (summing->binaries == 0 || area->end - area->start <= MOST_LIBRARY_ZEROS_BYTES);
}

static enum region_kind kind_of(const struct summing *summing, const struct area *area)
{
    const char *path = area->path;

    if (is_reserved(area))
        return REGION_RESERVED;
    if (path[0] == '[' && strstr(path, "stack"))
        return REGION_STACK;
    if (path[0] == '[' && !text_starts_with(path, "[heap") && !text_starts_with(path, "[anon"))
        return REGION_KERNEL;
    if (area->access[2] == 'x' && !text_starts_with(path, "[heap"))
        return REGION_CODE;
    if (is_memory_file(area))
        return area->access[3] == 's' ? REGION_SHARED : REGION_HEAP;
    if (text_starts_with(path, "/dev/") || text_starts_with(path, "/dmabuf") ||
        text_starts_with(path, "anon_inode:"))
        return REGION_DEVICE;
    if (area->inode != 0)
        return REGION_FILE;
    if (!path[0] && follows_guard(summing, area))
        return REGION_STACK;
    return !path[0] && is_zeroed_data(summing, area) ? REGION_DATA : REGION_HEAP;
}

/* Before Linux 6.7, a thread's stack merges with a block of the heap that lies just above it. */
static void split_off_heap(struct summing *summing, struct region_sum *stack)
{
    struct region_sum heap = { .size_bytes = stack->size_bytes - summing->thread_stack_bytes,
                               .count = 1 };

    heap.resident_bytes = MIN_OF(stack->resident_bytes, heap.size_bytes);
    stack->size_bytes -= heap.size_bytes;
    stack->resident_bytes -= heap.resident_bytes;
    add(&summing->out->sums[REGION_HEAP], heap);
}

static void take_area(struct summing *summing, const struct area *area)
{
    const enum region_kind kind = kind_of(summing, area);
    struct region_sum part = { area->end - area->start, area->resident_bytes, 1 };

    if (area->inode != 0 && area->inode != summing->file_inode) {
        end_file(summing);
        summing->file_inode = area->inode;
    }
    summing->file_has_code |= kind == REGION_CODE && area->inode != 0;
    if (kind == REGION_STACK && !area->path[0] && part.size_bytes > summing->thread_stack_bytes)
        split_off_heap(summing, &part);

    const bool is_undecided = kind == REGION_FILE && area->access[3] == 'p';
    add(is_undecided ? &summing->file_parts : &summing->out->sums[kind], part);
    summing->before = *area;
}

static struct area area_of(const struct maps_line *line)
{
    struct area area = { .start = line->start, .end = line->end, .inode = line->inode };

    text_copy(area.access, sizeof area.access, line->rights);
    text_copy(area.path, sizeof area.path, line->path);
    return area;
}

bool memory_regions_parse(FILE *maps, uint64_t thread_stack_bytes, struct memory_regions *out)
{
    struct summing summing = { .out = out, .thread_stack_bytes = thread_stack_bytes };
    struct area area = { 0 };
    char *line = NULL;
    size_t capacity = 0;

    *out = (struct memory_regions){ 0 };
    while (getline(&line, &capacity, maps) > 0) {
        struct maps_line next;
        if (text_starts_with(line, "Rss:")) {
            area.resident_bytes = strtoull(line + strlen("Rss:"), NULL, 10) * 1024;
        } else if (maps_line_parse(line, &next)) {
            if (area.end != 0)
                take_area(&summing, &area);
            area = area_of(&next);
        }
    }
    free(line);
    if (area.end != 0)
        take_area(&summing, &area);
    end_file(&summing);
    return area.end != 0 && !ferror(maps);
}

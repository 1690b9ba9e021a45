#include "device/sampler/process_maps.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"

#define READING_PAUSE_NS (500 * NS_PER_MS)

struct reading {
    struct tasks *tasks;
    struct process *process;
    uint64_t now_ns;
    bool only_from_now;
};

struct comparison {
    const struct mapping *program; /* the oldest mapping of a file */
    bool found;
};

static void state(struct tasks *tasks, const struct mapping *mapping)
{
    if (tasks->states_mappings)
        journal_put(tasks->journal,
                    &(struct record){ .type = RECORD_MAPPING, .mapping = mapping->record });
}

static struct binary *use_binary(struct tasks *tasks, struct process *process,
                                 const struct event *event)
{
    if (!binaries_is_generated(event))
        return binaries_for_mapping(tasks->binaries, event);
    if (!process->generated) {
        process->generated = binaries_create(tasks->binaries, BINARY_ANONYMOUS, "[anon]", NULL);
        if (!process->generated)
            return NULL;
        jit_map_init(&process->generated->jit, process->record.pid, process->born_ns);
    }
    binary_use(process->generated);
    return process->generated;
}

/* One file may be two binaries, when we knew it once by its build ID and once by its inode. */
static bool show_the_same(const struct mapping *a, const struct mapping *b)
{
    const bool same_content =
        a->binary == b->binary ||
        (identity_matches(&a->binary->record.identity, &b->binary->record.identity) &&
         strcmp(a->binary->path, b->binary->path) == 0);

    return same_content && a->record.start - a->record.offset == b->record.start - b->record.offset;
}

static void add(const struct reading *reading, const struct event *event)
{
    struct tasks *tasks = reading->tasks;
    struct process *process = reading->process;
    const struct event_map *map = &event->map;
    struct mapping mapping = { .from = map->start, .to = map->start + map->length };

    mapping.binary = mapping.to > mapping.from ? use_binary(tasks, process, event) : NULL;
    if (!mapping.binary)
        return;
    mapping.record = (struct record_mapping){
        .process = &process->record,
        .binary = &mapping.binary->record,
        .start = map->start,
        .length = map->length,
        .offset = mapping.binary->record.kind == BINARY_ANONYMOUS ? map->start : map->offset,
        .time_ns = journal_time(tasks->journal, event->time_ns ? event->time_ns : reading->now_ns),
    };

    const struct mapping *old = address_space_next(&process->space, mapping.from);
    const bool overlaps = old && old->from < mapping.to;
    const bool agrees = overlaps && show_the_same(old, &mapping);
    const bool settles_doubt =
        overlaps && event->time_ns != 0 && event->time_ns < old->certain_from_ns;
    if (!agrees || settles_doubt || old->from > mapping.from || old->to < mapping.to) {
        if (reading->only_from_now || (overlaps && !agrees))
            mapping.certain_from_ns = reading->now_ns;
        mapping.record.id = ++tasks->last_mapping_id;
        if (!address_space_insert(&process->space, &mapping))
            journal_fail_memory(tasks->journal);
        /* A compiler maps its pages by the thousand; they are stated when they are sampled. */
        if (mapping.binary != process->generated)
            state(tasks, &mapping);
    }
    binary_release(mapping.binary);
}

void process_maps_add(struct tasks *tasks, struct process *process, const struct event *event)
{
    if (tasks->tracks_mappings)
        add(&(struct reading){ .tasks = tasks, .process = process }, event);
}

void process_maps_inherit(struct tasks *tasks, struct process *child, const struct process *parent,
                          uint64_t time_ns)
{
    for (size_t i = 0; i < parent->space.mappings.count; i++) {
        struct mapping mapping = parent->space.mappings.items[i];
        mapping.record.id = ++tasks->last_mapping_id;
        mapping.record.process = &child->record;
        mapping.record.time_ns = journal_time(tasks->journal, time_ns);
        if (!address_space_insert(&child->space, &mapping))
            journal_fail_memory(tasks->journal);
    }
}

/* The first thread may have exited, and then it has no memory to show. */
static bool visit_maps(const struct process *process, void (*visit)(void *, const struct event *),
                       void *context)
{
    const uint32_t pid = process->record.pid;

    if (procfs_read_maps(pid, pid, visit, context))
        return true;
    for (const struct thread *thread = process->threads; thread; thread = thread->next) {
        if (thread->ended_ns == 0 && thread->record.tid != pid)
            return procfs_read_maps(pid, thread->record.tid, visit, context);
    }
    return false;
}

static void add_from_proc(void *context, const struct event *event)
{
    add(context, event);
}

void process_maps_read(struct tasks *tasks, struct process *process, bool only_from_now)
{
    struct reading reading = { tasks, process, clock_now_ns(), only_from_now };

    if (tasks->tracks_mappings)
        visit_maps(process, add_from_proc, &reading);
}

static void look_for_program(void *context, const struct event *event)
{
    struct comparison *comparison = context;
    const struct record_mapping *program = &comparison->program->record;

    comparison->found |= event->map.start - event->map.offset == program->start - program->offset &&
                         text_starts_with(event->text, program->binary->path);
}

bool process_maps_still_hold(const struct tasks *tasks, const struct process *process)
{
    struct comparison comparison = { 0 };

    for (size_t i = 0; tasks->tracks_mappings && i < process->space.mappings.count; i++) {
        const struct mapping *mapping = &process->space.mappings.items[i];
        if (mapping->binary->record.kind == BINARY_FILE &&
            (!comparison.program || mapping->record.id < comparison.program->record.id))
            comparison.program = mapping;
    }
    return !comparison.program || !visit_maps(process, look_for_program, &comparison) ||
           comparison.found;
}

struct mapping *process_maps_find(const struct process *process, uint64_t address, uint64_t time_ns)
{
    struct mapping *mapping = address_space_find(&process->space, address);

    return mapping && mapping->certain_from_ns <= time_ns ? mapping : NULL;
}

struct mapping *process_maps_locate(struct tasks *tasks, struct process *process, uint64_t address,
                                    uint64_t time_ns)
{
    struct mapping *mapping = process_maps_find(process, address, time_ns);

    if (mapping || time_ns < process->next_reading_ns || !process_is_live(process))
        return mapping;
    process->next_reading_ns = clock_now_ns() + READING_PAUSE_NS;
    if (process_maps_still_hold(tasks, process))
        process_maps_read(tasks, process, false);
    return process_maps_find(process, address, time_ns);
}

void process_maps_state_all(struct tasks *tasks)
{
    for (size_t i = 0; i < tasks->processes.entries.count; i++) {
        const struct process *process = tasks->processes.entries.items[i].object;
        for (size_t j = 0; j < process->space.mappings.count; j++) {
            const struct mapping *mapping = &process->space.mappings.items[j];
            if (mapping->binary != process->generated)
                state(tasks, mapping);
        }
    }
}

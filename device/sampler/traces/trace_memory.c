/* The memory of each recorded process, and of the system. A process that has not changed costs one
 * read of its statm; its map is read only when that shows a change. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "device/sampler/process_copy.h"
#include "device/sampler/trace.h"
#include "device/sampler/traces/memory_regions.h"
#include "device/sampler/traces/sensor.h"

enum {
    MOST_OPEN_FILES = 256,
    USUAL_THREAD_STACK_BYTES = 8 << 20,
    /* For resident sizes the kernel walks the page tables, and the process may have to wait. */
    REGIONS_PAUSE_FACTOR = 200,
    INTERVALS_BETWEEN_RESIDENT_SIZES = 4,
    KILOBYTE = 1024,
};

/* Fields of /proc/PID/statm, in pages. */
enum {
    STATM_SIZE = 0,
    STATM_RESIDENT = 1,
    STATM_DATA = 5,
    STATM_FIELDS
};

struct watched_process {
    struct process_copy process;
    uint32_t tid; /* through which it is read: the first thread may exit before the others */
    int statm_fd;
    bool has_no_memory; /* a kernel thread, or on its way out */
    uint64_t pages[STATM_FIELDS];

    struct record_memory stored;
    bool is_stored;
    struct memory_regions regions;
    bool layout_is_stale; /* in `regions` */
    bool residence_is_stale;
    uint64_t next_layout_ns;
    uint64_t next_residence_ns;
};

struct memory {
    const struct trace_host *host;
    uint64_t page_bytes;
    struct object_map watched; /* by the record's id */
    size_t open_files;
    int meminfo_fd;
    struct record_system_memory system;
};

/* The system */

static void read_system(struct memory *memory, enum trace_moment moment, uint64_t now_ns)
{
    struct record_system_memory *stored = &memory->system;
    struct journal *journal = memory->host->journal;
    char text[256];

    sensor_read(memory->meminfo_fd, text, sizeof text);
    const int64_t total_kb = sensor_field(text, "MemTotal:");
    const int64_t free_kb = sensor_field(text, "MemAvailable:");
    if (free_kb < 0 || total_kb < free_kb)
        return;

    const struct record_system_memory before = *stored;
    stored->time_ns = journal_time(journal, now_ns);
    stored->free_bytes = (uint64_t)free_kb * KILOBYTE;
    stored->used_bytes = (uint64_t)(total_kb - free_kb) * KILOBYTE;
    if (trace_phase(moment, before.used_bytes == 0,
                    before.used_bytes != stored->used_bytes ||
                        before.free_bytes != stored->free_bytes,
                    &stored->phase))
        journal_put(journal,
                    &(struct record){ .type = RECORD_SYSTEM_MEMORY, .system_memory = *stored });
}

/* The files of a process */

static int open_part(const struct memory *memory, const struct watched_process *watched,
                     const char *name)
{
    return sensor_open("%s/proc/%" PRIu32 "/task/%" PRIu32 "/%s", memory->host->root,
                       watched->process.record.pid, watched->tid, name);
}

static void close_statm(struct memory *memory, struct watched_process *watched)
{
    memory->open_files -= watched->statm_fd >= 0;
    file_close(&watched->statm_fd);
}

static void choose_thread(struct memory *memory, struct watched_process *watched,
                          const struct process *process)
{
    const struct thread *thread = object_map_get(&memory->host->tasks->threads, watched->tid);

    if (thread && thread->process == process && thread->ended_ns == 0)
        return;
    close_statm(memory, watched);
    watched->has_no_memory = false;
    /* The oldest comes last. */
    for (thread = process->threads; thread; thread = thread->next) {
        if (thread->ended_ns == 0)
            watched->tid = thread->record.tid;
    }
}

static bool read_statm(struct memory *memory, struct watched_process *watched,
                       uint64_t pages[STATM_FIELDS])
{
    char text[160];
    char *at = text;

    if (watched->has_no_memory)
        return false;
    if (watched->statm_fd < 0) {
        watched->statm_fd = open_part(memory, watched, "statm");
        memory->open_files += watched->statm_fd >= 0;
    }
    const bool was_read = sensor_read(watched->statm_fd, text, sizeof text);
    for (size_t i = 0; i < STATM_FIELDS; i++)
        pages[i] = strtoull(at, &at, 10);
    watched->has_no_memory = was_read && pages[STATM_SIZE] == 0;
    if (pages[STATM_SIZE] == 0 || memory->open_files > MOST_OPEN_FILES)
        close_statm(memory, watched);
    return pages[STATM_SIZE] != 0;
}

static uint64_t thread_stack_bytes(uint32_t pid)
{
    struct rlimit limit;

    if (prlimit((pid_t)pid, RLIMIT_STACK, NULL, &limit) < 0 || limit.rlim_cur == RLIM_INFINITY)
        return USUAL_THREAD_STACK_BYTES;
    return MAX_OF(limit.rlim_cur, USUAL_THREAD_STACK_BYTES);
}

static bool read_map(const struct memory *memory, const struct watched_process *watched,
                     const char *name, struct memory_regions *out)
{
    int fd = open_part(memory, watched, name);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");

    if (!file) {
        file_close(&fd);
        return false;
    }
    const bool was_read =
        memory_regions_parse(file, thread_stack_bytes(watched->process.record.pid), out);
    fclose(file);
    /* The list of a process that exits meanwhile just ends early, before its stack. */
    return was_read && out->sums[REGION_STACK].count > 0;
}

/* Where the map is private, the kernel's own coarser sums stand in. */
static bool read_status(const struct memory *memory, struct watched_process *watched)
{
    struct buffer content = { 0 };
    int fd = open_part(memory, watched, "status");
    const char *text = sensor_read_all(fd, &content) ? (const char *)content.bytes : "";
    const int64_t data_kb = sensor_field(text, "VmData:");
    const int64_t stack_kb = sensor_field(text, "VmStk:");

    buffer_deinit(&content);
    file_close(&fd);
    if (data_kb < 0 || stack_kb < 0)
        return false;
    watched->stored.heap_bytes = (uint64_t)data_kb * KILOBYTE;
    watched->stored.stack_bytes = (uint64_t)stack_kb * KILOBYTE;
    return true;
}

/* Records */

static void put_process(const struct memory *memory, struct watched_process *watched,
                        uint32_t phase, uint64_t time_ns)
{
    struct journal *journal = memory->host->journal;

    watched->stored.time_ns = MAX_OF(watched->stored.time_ns, journal_time(journal, time_ns));
    watched->stored.phase = phase;
    watched->is_stored = true;
    journal_put(journal, &(struct record){ .type = RECORD_MEMORY, .memory = watched->stored });
}

static void store_regions(const struct memory *memory, struct watched_process *watched,
                          const struct memory_regions *regions, enum trace_moment moment,
                          uint64_t time_ns)
{
    for (enum region_kind kind = 0; kind < REGION_KINDS; kind++) {
        const struct region_sum before = watched->regions.sums[kind];
        const struct region_sum now = regions->sums[kind];
        const struct region_sum shown = now.count > 0 ? now : before;
        const bool has_changed = now.size_bytes != before.size_bytes ||
                                 now.resident_bytes != before.resident_bytes ||
                                 now.count != before.count;
        struct record record = { .type = RECORD_REGION };

        record.region = (struct record_region){
            .time_ns =
                MAX_OF(watched->stored.time_ns, journal_time(memory->host->journal, time_ns)),
            .phase = PHASE_GONE,
            .process = &watched->process.record,
            .kind = memory_regions_name(kind),
            .name = "",
            .size_bytes = shown.size_bytes,
            .resident_bytes = (int64_t)shown.resident_bytes,
            .count = shown.count,
        };
        if (now.count > 0
                ? trace_phase(moment, before.count == 0, has_changed, &record.region.phase)
                : before.count > 0)
            journal_put(memory->host->journal, &record);
    }
    watched->regions = *regions;
}

/* A process */

static bool regions_are_due(const struct watched_process *watched, enum trace_moment moment,
                            uint64_t now_ns)
{
    if (moment == TRACE_LAST)
        return watched->layout_is_stale || watched->residence_is_stale;
    return (watched->layout_is_stale && now_ns >= watched->next_layout_ns) ||
           (watched->residence_is_stale && now_ns >= watched->next_residence_ns);
}

static bool read_regions(const struct memory *memory, struct watched_process *watched,
                         struct memory_regions *out, uint64_t now_ns)
{
    const uint64_t interval_ns = memory->host->settings->memory_interval_ms * NS_PER_MS;
    const uint64_t cpu_before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    const bool was_read = read_map(memory, watched, "smaps", out);
    const uint64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;

    watched->layout_is_stale = watched->residence_is_stale = false;
    watched->next_layout_ns = now_ns + cost_ns * REGIONS_PAUSE_FACTOR;
    watched->next_residence_ns =
        MAX_OF(watched->next_layout_ns,
               now_ns + interval_ns * INTERVALS_BETWEEN_RESIDENT_SIZES - interval_ns / 2);
    return was_read;
}

/* Brings `watched->stored` up to date, and `regions` too when they are due. */
static void measure(struct memory *memory, struct watched_process *watched,
                    struct memory_regions *regions, enum trace_moment moment, uint64_t now_ns)
{
    uint64_t pages[STATM_FIELDS];
    struct memory_regions fresh;

    if (!read_statm(memory, watched, pages))
        return;
    const bool layout_has_changed = pages[STATM_SIZE] != watched->pages[STATM_SIZE] ||
                                    pages[STATM_DATA] != watched->pages[STATM_DATA];
    watched->layout_is_stale |= layout_has_changed;
    watched->residence_is_stale |= pages[STATM_RESIDENT] != watched->pages[STATM_RESIDENT];

    const bool has_regions =
        regions_are_due(watched, moment, now_ns) && read_regions(memory, watched, &fresh, now_ns);
    if (has_regions)
        *regions = fresh;
    if (has_regions || (layout_has_changed && read_map(memory, watched, "maps", &fresh))) {
        watched->stored.heap_bytes = fresh.sums[REGION_HEAP].size_bytes;
        watched->stored.stack_bytes = fresh.sums[REGION_STACK].size_bytes;
    } else if (layout_has_changed && !read_status(memory, watched)) {
        return; /* it has just exited */
    }
    memcpy(watched->pages, pages, sizeof pages);
    watched->stored.rss_bytes = pages[STATM_RESIDENT] * memory->page_bytes;
}

static void read_process(struct memory *memory, struct watched_process *watched,
                         enum trace_moment moment, uint64_t now_ns)
{
    const struct record_memory before = watched->stored;
    const struct record_memory *now = &watched->stored;
    struct memory_regions regions = watched->regions;
    uint32_t phase = 0;

    measure(memory, watched, &regions, moment, now_ns);
    if (watched->pages[STATM_SIZE] == 0)
        return;
    if (trace_phase(moment, !watched->is_stored,
                    now->rss_bytes != before.rss_bytes || now->heap_bytes != before.heap_bytes ||
                        now->stack_bytes != before.stack_bytes,
                    &phase))
        put_process(memory, watched, phase, now_ns);
    store_regions(memory, watched, &regions, moment, now_ns);
}

static struct watched_process *watch(struct memory *memory, const struct process *process)
{
    struct watched_process *watched = object_map_get(&memory->watched, process->record.id);

    if (!watched) {
        watched = calloc(1, sizeof *watched);
        if (!watched || !object_map_add(&memory->watched, process->record.id, watched)) {
            free(watched);
            journal_fail_memory(memory->host->journal);
            return NULL;
        }
        watched->statm_fd = -1;
        watched->stored.process = &watched->process.record;
    }
    process_copy_take(&watched->process, process);
    choose_thread(memory, watched, process);
    return watched;
}

static void forget_ended(struct memory *memory, uint64_t now_ns)
{
    static const struct memory_regions none;
    const struct tasks *tasks = memory->host->tasks;

    for (size_t i = memory->watched.entries.count; i-- > 0;) {
        struct watched_process *watched = memory->watched.entries.items[i].object;
        if (process_copy_find(&watched->process, tasks))
            continue;

        const uint64_t end_ns = process_copy_end_ns(&watched->process, tasks, now_ns);
        if (watched->is_stored)
            put_process(memory, watched, PHASE_GONE, end_ns);
        store_regions(memory, watched, &none, TRACE_DUE, end_ns);
        close_statm(memory, watched);
        object_map_remove(&memory->watched, watched->process.record.id);
        free(watched);
    }
}

static uint64_t read_memory(void *trace, enum trace_moment moment, uint64_t now_ns)
{
    struct memory *memory = trace;
    const struct object_map *processes = &memory->host->tasks->processes;

    read_system(memory, moment, now_ns);
    forget_ended(memory, now_ns);
    for (size_t i = 0; i < processes->entries.count; i++) {
        const struct process *process = processes->entries.items[i].object;
        struct watched_process *watched = process_is_live(process) ? watch(memory, process) : NULL;
        if (watched)
            read_process(memory, watched, moment, now_ns);
    }
    return trace_next_ns(memory->host, memory->host->settings->memory_interval_ms, now_ns);
}

static void close_memory(void *trace)
{
    struct memory *memory = trace;

    for (size_t i = 0; i < memory->watched.entries.count; i++) {
        close_statm(memory, memory->watched.entries.items[i].object);
        free(memory->watched.entries.items[i].object);
    }
    object_map_deinit(&memory->watched);
    file_close(&memory->meminfo_fd);
    free(memory);
}

static void *open_memory(const struct trace_host *host, bool *fatal, struct error *err)
{
    struct memory *memory = trace_allocate(sizeof *memory, fatal, err);
    char smaps[PATH_MAX];

    if (!memory)
        return NULL;
    memory->host = host;
    memory->page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
    memory->meminfo_fd = sensor_open("%s/proc/meminfo", host->root);
    if (memory->meminfo_fd < 0) {
        error_set(err, "/proc/meminfo cannot be read; mount -t proc proc /proc");
        close_memory(memory);
        return NULL;
    }
    text_format(smaps, sizeof smaps, "%s/proc/self/smaps", host->root);
    if (access(smaps, F_OK) < 0)
        journal_notice(host->journal, "the memory trace has no regions; they need a kernel with "
                                      "CONFIG_PROC_PAGE_MONITOR");
    return memory;
}

static void describe_memory(const void *trace, char *out, size_t size)
{
    (void)trace;
    text_copy(out, size, "each process, and the system");
}

static bool wants_memory(const struct settings *settings)
{
    return settings->memory;
}

const struct trace_ops memory_trace = {
    .name = "memory",
    .is_wanted = wants_memory,
    .open = open_memory,
    .read = read_memory,
    .close = close_memory,
    .describe = describe_memory,
    .is_paced = true,
};

#include "device/sampler/traces/count_events.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "device/sampler/device_info.h"
#include "device/sampler/perf/perf_layout.h"

enum {
    MEMORY_PER_RING_BYTE = 64, /* the rings take at most this part of the device's memory */
    LARGEST_RING_BYTES = 8 << 20,
    SMALLEST_RING_BYTES = 64 << 10,
    BUSY_RING_PART = 16,
    MOST_ATTACH_PASSES = 8,
    /* Within a sample, which starts with a header, the pid and tid, and the time. */
    TIME_AT = 16,
    RAW_SIZE_AT = 24,
    RAW_AT = 28,
    LOST_COUNT_AT = 16,
};

static int explain(struct error *err)
{
    const char *remedy = "the kernel may be unable to probe one of the functions; name fewer";

    if (errno == EACCES || errno == EPERM)
        remedy = "run as root";
    else if (errno == EMFILE || errno == ENFILE)
        remedy = "raise ulimit -n, or record the whole system";
    else if (errno == ENOSYS || errno == ENOENT)
        remedy = "use a kernel with CONFIG_PERF_EVENTS";
    else if (errno == ENOMEM)
        remedy = "free some memory";
    return error_set(err, "the kernel refuses to count (%s); %s", strerror(errno), remedy);
}

static int open_ring(struct count_ring *ring, size_t bytes)
{
    const size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    const struct perf_event_attr attr = perf_layout_ring_owner(UINT32_MAX);

    ring->owner_fd = perf_layout_open(&attr, 0, ring->cpu);
    if (ring->owner_fd < 0)
        return -1;
    while (perf_ring_map(&ring->ring, ring->owner_fd, perf_ring_size(bytes, page_bytes)) < 0) {
        bytes /= 2;
        if (bytes < SMALLEST_RING_BYTES)
            return -1;
    }
    return 0;
}

static int open_rings(struct count_events *events)
{
    struct pid_list cpus = { 0 };
    int result = procfs_list_cpus("present", &cpus) ? 0 : -1;
    const uint64_t share =
        device_info_memory_bytes() / MEMORY_PER_RING_BYTE / MAX_OF(cpus.ids.count, 1);
    const size_t bytes = (size_t)MIN_OF(MAX_OF(share, SMALLEST_RING_BYTES), LARGEST_RING_BYTES);

    for (size_t i = 0; result == 0 && i < cpus.ids.count; i++) {
        struct count_ring *ring = ARRAY_PUSH(&events->rings);
        if (ring)
            ring->cpu = (int32_t)cpus.ids.items[i];
        result = ring ? open_ring(ring, bytes) : -1;
    }
    ARRAY_DEINIT(&cpus.ids);
    return result;
}

static struct perf_event_attr attr_of(const struct count_events *events,
                                      const struct count_source *source, enum recording_scope scope)
{
    /* System calls are numbered by word size, which comes with any register of the user's. */
    const bool asks_word_size = source->is_syscall && !events->lacks_word_size;

    return (struct perf_event_attr){
        .type = PERF_TYPE_TRACEPOINT,
        .size = sizeof(struct perf_event_attr),
        .config = source->event.id,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_RAW |
                       (asks_word_size ? PERF_SAMPLE_REGS_USER : 0),
        .sample_regs_user = asks_word_size,
        .disabled = 1,
        .inherit = scope != SCOPE_SYSTEM,
        .enable_on_exec = scope == SCOPE_COMMAND,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

static int add_writer(struct count_events *events, const struct count_source *source,
                      const struct count_ring *ring, enum recording_scope scope, int32_t tid)
{
    struct perf_event_attr attr = attr_of(events, source, scope);

    if (!ARRAY_RESERVE(&events->writers, events->writers.count + 1))
        return -1;
    int fd = perf_layout_open(&attr, tid, ring->cpu);
    if (fd < 0 && errno == EINVAL && attr.sample_regs_user) {
        events->lacks_word_size = true;
        attr = attr_of(events, source, scope);
        fd = perf_layout_open(&attr, tid, ring->cpu);
    }
    if (fd < 0)
        return errno == ESRCH || errno == ENODEV ? 0 : -1; /* it has ended, or is offline */
    events->writers.items[events->writers.count++] = fd;
    if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->owner_fd) < 0 ||
        (source->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, source->filter) < 0))
        return -1;
    return scope == SCOPE_COMMAND ? 0 : ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
}

/* A tid of -1 is the whole system. */
static int attach(struct count_events *events, enum recording_scope scope, int32_t tid)
{
    for (size_t i = 0; i < events->sources.count; i++) {
        for (size_t j = 0; j < events->rings.count; j++) {
            if (add_writer(events, &events->sources.items[i], &events->rings.items[j], scope, tid) <
                0)
                return -1;
        }
    }
    return 0;
}

static void close_writers(struct count_events *events, size_t kept)
{
    while (events->writers.count > kept)
        file_close(&events->writers.items[--events->writers.count]);
}

static bool has_new_thread(uint32_t pid, const struct pid_list *before)
{
    struct pid_list after = { 0 };
    size_t at = 0;

    /* The kernel lists threads in the order of their birth. */
    procfs_list_threads(pid, &after);
    for (size_t i = 0; i < before->ids.count && at < after.ids.count; i++)
        at += before->ids.items[i] == after.ids.items[at];
    const bool has_new = at < after.ids.count;
    ARRAY_DEINIT(&after.ids);
    return has_new;
}

/* A thread that is born meanwhile may or may not inherit events, so then all is done again. */
static int attach_process(struct count_events *events, const struct trace_host *host, uint32_t pid)
{
    const size_t kept = events->writers.count;
    struct pid_list threads = { 0 };
    bool settled = false;
    int result = 0;

    for (unsigned pass = 0; pass < MOST_ATTACH_PASSES && result == 0 && !settled; pass++) {
        close_writers(events, kept);
        procfs_list_threads(pid, &threads);
        for (size_t i = 0; result == 0 && i < threads.ids.count; i++)
            result = attach(events, host->scope, (int32_t)threads.ids.items[i]);
        settled = result == 0 && !has_new_thread(pid, &threads);
    }
    if (result == 0 && !settled)
        journal_notice(host->journal, "threads that pid %u made as counting began may be left out",
                       (unsigned)pid);
    ARRAY_DEINIT(&threads.ids);
    return result;
}

/* The kernel keeps a probe in a process only while an event names one of its threads. But a parent
 * and its child swap their events at a switch, and the child's exit then takes the parent's probes
 * away. An event of the whole system, which counts nothing, keeps them in place. */
static int hold_probes(struct count_events *events, const struct count_source *source)
{
    const struct perf_event_attr attr = attr_of(events, source, SCOPE_SYSTEM);
    int fd = -1;

    if (!ARRAY_RESERVE(&events->holders, events->holders.count + 1))
        return -1;
    errno = ENODEV;
    for (size_t i = 0; fd < 0 && errno == ENODEV && i < events->rings.count; i++)
        fd = perf_layout_open(&attr, -1, events->rings.items[i].cpu);
    if (fd >= 0)
        events->holders.items[events->holders.count++] = fd;
    return fd < 0 ? -1 : 0;
}

int count_events_open(struct count_events *events, const struct trace_host *host, struct error *err)
{
    const struct pid_list *pids = &host->target->pids;

    if (open_rings(events) < 0)
        return explain(err);
    for (size_t i = 0; i < events->sources.count; i++) {
        const struct count_source *source = &events->sources.items[i];
        if (!hash_map_put(&events->source_numbers, source->event.id, 0, (uint32_t)i + 1))
            return error_no_memory(err);
        if (!source->is_syscall && hold_probes(events, source) < 0)
            return explain(err);
    }
    if (host->scope == SCOPE_SYSTEM)
        return attach(events, SCOPE_SYSTEM, -1) < 0 ? explain(err) : 0;
    for (size_t i = 0; i < pids->ids.count; i++) {
        if (attach_process(events, host, pids->ids.items[i]) < 0)
            return explain(err);
    }
    return 0;
}

void count_events_deinit(struct count_events *events)
{
    close_writers(events, 0);
    for (size_t i = 0; i < events->holders.count; i++)
        file_close(&events->holders.items[i]);
    for (size_t i = 0; i < events->rings.count; i++) {
        perf_ring_unmap(&events->rings.items[i].ring);
        file_close(&events->rings.items[i].owner_fd);
    }
    ARRAY_DEINIT(&events->sources);
    ARRAY_DEINIT(&events->rings);
    ARRAY_DEINIT(&events->writers);
    ARRAY_DEINIT(&events->holders);
    hash_map_deinit(&events->source_numbers);
}

/* A field of the kernel's, in the machine's byte order. 0 when it lies past the end. */
static uint64_t field_at(const uint8_t *record, size_t size, size_t offset, size_t width)
{
    union {
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
    } field = { .u64 = 0 };

    if (width <= sizeof field && offset <= size && width <= size - offset)
        memcpy(&field, record + offset, width);
    if (width == sizeof field.u16)
        return field.u16;
    return width == sizeof field.u32 ? field.u32 : field.u64;
}

/* A raw record starts with the 16-bit number of its tracepoint. */
static bool decode(const struct count_events *events, const uint8_t *record, size_t size,
                   struct count_hit *hit)
{
    const uint64_t own_abi =
        sizeof(void *) == 8 ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32;
    const size_t ids_at = sizeof(struct perf_event_header);
    const uint32_t known =
        hash_map_get(&events->source_numbers, field_at(record, size, RAW_AT, sizeof(uint16_t)), 0);

    if (known == 0)
        return false;
    const struct count_source *source = &events->sources.items[known - 1];
    const struct tracefs_event *event = &source->event;
    const size_t abi_at = RAW_AT + (size_t)field_at(record, size, RAW_SIZE_AT, sizeof(uint32_t));
    const uint64_t abi = field_at(record, size, abi_at, sizeof(uint64_t));
    *hit = (struct count_hit){
        .pid = (uint32_t)field_at(record, size, ids_at, sizeof(uint32_t)),
        .tid = (uint32_t)field_at(record, size, ids_at + sizeof(uint32_t), sizeof(uint32_t)),
        .time_ns = clock_from_kernel_ns(field_at(record, size, TIME_AT, sizeof(uint64_t))),
        .number = source->number,
        .is_syscall = source->is_syscall,
        .is_foreign = abi != PERF_SAMPLE_REGS_ABI_NONE && abi != own_abi,
    };
    if (event->field_size > 0)
        hit->number =
            (uint32_t)field_at(record, size, RAW_AT + event->field_offset, event->field_size);
    return true;
}

bool count_events_drain(struct count_events *events, uint64_t until_ns,
                        void (*visit)(void *context, const struct count_hit *hit), void *context)
{
    bool busy = false;

    for (size_t i = 0; i < events->rings.count; i++) {
        struct perf_ring *ring = &events->rings.items[i].ring;
        struct perf_event_header header;
        struct count_hit hit;

        busy |= perf_ring_refresh(ring) > ring->size / BUSY_RING_PART;
        for (; perf_ring_peek(ring, &header); perf_ring_release(ring, header.size)) {
            if (header.type == PERF_RECORD_LOST)
                events->hits_lost += perf_ring_word(ring, LOST_COUNT_AT);
            if (header.type != PERF_RECORD_SAMPLE)
                continue;
            if (clock_from_kernel_ns(perf_ring_word(ring, TIME_AT)) >= until_ns)
                break;
            events->hits_seen++;
            if (decode(events, perf_ring_record(ring, header.size, events->scratch), header.size,
                       &hit))
                visit(context, &hit);
        }
    }
    return busy;
}

void count_events_stop(const struct count_events *events)
{
    for (size_t i = 0; i < events->writers.count; i++)
        ioctl(events->writers.items[i], PERF_EVENT_IOC_DISABLE, 0);
}

void count_events_settle_losses(struct count_events *events)
{
    uint64_t all = 0;

    for (size_t i = 0; i < events->writers.count; i++) {
        uint64_t count = 0;
        if (file_read(events->writers.items[i], &count, sizeof count) == sizeof count)
            all += count;
    }
    events->hits_lost = MAX_OF(events->hits_lost, all - MIN_OF(all, events->hits_seen));
}

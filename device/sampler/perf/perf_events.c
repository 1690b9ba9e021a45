#include "device/sampler/perf/perf_events.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "device/sampler/procfs.h"

enum {
    PLAIN_RING_BYTES = 128 * 1024, /* four seconds of samples, or 150 execs */
    STACK_RING_BYTES = 2 * 1024 * 1024,
    SMALLEST_RING_BYTES = 16 * 1024,
    FEWEST_STACKS_IN_RING = 8,
    SPARE_DESCRIPTORS = 64,
    MOST_ATTACH_PASSES = 16,
};

int perf_events_paranoia(void)
{
    char level[16];

    if (file_read_text("/proc/sys/kernel/perf_event_paranoid", level, sizeof level) <= 0)
        return INT_MIN;
    return (int)strtol(level, NULL, 10);
}

int perf_events_explain_denial(struct error *err)
{
    const int cause = errno;
    const int level = perf_events_paranoia();

    if (cause == ENOENT || cause == EINVAL || (cause == ENOSYS && level == INT_MIN))
        return error_set(err,
                         "this kernel has no usable perf events (%s); use Linux 4.4 or newer "
                         "with CONFIG_PERF_EVENTS",
                         strerror(cause));
    if (level > PARANOIA_FOR_OWN_PROGRAMS && cause == EACCES)
        return error_set(
            err,
            "perf events are denied (kernel.perf_event_paranoid is %d); run %s, or have "
            "root run: sysctl -w kernel.perf_event_paranoid=1",
            level, geteuid() == 0 ? "with CAP_SYS_ADMIN" : "as root");
    return error_set(err,
                     "perf events are denied by a container or a security policy (%s); let it call "
                     "perf_event_open (for Docker, --cap-add PERFMON)",
                     strerror(cause));
}

static int explain_failure(const char *what, struct error *err)
{
    const int cause = errno;
    const char *remedy = "'piprof doctor' shows what this device allows";

    if (cause == EMFILE || cause == ENFILE)
        remedy = "raise ulimit -n, or record the whole system";
    else if (cause == EACCES || cause == EPERM)
        remedy = "run as root";
    return error_set(err, "cannot sample %s: %s; %s", what, strerror(cause), remedy);
}

bool perf_events_may_sample_system(void)
{
    const struct perf_event_attr attr = perf_layout_ring_owner(0);
    int fd = perf_layout_open(&attr, -1, 0);
    const bool allowed = fd >= 0 || (errno != EACCES && errno != EPERM);

    file_close(&fd);
    return allowed;
}

/* Rings */

static void close_ring(struct perf_channel *channel)
{
    perf_ring_unmap(&channel->ring);
    file_close(&channel->owner_fd);
}

/* A mapping wakes us at once, to open its file while the process lives. A wake-up costs as much as
 * many samples, but a small ring, or one for bursts of waits, needs more time in hand. */
static uint32_t wake_bytes(enum perf_stream stream, uint32_t size)
{
    if (stream == STREAM_TASKS)
        return 1;
    return stream == STREAM_SAMPLES && size >= STACK_RING_BYTES ? size / 2 : size / 4 + size / 16;
}

static int open_ring(struct perf_channel *channel, size_t bytes)
{
    const uint32_t size = perf_ring_size(bytes, (size_t)sysconf(_SC_PAGESIZE));
    const struct perf_event_attr attr = perf_layout_ring_owner(wake_bytes(channel->stream, size));

    channel->owner_fd = perf_layout_open(&attr, 0, (int32_t)channel->cpu);
    return channel->owner_fd < 0 ? -1 : perf_ring_map(&channel->ring, channel->owner_fd, size);
}

static int open_rings_up_to(struct perf_events *events, size_t most_bytes)
{
    for (size_t i = 0; i < events->channels.count; i++)
        close_ring(&events->channels.items[i]);
    for (size_t i = 0; i < events->channels.count; i++) {
        struct perf_channel *channel = &events->channels.items[i];
        const bool has_stacks = perf_layout_has_stacks(&events->layout, channel->stream);
        if (open_ring(channel, has_stacks ? most_bytes : MIN_OF(most_bytes, PLAIN_RING_BYTES)) < 0)
            return -1;
    }
    return 0;
}

/* An ordinary user may lock little memory, and shares that with every other recording. */
static int open_rings(struct perf_events *events, struct journal *journal, struct error *err)
{
    size_t bytes = STACK_RING_BYTES;

    while (open_rings_up_to(events, bytes) < 0) {
        if (errno != EPERM && errno != ENOMEM)
            return explain_failure("this device", err);
        bytes /= 2;
        if (bytes < SMALLEST_RING_BYTES)
            return error_set(err, "no more memory may be locked for sampling; end another "
                                  "recording, or raise ulimit -l");
    }
    events->layout.stack_bytes =
        (uint32_t)MIN_OF(bytes / FEWEST_STACKS_IN_RING, EVENT_MOST_STACK_BYTES);
    if (events->layout.stacks && events->layout.stack_bytes < EVENT_MOST_STACK_BYTES)
        journal_notice(journal, "little memory may be locked, so deep stacks will be cut; raise "
                                "ulimit -l");
    return 0;
}

static int plan_channels(struct perf_events *events, bool off_cpu, struct error *err)
{
    const enum perf_stream first = events->layout.tasks_in_samples ? STREAM_SAMPLES : STREAM_TASKS;
    struct pid_list cpus = { 0 };
    int result = 0;

    events->channels_per_cpu = (size_t)(off_cpu ? STREAM_COUNT : STREAM_WAITS) - first;
    if (!procfs_list_cpus("present", &cpus))
        result = error_set(err, "cannot list the CPUs; mount /proc and /sys");
    else if (!ARRAY_RESERVE(&events->channels, cpus.ids.count * events->channels_per_cpu))
        result = error_no_memory(err);

    for (size_t i = 0; result == 0 && i < cpus.ids.count * events->channels_per_cpu; i++) {
        events->channels.items[events->channels.count++] = (struct perf_channel){
            .stream = (enum perf_stream)(first + i % events->channels_per_cpu),
            .cpu = cpus.ids.items[i / events->channels_per_cpu],
            .owner_fd = -1,
        };
    }
    ARRAY_DEINIT(&cpus.ids);
    return result;
}

/* Events */

static int add_writer(struct perf_events *events, struct perf_channel *channel, int32_t tid)
{
    const struct perf_event_attr attr = perf_layout_attr(&events->layout, channel->stream);
    uint64_t id = 0;

    if (!ARRAY_RESERVE(&channel->writers, channel->writers.count + 1))
        return -1;
    const int fd = perf_layout_open(&attr, tid, (int32_t)channel->cpu);
    if (fd < 0)
        return -1;
    channel->writers.items[channel->writers.count++] = fd;

    if (events->layout.with_ids && ioctl(fd, PERF_EVENT_IOC_ID, &id) == 0 &&
        !hash_map_put(&events->attachments, id, 0, events->attached_threads))
        return -1;
    return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, channel->owner_fd);
}

static void close_writers(struct perf_channel *channel)
{
    while (channel->writers.count > 0)
        file_close(&channel->writers.items[--channel->writers.count]);
}

int perf_events_attach_cpu(struct perf_events *events, struct perf_channel *first)
{
    for (size_t i = 0; i < events->channels_per_cpu; i++) {
        if (add_writer(events, &first[i], -1) < 0) {
            perf_events_detach_cpu(events, first);
            return -1;
        }
    }
    return 0;
}

void perf_events_detach_cpu(const struct perf_events *events, struct perf_channel *first)
{
    for (size_t i = 0; i < events->channels_per_cpu; i++)
        close_writers(&first[i]);
}

static int attach_thread(struct perf_events *events, uint32_t tid)
{
    events->attached_threads++;
    for (size_t i = 0; i < events->channels.count; i++) {
        if (add_writer(events, &events->channels.items[i], (int32_t)tid) < 0)
            return -1;
    }
    return 0;
}

/* Attaches the threads that `seen` lacks, and returns how many there were. */
static int attach_new_threads(struct perf_events *events, uint32_t pid, struct hash_map *seen)
{
    struct pid_list threads = { 0 };
    int count = 0;

    if (!procfs_list_threads(pid, &threads) && errno == EMFILE)
        count = -1;
    for (size_t i = 0; i < threads.ids.count && count >= 0; i++) {
        const uint32_t tid = threads.ids.items[i];
        if (hash_map_get(seen, tid, 0))
            continue;
        if (!hash_map_put(seen, tid, 0, 1) || (attach_thread(events, tid) < 0 && errno != ESRCH))
            count = -1;
        else
            count++;
    }
    ARRAY_DEINIT(&threads.ids);
    return count;
}

/* A thread born meanwhile inherits events only if its parent had them already, so the list is read
 * until it brings nothing new. Some threads are then covered twice; see `attachment`. */
static int attach_process(struct perf_events *events, uint32_t pid)
{
    struct hash_map seen = { 0 };
    int found = 1;

    for (unsigned pass = 0; pass < MOST_ATTACH_PASSES && found > 0; pass++)
        found = attach_new_threads(events, pid, &seen);
    hash_map_deinit(&seen);
    return found < 0 ? -1 : 0;
}

static int attach_processes(struct perf_events *events, const struct backend_request *request,
                            struct error *err)
{
    for (size_t i = 0; i < request->pids->ids.count; i++) {
        const uint32_t pid = request->pids->ids.items[i];
        char what[32];

        if (attach_process(events, pid) == 0)
            continue;
        if (request->best_effort && (errno == EACCES || errno == EPERM))
            continue;
        text_format(what, sizeof what, "pid %" PRIu32, pid);
        return explain_failure(what, err);
    }
    return 0;
}

/* Each thread takes a descriptor for each stream of each CPU. */
static bool descriptors_are_short(const struct backend_request *request)
{
    const uint64_t streams = request->off_cpu ? STREAM_COUNT : STREAM_WAITS;
    struct pid_list list = { 0 };
    struct rlimit limit = { 0 };
    uint64_t threads = 1;

    for (size_t i = 0; i < request->pids->ids.count; i++) {
        procfs_list_threads(request->pids->ids.items[i], &list);
        threads += list.ids.count;
    }
    procfs_list_cpus("present", &list);
    const uint64_t needed = threads * list.ids.count * streams + SPARE_DESCRIPTORS;
    ARRAY_DEINIT(&list.ids);
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && needed > limit.rlim_cur;
}

int perf_events_init(struct perf_events *events, const struct backend_request *request,
                     enum backend_refusal *refusal, struct error *err)
{
    events->layout = (struct perf_layout){
        .period_ns = request->period_ns,
        .inherit = request->scope != SCOPE_SYSTEM,
        .from_exec = request->scope == SCOPE_COMMAND,
        .mappings = request->mappings,
        .stacks = request->stacks,
        .with_ids = request->scope == SCOPE_PROCESSES,
        .tasks_in_samples = request->scope == SCOPE_PROCESSES && descriptors_are_short(request),
    };
    if (perf_layout_probe(&events->layout) < 0) {
        if (errno == EMFILE || errno == ENFILE)
            return explain_failure("this device", err);
        *refusal = REFUSED_KERNEL;
        return perf_events_explain_denial(err);
    }
    if (request->scope == SCOPE_SYSTEM && !perf_events_may_sample_system()) {
        *refusal = REFUSED_SYSTEM;
        return explain_failure("the whole system", err);
    }
    if (!events->layout.kernel)
        journal_notice(request->journal,
                       "time in the kernel is left out%s; to include it, run as root or set "
                       "kernel.perf_event_paranoid to 1",
                       request->off_cpu ? ", and waits have no stacks" : "");

    if (plan_channels(events, request->off_cpu, err) < 0 ||
        open_rings(events, request->journal, err) < 0)
        return -1;
    return attach_processes(events, request, err);
}

void perf_events_deinit(struct perf_events *events)
{
    for (size_t i = 0; i < events->channels.count; i++) {
        struct perf_channel *channel = &events->channels.items[i];
        close_writers(channel);
        ARRAY_DEINIT(&channel->writers);
        close_ring(channel);
    }
    ARRAY_DEINIT(&events->channels);
    hash_map_deinit(&events->attachments);
}

void perf_events_disable(const struct perf_events *events)
{
    for (size_t i = 0; i < events->channels.count; i++) {
        const struct perf_channel *channel = &events->channels.items[i];
        for (size_t j = 0; j < channel->writers.count; j++)
            ioctl(channel->writers.items[j], PERF_EVENT_IOC_DISABLE, 0);
    }
}

struct perf_counts perf_channel_counts(const struct perf_channel *channel)
{
    struct perf_counts sum = { 0 };

    for (size_t i = 0; i < channel->writers.count; i++) {
        const struct perf_counts counts = perf_layout_read_counts(channel->writers.items[i]);
        sum.value += counts.value;
        sum.enabled_ns += counts.enabled_ns;
        sum.lost += counts.lost;
    }
    return sum;
}

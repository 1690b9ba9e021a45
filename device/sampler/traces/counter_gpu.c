/* How busy the recorded processes keep each GPU engine, and how much GPU memory they hold. */
#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "device/sampler/traces/counter_source.h"
#include "device/sampler/traces/drm_usage.h"
#include "device/sampler/traces/sensor.h"

enum {
    /* Finding clients means looking at every descriptor of every process. */
    SEARCH_PAUSE_FACTOR = 500,
    MOST_CLIENTS = 256,
    FDINFO_BYTES = 8192,
};

struct gpu_client {
    int fdinfo_fd;
    struct drm_usage usage; /* with the highest busy counts so far */
};

/* One engine or region of one device, over all clients. */
struct gpu_sum {
    char name[2 * SENSOR_NAME_BYTES];
    bool is_memory;
    double value; /* bytes, or the share of the time */
};

struct gpus {
    const struct trace_host *host;
    ARRAY(struct gpu_client) clients;
    ARRAY(struct gpu_sum) sums;
    uint64_t read_at_ns;
    uint64_t next_search_ns;
};

static bool read_usage(int fd, struct drm_usage *usage)
{
    char text[FDINFO_BYTES];

    return sensor_read(fd, text, sizeof text) && drm_usage_parse(text, usage);
}

static bool is_same_client(const struct drm_usage *a, const struct drm_usage *b)
{
    return a->client_id == b->client_id && strcmp(a->device, b->device) == 0;
}

/* Several descriptors and processes may share a client, which counts once. */
static void consider_client(struct gpus *gpus, int fdinfo_fd)
{
    struct gpu_client client = { .fdinfo_fd = fdinfo_fd };
    bool is_wanted = gpus->clients.count < MOST_CLIENTS && read_usage(fdinfo_fd, &client.usage);

    for (size_t i = 0; is_wanted && i < gpus->clients.count; i++)
        is_wanted = !is_same_client(&gpus->clients.items[i].usage, &client.usage);
    if (gpus->clients.count == MOST_CLIENTS)
        journal_notice(gpus->host->journal, "only %d GPU clients are counted", MOST_CLIENTS);

    struct gpu_client *slot = is_wanted ? ARRAY_PUSH(&gpus->clients) : NULL;
    if (slot)
        *slot = client;
    else
        file_close(&fdinfo_fd);
    if (is_wanted && !slot)
        journal_fail_memory(gpus->host->journal);
}

static void search_process(struct gpus *gpus, uint32_t pid)
{
    const char *root = gpus->host->root;
    char path[PATH_MAX];

    text_format(path, sizeof path, "%s/proc/%" PRIu32 "/fd", root, pid);
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        char target[16] = "";
        if (entry->d_name[0] != '.' &&
            readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0 &&
            (text_starts_with(target, "/dev/dri/") || text_starts_with(target, "/dev/accel/")))
            consider_client(gpus,
                            sensor_open("%s/proc/%" PRIu32 "/fdinfo/%s", root, pid, entry->d_name));
    }
    closedir(folder);
}

static void search_clients(struct gpus *gpus, uint64_t now_ns)
{
    const struct object_map *processes = &gpus->host->tasks->processes;
    const uint64_t cpu_before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

    for (size_t i = 0; i < processes->entries.count; i++) {
        const struct process *process = processes->entries.items[i].object;
        if (process_is_live(process))
            search_process(gpus, process->record.pid);
    }
    gpus->next_search_ns =
        now_ns + (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns) * SEARCH_PAUSE_FACTOR;
}

static void add_to_sum(struct gpus *gpus, const char *device, const struct drm_part *part,
                       double value)
{
    struct gpu_sum fresh = { .is_memory = part->is_memory, .value = value };
    const bool needs_word = !part->is_memory || strcmp(part->name, "memory") != 0;

    text_format(fresh.name, sizeof fresh.name, "gpu %s %s", device, part->name);
    if (needs_word)
        text_append(fresh.name, sizeof fresh.name, part->is_memory ? " memory" : " busy");
    for (size_t i = 0; i < gpus->sums.count; i++) {
        if (strcmp(gpus->sums.items[i].name, fresh.name) == 0) {
            gpus->sums.items[i].value += value;
            return;
        }
    }

    struct gpu_sum *slot = ARRAY_PUSH(&gpus->sums);
    if (slot)
        *slot = fresh;
    else
        journal_fail_memory(gpus->host->journal);
}

/* A driver's count may step back for a while; the higher one then stands. */
static void add_busy_time(struct gpus *gpus, const struct drm_usage *before,
                          struct drm_part *engine, uint64_t elapsed_ns)
{
    const struct drm_part *earlier = drm_usage_find(before, engine);
    /* Some drivers list an engine only once it has been used. */
    const uint64_t earlier_busy = earlier ? earlier->busy : 0;
    uint64_t span = elapsed_ns;

    if (!engine->has_time)
        span = earlier ? engine->all_cycles - MIN_OF(engine->all_cycles, earlier->all_cycles) : 0;
    engine->busy = MAX_OF(engine->busy, earlier_busy);
    if (span > 0)
        add_to_sum(gpus, before->device, engine,
                   (double)(engine->busy - earlier_busy) / (double)span / (double)engine->capacity);
}

static void read_busy_times(struct gpus *gpus, uint64_t elapsed_ns)
{
    for (size_t i = gpus->clients.count; i-- > 0;) {
        struct gpu_client *client = &gpus->clients.items[i];
        struct drm_usage now;

        if (!read_usage(client->fdinfo_fd, &now) || !is_same_client(&now, &client->usage)) {
            file_close(&client->fdinfo_fd);
            *client = gpus->clients.items[--gpus->clients.count];
            gpus->next_search_ns = 0; /* it may live on behind another descriptor */
            continue;
        }
        for (size_t part = 0; part < now.part_count; part++) {
            if (!now.parts[part].is_memory)
                add_busy_time(gpus, &client->usage, &now.parts[part], elapsed_ns);
        }
        client->usage = now;
    }
}

static void add_memory(struct gpus *gpus, const struct drm_usage *usage)
{
    for (size_t i = 0; i < usage->part_count; i++) {
        if (usage->parts[i].is_memory)
            add_to_sum(gpus, usage->device, &usage->parts[i], (double)usage->parts[i].bytes);
    }
}

static void set_sum(const struct gpu_sum *sum, struct counter_table *table, uint64_t since_ns,
                    uint64_t now_ns)
{
    struct record_counter reading = { .name = sum->name };

    if (sum->is_memory) {
        reading.time_ns = now_ns;
        reading.unit = "KB";
        reading.value = (int64_t)MIN_OF(sum->value / 1024, 1e18);
    } else {
        reading.time_ns = since_ns;
        reading.unit = "%";
        reading.value = (int64_t)MIN_OF(sum->value * 1000 + 0.5, 1e18);
        reading.decimals = 1;
    }
    counter_table_set(table, reading);
}

static void read_gpus(void *state, struct counter_table *table, uint64_t now_ns)
{
    struct gpus *gpus = state;

    if (!trace_rate_is_due(gpus->host->settings->counter_interval_ms, gpus->read_at_ns, now_ns))
        return;
    for (size_t i = 0; i < gpus->sums.count; i++)
        gpus->sums.items[i].value = 0;
    read_busy_times(gpus, now_ns - gpus->read_at_ns);
    if (now_ns >= gpus->next_search_ns)
        search_clients(gpus, now_ns);
    for (size_t i = 0; i < gpus->clients.count; i++)
        add_memory(gpus, &gpus->clients.items[i].usage);
    for (size_t i = 0; i < gpus->sums.count; i++)
        set_sum(&gpus->sums.items[i], table, gpus->read_at_ns, now_ns);
    gpus->read_at_ns = now_ns;
}

static bool has_folder(const struct trace_host *host, const char *folder)
{
    char path[PATH_MAX];

    text_format(path, sizeof path, "%s%s", host->root, folder);
    return access(path, F_OK) == 0;
}

static int open_gpus(void *state, const struct trace_host *host, struct error *err)
{
    struct gpus *gpus = state;

    (void)err;
    gpus->host = host;
    return host->settings->counters &&
           (has_folder(host, "/dev/dri") || has_folder(host, "/dev/accel"));
}

static void close_gpus(void *state)
{
    struct gpus *gpus = state;

    for (size_t i = 0; i < gpus->clients.count; i++)
        file_close(&gpus->clients.items[i].fdinfo_fd);
    ARRAY_DEINIT(&gpus->clients);
    ARRAY_DEINIT(&gpus->sums);
}

static void describe_gpus(const void *state, char *out, size_t size)
{
    (void)state;
    text_append(out, size, "GPU use, if its driver tells it");
}

const struct counter_source gpu_counters = {
    sizeof(struct gpus), open_gpus, read_gpus, close_gpus, describe_gpus,
};

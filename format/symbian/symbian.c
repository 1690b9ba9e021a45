#include "format/symbian/symbian.h"

#include <string.h>

#include "base/text.h"
#include "format/symbian/import.h"

bool symbian_recognises(const void *bytes, size_t size)
{
    struct container container = { 0 };
    const bool recognised =
        container_read(&container, bytes, size) && samples_have_tag(&container.streams[STREAM_GPP]);

    container_deinit(&container);
    return recognised;
}

static void list_traces(const struct import *import, char *out, size_t size)
{
    static const struct {
        enum stream_id id;
        const char *name;
    } traces[] = {
        { STREAM_ITT, "binaries" }, { STREAM_GFC, "calls" }, { STREAM_MEM, "memory" },
        { STREAM_PRI, "priority" }, { STREAM_PWR, "power" }, { STREAM_BUP, "buttons" },
    };

    text_copy(out, size, "address");
    for (size_t i = 0; i < COUNT_OF(traces); i++) {
        if (import->container.streams[traces[i].id].size > 0)
            text_append(out, size, ",%s", traces[i].name);
    }
}

/* The tag is like Bappea_GPP_V2.00#Prof#2.00.0#Samp#2.00.0. */
static void name_recorder(struct import *import, char *out, size_t size)
{
    struct cursor records;
    const char *version = strstr(import_stream(import, STREAM_GPP, &records), "#Prof#");

    text_copy(out, size, "Nokia PI Profiler");
    if (version) {
        version += strlen("#Prof#");
        text_append(out, size, " %.*s", (int)strcspn(version, "#"), version);
    }
}

/* As lines of settings, so that the recording's description shows them. */
static void list_unread_traces(const struct import *import, char *out, size_t size)
{
    static const struct {
        unsigned id;
        const char *name;
    } unread[] = {
        { 6, "interrupts" },
        { 10, "performance counters" },
        { 12, "interconnect counters" },
        { 14, "graphics memory" },
    };

    out[0] = '\0';
    for (size_t i = 0; i < COUNT_OF(unread); i++) {
        if (import->container.streams[unread[i].id].size > 0)
            text_append(out, size, "%s = recorded but not read\n", unread[i].name);
    }
}

static void put_beginning(struct import *import)
{
    const struct buffer *samples = &import->container.streams[STREAM_GPP];
    char traces[80];
    char recorder[80];
    char settings[256];
    struct record_header header = {
        .recording_id = hash_bytes(samples->bytes, samples->size),
        .interval_ms = import->cpus[0].period_ms,
        .period_ns = import->cpus[0].period_ms * NS_PER_MS,
        .scope = SCOPE_SYSTEM,
        .arch = "arm",
        .sampler = "symbian",
        .traces = traces,
        .device = "Symbian phone",
        .kernel_release = "",
    };

    for (uint32_t cpu = 0; cpu < SYMBIAN_MAX_CPUS; cpu++)
        header.cpus = import->cpus[cpu].period_ms ? cpu + 1 : header.cpus;
    list_traces(import, traces, sizeof traces);
    name_recorder(import, recorder, sizeof recorder);
    list_unread_traces(import, settings, sizeof settings);
    import_put(import, &(struct record){ .type = RECORD_HEADER, .header = header });
    import_put(import, &(struct record){
                           .type = RECORD_START,
                           .start = { .recorder = recorder, .target = "", .settings = settings } });
    import->has_header = true;
    for (size_t i = 0; i < import->processes.count; i++)
        import_put(import, &(struct record){ .type = RECORD_PROCESS,
                                             .process = *import->processes.items[i] });
    for (size_t i = 0; i < import->threads.count; i++)
        import_put(import,
                   &(struct record){ .type = RECORD_THREAD, .thread = *import->threads.items[i] });
}

static int put_all(struct import *import, struct reader_totals *totals)
{
    const struct container *container = &import->container;
    uint64_t samples = 0;

    samples_parse(import);
    for (size_t cpu = 0; cpu < SYMBIAN_MAX_CPUS; cpu++)
        samples += import->cpus[cpu].samples;
    if (samples > SYMBIAN_MAX_SAMPLES)
        return error_set(import->err,
                         "a Symbian recording of more than %d samples is past the limit; it is "
                         "probably damaged, so copy it again",
                         SYMBIAN_MAX_SAMPLES);
    put_beginning(import);
    loads_put(import);
    samples_put(import);
    memory_put(import);
    priorities_put(import);
    buttons_put(import);
    power_put(import);
    if (container->holes > 0)
        import_notice(import, "part of the recording is missing or garbled, and a Symbian trace "
                              "cannot be read past such a place");

    *totals = (struct reader_totals){
        .frames = container->blocks,
        .damaged_bytes = container->damaged_bytes + container->cut_bytes,
        .gaps = container->holes,
        .cut_bytes = container->cut_bytes,
        .has_start = true,
        .has_end = container->cut_bytes == 0 && !container->broken[STREAM_GPP],
    };
    const struct record_end end = { .time_ns = import->last_ms * NS_PER_MS,
                                    .samples = samples,
                                    .reason = "" };
    if (totals->has_end)
        import_put(import, &(struct record){ .type = RECORD_END, .end = end });
    return import->failed ? -1 : 0;
}

static void import_deinit(struct import *import)
{
    container_deinit(&import->container);
    arena_deinit(&import->things);
    string_pool_deinit(&import->texts);
    ARRAY_DEINIT(&import->processes);
    ARRAY_DEINIT(&import->threads);
    hash_map_deinit(&import->process_by_pid);
    hash_map_deinit(&import->process_by_name);
    hash_map_deinit(&import->thread_by_tid);
    for (size_t cpu = 0; cpu < SYMBIAN_MAX_CPUS; cpu++)
        ARRAY_DEINIT(&import->cpus[cpu].runs);
    ARRAY_DEINIT(&import->calls);
    ARRAY_DEINIT(&import->loads);
}

int symbian_read(const void *bytes, size_t size, struct record_sink sink,
                 struct reader_totals *totals, struct error *err)
{
    struct import import = { .sink = sink, .err = err };
    int result;

    if (size > SYMBIAN_MAX_FILE_BYTES)
        return error_set(err, "a Symbian recording of more than 256 MiB is past the limit");
    if (!container_read(&import.container, bytes, size))
        result = error_no_memory(err);
    else if (!samples_have_tag(&import.container.streams[STREAM_GPP]))
        result = error_set(err, "not a Symbian recording: it has no address trace");
    else
        result = put_all(&import, totals);
    import_deinit(&import);
    return result;
}

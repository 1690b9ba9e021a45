#include "tests/unit/scene.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/string_pool.h"
#include "base/text.h"
#include "format/writer.h"

enum {
    MAX_THINGS = 64,
    MAX_DEPTH = 32,
    FUNCTION_BYTES = 0x1000,
    LINE_BYTES = 4,
    BINARY_BYTES = 1 << 24,
};

struct scene {
    struct writer *writer;
    char *fields; /* what is left of the line */
    uint64_t recording_id;
    uint64_t period_ns;
    uint64_t samples;
    struct string_pool processes, threads, binaries, functions, texts;
    struct record_process process_of[MAX_THINGS];
    struct record_thread thread_of[MAX_THINGS];
    struct record_binary binary_of[MAX_THINGS];
    struct record_mapping mapping_of[MAX_THINGS];
    struct record_frame frames[MAX_DEPTH];
};

static void require(bool condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "scene: %s\n", what);
    exit(EXIT_FAILURE);
}

static char *split(char **rest, const char *separators)
{
    char *word = strsep(rest, separators);

    require(word != NULL, "a field is missing");
    return word;
}

static char *text(struct scene *scene)
{
    return split(&scene->fields, "|");
}

static int64_t number(struct scene *scene)
{
    return strtoll(text(scene), NULL, 10);
}

static uint64_t time_ns(struct scene *scene)
{
    return (uint64_t)number(scene) * NS_PER_MS;
}

static uint32_t id_of(struct string_pool *pool, const char *name)
{
    const uint32_t id = string_pool_add(pool, name);

    require(id > 0 && id < MAX_THINGS, "too many things");
    return id;
}

static const char *kept(struct scene *scene, const char *name)
{
    return string_pool_text(&scene->texts, string_pool_add(&scene->texts, name));
}

static void put(struct scene *scene, struct record record)
{
    struct error err = { "" };

    require(writer_put(scene->writer, &record, &err) == 0, err.message);
}

static const struct record_thread *task(struct scene *scene)
{
    char *rest = text(scene);
    const uint32_t thread = id_of(&scene->threads, rest);
    const char *process_name = kept(scene, split(&rest, "/"));
    const uint32_t pid = (uint32_t)strtoul(split(&rest, "/"), NULL, 10);
    const char *thread_name = kept(scene, split(&rest, "/"));
    const uint32_t tid = (uint32_t)strtoul(split(&rest, "/"), NULL, 10);
    char key[256];

    text_format(key, sizeof key, "%s/%u", process_name, (unsigned)pid);
    const uint32_t process = id_of(&scene->processes, key);
    scene->process_of[process] = (struct record_process){ process, pid, process_name };
    scene->thread_of[thread] =
        (struct record_thread){ thread, &scene->process_of[process], tid, thread_name };
    return &scene->thread_of[thread];
}

static const struct record_mapping *mapping_of(struct scene *scene, const char *name)
{
    const uint32_t id = id_of(&scene->binaries, name);
    const bool kernel = strcmp(name, "kernel") == 0;
    const uint64_t start = (uint64_t)id * BINARY_BYTES;
    char path[256];

    text_format(path, sizeof path, kernel ? "[%s]" : "/no/such/folder/%s", name);
    scene->binary_of[id] = (struct record_binary){ .id = id,
                                                   .kind = kernel ? BINARY_KERNEL : BINARY_FILE,
                                                   .path = kept(scene, path) };
    scene->mapping_of[id] = (struct record_mapping){
        .id = id,
        .binary = &scene->binary_of[id],
        .start = start,
        .length = BINARY_BYTES,
        .offset = kernel ? start : 0,
    };
    return &scene->mapping_of[id];
}

/* The recording carries the frame's name and line. A caller's address is just past its line. */
static struct record_frame frame_of(struct scene *scene, char *rest, bool is_caller)
{
    const struct record_mapping *mapping = mapping_of(scene, split(&rest, ":"));
    const struct record_binary *binary = mapping->binary;
    const char *name = split(&rest, "@");
    const uint32_t line = rest ? (uint32_t)strtoul(rest, NULL, 10) : 0;
    const uint64_t start =
        mapping->offset + (uint64_t)id_of(&scene->functions, name) * FUNCTION_BYTES;
    const uint64_t offset = start + (uint64_t)line * LINE_BYTES;

    put(scene, (struct record){ RECORD_SYMBOL, .symbol = { binary, start, FUNCTION_BYTES, name } });
    if (line > 0)
        put(scene, (struct record){ RECORD_LINE,
                                    .line = { binary, offset, 0, line, "/build/app.c", name } });
    return (struct record_frame){
        .mapping = mapping,
        .address = mapping->start - mapping->offset + offset + is_caller,
        .kernel = binary->kind == BINARY_KERNEL,
        .returns = is_caller,
    };
}

static const struct record_frame *stack(struct scene *scene)
{
    char *rest = text(scene);
    enum stack_end end = STACK_WHOLE;
    size_t depth = 0;

    if (*rest == '=') {
        end = STACK_NONE;
        rest++;
    } else if (text_starts_with(rest, "cut>") || text_starts_with(rest, "shed>")) {
        end = *split(&rest, ">") == 'c' ? STACK_CUT : STACK_SHED;
    }
    for (; rest; depth++) {
        char *frame = split(&rest, ">");
        require(depth < MAX_DEPTH, "the stack is too deep");
        scene->frames[depth] = frame_of(scene, frame, rest != NULL);
        scene->frames[depth].caller = depth > 0 ? &scene->frames[depth - 1] : NULL;
    }
    scene->frames[0].end = (uint8_t)end;
    return &scene->frames[depth - 1];
}

static void play_header(struct scene *scene)
{
    struct record_header header = {
        .recording_id = scene->recording_id,
        .wall_start_us = UINT64_C(1700000000000000),
        .arch = "arm64",
        .sampler = "perf",
        .traces = "address,binaries",
        .device = "board",
        .kernel_release = "6.1.0",
    };

    header.scope = strcmp(text(scene), "system") == 0 ? SCOPE_SYSTEM : SCOPE_COMMAND;
    header.cpus = (uint32_t)number(scene);
    header.interval_ms = (uint32_t)number(scene);
    header.period_ns = scene->period_ns = header.interval_ms * NS_PER_MS;
    put(scene, (struct record){ RECORD_HEADER, .header = header });
    put(scene, (struct record){ RECORD_START, .start = { 0, "scene", "app", "" } });
}

static void play_run(struct scene *scene)
{
    struct record_sample sample = { .time_ns = time_ns(scene) };
    const int64_t count = number(scene);

    sample.cpu = (uint32_t)number(scene);
    sample.thread = task(scene);
    sample.stack = stack(scene);
    for (int64_t i = 0; i < count; i++, scene->samples++) {
        put(scene, (struct record){ RECORD_SAMPLE, .sample = sample });
        sample.time_ns += scene->period_ns;
    }
}

static void play_wait(struct scene *scene)
{
    struct record_off_cpu wait = { .time_ns = time_ns(scene) };

    wait.duration_ns = time_ns(scene);
    wait.thread = task(scene);
    wait.stack = stack(scene);
    put(scene, (struct record){ RECORD_OFF_CPU, .off_cpu = wait });
}

static void play_span(struct scene *scene)
{
    struct record_span span = { .time_ns = time_ns(scene) };

    span.duration_ns = time_ns(scene);
    span.cpu = (uint32_t)number(scene);
    put(scene, (struct record){ RECORD_SPAN, .span = span });
}

static void play_loss(struct scene *scene)
{
    struct record_loss loss = { .time_ns = time_ns(scene) };

    loss.duration_ns = time_ns(scene);
    loss.cpu = (uint32_t)number(scene);
    loss.kind = (uint32_t)number(scene);
    loss.count = (uint64_t)number(scene);
    put(scene, (struct record){ RECORD_LOSS, .loss = loss });
}

static void play_priority(struct scene *scene)
{
    struct record_priority priority = { .time_ns = time_ns(scene) };

    priority.phase = (uint32_t)number(scene);
    priority.thread = task(scene);
    priority.policy = (uint32_t)number(scene);
    priority.priority = number(scene);
    priority.nice = number(scene);
    put(scene, (struct record){ RECORD_PRIORITY, .priority = priority });
}

static void play_memory(struct scene *scene)
{
    struct record_memory memory = { .time_ns = time_ns(scene) };

    memory.phase = (uint32_t)number(scene);
    memory.process = task(scene)->process;
    memory.rss_bytes = (uint64_t)number(scene);
    memory.heap_bytes = (uint64_t)number(scene);
    memory.stack_bytes = (uint64_t)number(scene);
    put(scene, (struct record){ RECORD_MEMORY, .memory = memory });
}

static void play_power(struct scene *scene)
{
    struct record_power power = { .time_ns = time_ns(scene), .supply = "BAT0" };

    power.phase = (uint32_t)number(scene);
    power.voltage_uv = number(scene) * 1000;
    power.current_ua = number(scene) * 1000;
    power.power_uw = VALUE_UNKNOWN;
    power.charge_uah = VALUE_UNKNOWN;
    power.full_charge_uah = number(scene) * 1000;
    power.status = text(scene);
    put(scene, (struct record){ RECORD_POWER, .power = power });
}

static void play_counter(struct scene *scene)
{
    struct record_counter counter = { .time_ns = time_ns(scene) };

    counter.phase = (uint32_t)number(scene);
    counter.name = text(scene);
    counter.unit = text(scene);
    counter.value = number(scene);
    counter.decimals = (uint32_t)number(scene);
    put(scene, (struct record){ RECORD_COUNTER, .counter = counter });
}

static void play_key(struct scene *scene)
{
    struct record_button button = {
        .time_ns = time_ns(scene), .device = "keypad", .x = VALUE_UNKNOWN, .y = VALUE_UNKNOWN
    };

    button.action = (uint32_t)number(scene);
    button.code = (uint32_t)number(scene);
    button.key = text(scene);
    put(scene, (struct record){ RECORD_BUTTON, .button = button });
}

static void play_mark(struct scene *scene)
{
    struct record_mark mark = { .time_ns = time_ns(scene), .source = "mark" };

    mark.text = text(scene);
    put(scene, (struct record){ RECORD_MARK, .mark = mark });
}

static void play_site(struct scene *scene)
{
    struct record_heap_site site = { .time_ns = time_ns(scene), .phase = PHASE_CHANGED };
    uint64_t *const totals[] = { &site.least_size,      &site.most_size,    &site.allocations,
                                 &site.allocated_bytes, &site.frees,        &site.freed_bytes,
                                 &site.short_lived,     &site.at_peak_bytes };

    site.id = (uint32_t)number(scene);
    site.owner = (uint32_t)number(scene);
    site.thread = task(scene);
    site.stack = stack(scene);
    for (size_t i = 0; i < COUNT_OF(totals); i++)
        *totals[i] = (uint64_t)number(scene);
    put(scene, (struct record){ RECORD_HEAP_SITE, .heap_site = site });
}

static void play_owner(struct scene *scene)
{
    struct record_heap_owner owner = { .time_ns = time_ns(scene) };

    owner.phase = (uint32_t)number(scene);
    owner.id = (uint32_t)number(scene);
    owner.process = task(scene)->process;
    owner.live_bytes = (uint64_t)number(scene);
    owner.peak_bytes = (uint64_t)number(scene);
    put(scene, (struct record){ RECORD_HEAP_OWNER, .heap_owner = owner });
}

static void play_heap(struct scene *scene)
{
    struct record_heap heap = { .time_ns = time_ns(scene) };

    heap.phase = (uint32_t)number(scene);
    heap.process = task(scene)->process;
    heap.live_blocks = (uint64_t)number(scene);
    heap.live_bytes = (uint64_t)number(scene);
    heap.peak_bytes = (uint64_t)number(scene);
    heap.missed = (uint64_t)number(scene);
    put(scene, (struct record){ RECORD_HEAP, .heap = heap });
}

static void play_leak(struct scene *scene)
{
    struct record_heap_leak leak = { .time_ns = time_ns(scene) };

    leak.thread = task(scene);
    leak.stack = stack(scene);
    leak.blocks = (uint64_t)number(scene);
    leak.bytes = (uint64_t)number(scene);
    leak.indirect_blocks = (uint64_t)number(scene);
    leak.indirect_bytes = (uint64_t)number(scene);
    put(scene, (struct record){ RECORD_HEAP_LEAK, .heap_leak = leak });
}

static void play_scan(struct scene *scene)
{
    struct record_heap_scan scan = { .time_ns = time_ns(scene) };

    scan.process = task(scene)->process;
    scan.moment = (uint32_t)number(scene);
    scan.leaked_blocks = (uint64_t)number(scene);
    scan.leaked_bytes = (uint64_t)number(scene);
    scan.reachable_blocks = (uint64_t)number(scene);
    scan.reachable_bytes = (uint64_t)number(scene);
    scan.reason = text(scene);
    put(scene, (struct record){ RECORD_HEAP_SCAN, .heap_scan = scan });
}

static void play_bad_free(struct scene *scene)
{
    struct record_bad_free bad = { .time_ns = time_ns(scene) };

    bad.thread = task(scene);
    bad.stack = stack(scene);
    bad.kind = (uint32_t)number(scene);
    bad.address = (uint64_t)number(scene);
    bad.site = (uint32_t)number(scene);
    put(scene, (struct record){ RECORD_BAD_FREE, .bad_free = bad });
}

static void play_call(struct scene *scene)
{
    struct record_call call = { .time_ns = time_ns(scene), .phase = PHASE_CHANGED };

    call.id = (uint32_t)number(scene);
    call.thread = task(scene);
    call.stack = stack(scene);
    /* These frames are the starts of functions, not return addresses. */
    for (struct record_frame *frame = scene->frames; frame < call.stack; frame++) {
        frame->address--;
        frame->returns = false;
    }
    char *from = text(scene);
    const struct record_frame site =
        *from ? frame_of(scene, from, true) : (struct record_frame){ 0 };
    call.site = &site;
    call.count = (uint64_t)number(scene);
    call.shallow_ns = (uint64_t)number(scene) * NS_PER_US;
    call.shallow_bytes = number(scene);
    put(scene, (struct record){ RECORD_CALL, .call = call });
}

static void play_count(struct scene *scene)
{
    struct record_count count = { .time_ns = time_ns(scene) };

    count.duration_ns = time_ns(scene);
    count.thread = task(scene);
    count.name = text(scene);
    count.count = (uint64_t)number(scene);
    put(scene, (struct record){ RECORD_COUNT, .count = count });
}

static void play_notice(struct scene *scene)
{
    put(scene, (struct record){ RECORD_NOTICE, .notice = { 0, text(scene) } });
}

static void play_segment(struct scene *scene)
{
    struct error err = { "" };

    require(writer_end_segment(scene->writer, &err) == 0, err.message);
}

static void play_end(struct scene *scene)
{
    struct record_end end = { .time_ns = time_ns(scene),
                              .samples = scene->samples,
                              .reason = "stop" };

    end.target_cpu_ns = time_ns(scene);
    put(scene, (struct record){ RECORD_END, .end = end });
}

static void play(struct scene *scene, char *line)
{
    static const struct {
        const char *verb;
        void (*play)(struct scene *);
    } verbs[] = {
        { "header", play_header },   { "run", play_run },           { "wait", play_wait },
        { "span", play_span },       { "loss", play_loss },         { "priority", play_priority },
        { "memory", play_memory },   { "power", play_power },       { "counter", play_counter },
        { "key", play_key },         { "mark", play_mark },         { "notice", play_notice },
        { "segment", play_segment }, { "end", play_end },           { "site", play_site },
        { "owner", play_owner },     { "heap", play_heap },         { "leak", play_leak },
        { "scan", play_scan },       { "bad-free", play_bad_free }, { "call", play_call },
        { "count", play_count },
    };

    scene->fields = line;
    const char *verb = text(scene);
    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        if (strcmp(verb, verbs[i].verb) == 0) {
            verbs[i].play(scene);
            return;
        }
    }
    require(*verb == '\0', verb);
}

static int keep_frame(void *context, const struct frame *frame, struct error *err)
{
    struct buffer *out = context;

    frame_put(out, frame);
    return out->failed ? error_no_memory(err) : 0;
}

void scene_record(const char *script, struct buffer *out)
{
    struct scene scene = { .writer = writer_open((struct frame_sink){ keep_frame, out }) };
    char *lines = strdup(script);

    require(scene.writer && lines, "out of memory");
    scene.recording_id = (uint32_t)hash_bytes(script, strlen(script));
    frame_put_preamble(out);
    for (char *rest = lines; rest;)
        play(&scene, text_trim(split(&rest, "\n")));
    play_segment(&scene);

    free(lines);
    writer_close(scene.writer);
    string_pool_deinit(&scene.processes);
    string_pool_deinit(&scene.threads);
    string_pool_deinit(&scene.binaries);
    string_pool_deinit(&scene.functions);
    string_pool_deinit(&scene.texts);
}

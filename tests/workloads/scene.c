/* Writes a made-up recording of a whole phone to standard output, with every trace and with names
 * that are long, wide and hostile. It lasts 4 s on two CPUs at 1 ms. In the second from 1 s a key
 * starts the camera; 20 samples are lost at 3.5 s. With an argument, `blur` takes twice as long. */
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "format/writer.h"

enum {
    LENGTH_MS = 4000,
    FUNCTION_BYTES = 0x100,
    MAX_DEPTH = 6,
};

enum function {
    NO_FUNCTION,
    MAIN,
    DRAW,
    WALK,
    ENCODE,
    WIDE,
    HOSTILE,
    TEMPLATE,
    BLUR,
    COPY,
    SYSCALL,
    FUNCTION_COUNT
};

static const struct record_process processes[] = { { 1, 100, "shell" }, { 2, 200, "camera" } };
static const struct record_thread threads[] = {
    { 1, &processes[0], 100, "screen" },
    { 2, &processes[1], 201, "encoder" },
    { 3, &processes[1], 202, "\033]0;owned\a\033[2J" },
};
static const struct record_binary binaries[] = {
    { .id = 1, .kind = BINARY_FILE, .path = "/phone/bin/app" },
    { .id = 2, .kind = BINARY_FILE, .path = "/phone/lib/libpixel.so" },
    { .id = 3, .kind = BINARY_KERNEL, .path = "[kernel]" },
};
static const struct record_mapping mappings[] = {
    { .id = 1, .binary = &binaries[0], .start = 0x10000, .length = 0x1000 },
    { .id = 2, .binary = &binaries[1], .start = 0x20000, .length = 0x1000, .time_ns = NS_PER_MS },
    { .id = 3, .binary = &binaries[2], .start = 0x30000, .length = 0x1000, .offset = 0x30000 },
};
static const struct {
    const char *name;
    const struct record_mapping *mapping;
} functions[FUNCTION_COUNT] = {
    [MAIN] = { "main", &mappings[0] },
    [DRAW] = { "draw", &mappings[0] },
    [WALK] = { "walk", &mappings[0] },
    [ENCODE] = { "encode", &mappings[0] },
    [WIDE] = { "描画する関数", &mappings[0] },
    [HOSTILE] = { "=evil\033[31m\xff", &mappings[0] },
    [TEMPLATE] = { "std::_Hashtable<std::basic_string<char, std::char_traits<char> >, "
                   "std::pair<int const, std::vector<double> > >::rehash(unsigned long, bool)",
                   &mappings[0] },
    [BLUR] = { "blur", &mappings[1] },
    [COPY] = { "copy_rows", &mappings[1] },
    [SYSCALL] = { "sys_write", &mappings[2] },
};

/* It runs in `count` of every 20 ms, from the `first`. */
struct activity {
    uint32_t cpu, thread;
    uint32_t from_ms, to_ms;
    uint32_t first, count;
    enum function stack[MAX_DEPTH];
};

static struct activity activities[] = {
    { 1, 1, 1000, 2000, 10, 5, { MAIN, ENCODE, BLUR } },
    { 1, 1, 1000, 2000, 0, 7, { MAIN, ENCODE } },
    { 1, 1, 1000, 2000, 7, 3, { MAIN, ENCODE, COPY } },
    { 0, 0, 0, 4000, 0, 4, { MAIN, DRAW } },
    { 0, 0, 0, 3000, 4, 2, { MAIN, DRAW, COPY } },
    { 0, 0, 0, 4000, 6, 1, { MAIN, DRAW, SYSCALL } },
    { 0, 0, 2000, 3000, 7, 6, { MAIN, WALK, WALK, WALK } },
    { 1, 2, 2000, 3000, 0, 3, { MAIN, WIDE } },
    { 1, 2, 2000, 3000, 3, 2, { MAIN, HOSTILE } },
    { 1, 2, 2000, 3000, 5, 1, { MAIN, TEMPLATE } },
};

static struct writer *writer;

#define PUT(record_type, member, ...)                                                              \
    put(&(struct record){ .type = (record_type), .member = { __VA_ARGS__ } })

static void put(const struct record *record)
{
    struct error err;

    if (writer_put(writer, record, &err) < 0) {
        fprintf(stderr, "%s\n", err.message);
        exit(EXIT_FAILURE);
    }
}

static int write_frame(void *context, const struct frame *frame, struct error *err)
{
    (void)err;
    frame_put(context, frame);
    return 0;
}

static const struct record_frame *stack_of(const struct activity *activity)
{
    static struct record_frame frames[MAX_DEPTH];
    size_t depth = 0;

    for (; depth < MAX_DEPTH && activity->stack[depth]; depth++) {
        const struct record_mapping *mapping = functions[activity->stack[depth]].mapping;
        frames[depth] = (struct record_frame){
            .caller = depth > 0 ? &frames[depth - 1] : NULL,
            .mapping = mapping,
            .address = mapping->start + activity->stack[depth] * FUNCTION_BYTES + 8,
            .end = STACK_WHOLE,
            .kernel = mapping->binary->kind == BINARY_KERNEL,
            .returns = true,
        };
    }
    frames[depth - 1].returns = false;
    return &frames[depth - 1];
}

static uint64_t put_samples(uint32_t ms)
{
    uint64_t count = 0;

    for (size_t i = 0; i < COUNT_OF(activities); i++) {
        const struct activity *activity = &activities[i];
        if (ms < activity->from_ms || ms >= activity->to_ms ||
            ms % 20 - activity->first >= activity->count)
            continue;
        PUT(RECORD_SAMPLE, sample, ms * NS_PER_MS + 500 * NS_PER_US, activity->cpu,
            &threads[activity->thread], stack_of(activity));
        count++;
    }
    return count;
}

static void put_readings(uint32_t second)
{
    const uint64_t time_ns = second * NS_PER_S;
    const uint32_t phase = second == 0 ? PHASE_FIRST : PHASE_CHANGED;
    const uint64_t bytes = (second + 1) << 20;
    const int64_t milliamps = second == 1 ? 500 : 100;

    PUT(RECORD_MEMORY, memory, time_ns, phase, &processes[1], 8 * bytes, 4 * bytes, 1 << 17);
    PUT(RECORD_REGION, region, time_ns, phase, &processes[1], "heap", "", 0, 4 * bytes, 1 << 20, 1);
    PUT(RECORD_SYSTEM_MEMORY, system_memory, time_ns, phase, 10 * bytes, (64 << 20) - 10 * bytes);
    PUT(RECORD_POWER, power, time_ns, phase, "battery", 4000000, -1000 * milliamps,
        4000 * milliamps, 900000, 1000000, "Discharging");
    PUT(RECORD_COUNTER, counter, time_ns, phase, "temperature", "C", 400 + 15 * second, 1);
    if (second % 2 == 0)
        PUT(RECORD_PRIORITY, priority, time_ns, phase, &threads[0], 0, 20 - second, -(int)second);
}

static void put_events(void)
{
    PUT(RECORD_BUTTON, button, NS_PER_S, BUTTON_KEY_DOWN, 212, "KEY_CAMERA", "keypad",
        VALUE_UNKNOWN, VALUE_UNKNOWN);
    PUT(RECORD_BUTTON, button, 1100 * NS_PER_MS, BUTTON_KEY_UP, 212, "KEY_CAMERA", "keypad",
        VALUE_UNKNOWN, VALUE_UNKNOWN);
    PUT(RECORD_MARK, mark, 2 * NS_PER_S, "mark", 0, "saved");
    PUT(RECORD_MARK, mark, 3 * NS_PER_S, "mark", 0, "gallery\033[5m");
    PUT(RECORD_OFF_CPU, off_cpu, 0, NS_PER_S, 1, &threads[1], stack_of(&activities[1]), 0);
    PUT(RECORD_OFF_CPU, off_cpu, 3 * NS_PER_S, NS_PER_S / 4, 0, &threads[0],
        stack_of(&activities[5]), 0);
    PUT(RECORD_LOSS, loss, 3500 * NS_PER_MS, 20 * NS_PER_MS, 1, LOSS_RING, 20);
}

int main(int argc, char **argv)
{
    struct buffer out = { 0 };
    struct error err;
    uint64_t samples = 0;

    (void)argv;
    activities[0].count *= argc > 1 ? 2 : 1;
    frame_put_preamble(&out);
    writer = writer_open((struct frame_sink){ write_frame, &out });
    if (!writer)
        return EXIT_FAILURE;
    PUT(RECORD_HEADER, header, .recording_id = (uint64_t)argc,
        .wall_start_us = (1700000000 + 86400 * (uint64_t)argc) * 1000000, .interval_ms = 1,
        .period_ns = NS_PER_MS, .cpus = 2, .scope = SCOPE_SYSTEM, .arch = "arm64",
        .sampler = "perf",
        .traces = "address,binaries,calls,off-cpu,memory,priority,power,buttons,counters",
        .device = "phone", .kernel_release = "6.1");
    PUT(RECORD_START, start, 0, "scene", "", "");
    for (uint32_t i = MAIN; i < FUNCTION_COUNT; i++) {
        const struct record_mapping *mapping = functions[i].mapping;
        PUT(RECORD_SYMBOL, symbol, mapping->binary, mapping->offset + i * FUNCTION_BYTES,
            FUNCTION_BYTES, functions[i].name);
    }
    put_events();
    for (uint32_t ms = 0; ms < LENGTH_MS; ms++) {
        if (ms % 1000 == 0)
            put_readings(ms / 1000);
        samples += put_samples(ms);
    }
    for (uint32_t cpu = 0; cpu < 2; cpu++)
        PUT(RECORD_SPAN, span, 0, LENGTH_MS * NS_PER_MS, cpu);
    PUT(RECORD_END, end, LENGTH_MS * NS_PER_MS, samples, 0, 0, "stopped");
    if (writer_flush(writer, &err) < 0)
        return EXIT_FAILURE;
    writer_close(writer);
    fwrite(out.bytes, 1, out.size, stdout);
    buffer_deinit(&out);
    return EXIT_SUCCESS;
}

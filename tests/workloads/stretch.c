/* Makes a long recording out of short, real ones: stretch SAMPLES FILE.. >OUT
 *
 * Each file keeps one CPU of a whole system busy, by running again and again. As on a real machine,
 * every run is a new process with new addresses, and moves between the CPUs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "format/reader.h"
#include "format/writer.h"

enum {
    MAX_SOURCES = 16,
    MAX_IDS = 1024, /* of one kind in one file */
    TICKS_A_FRAME = 1000,
    FRAMES_A_SEGMENT = 4,
    TICKS_ON_ONE_CPU = 250,
    LAYOUT_STEP_BYTES = 1 << 20,
};

struct source {
    struct record_header header;
    struct record_process processes[MAX_IDS];
    struct record_thread threads[MAX_IDS];
    struct record_binary binaries[MAX_IDS];
    struct record_mapping mappings[MAX_IDS];
    ARRAY(struct record_frame *) frames;
    ARRAY(struct record_frame *) segment_frames; /* by the reader's id */
    ARRAY(struct record_sample) samples;
    ARRAY(struct record_symbol) symbols;
    uint32_t id_base;
};

static struct source sources[MAX_SOURCES];
static struct writer *writer;
static struct error err;

static void check(bool good)
{
    if (good)
        return;
    fprintf(stderr, "stretch: %s\n", *err.message ? err.message : "a file or the memory failed");
    exit(EXIT_FAILURE);
}

static void *checked(void *pointer)
{
    check(pointer != NULL);
    return pointer;
}

#define APPEND(array, item) (*(__typeof__((array)->items))checked(ARRAY_PUSH(array)) = (item))

static uint32_t slot_of(uint32_t id)
{
    if (id >= MAX_IDS)
        error_set(&err, "a file has too many processes or mappings");
    check(id < MAX_IDS);
    return id;
}

static struct record_frame *keep_frame(struct source *source, const struct record_frame *frame)
{
    while (source->segment_frames.count <= frame->id)
        APPEND(&source->segment_frames, NULL);
    if (frame->id != 0 && source->segment_frames.items[frame->id])
        return source->segment_frames.items[frame->id];

    struct record_frame *kept = checked(malloc(sizeof *kept));
    *kept = *frame;
    kept->id = 0;
    kept->caller = frame->caller ? keep_frame(source, frame->caller) : NULL;
    kept->mapping = frame->mapping ? &source->mappings[frame->mapping->id] : NULL;
    source->segment_frames.items[frame->id] = kept;
    APPEND(&source->frames, kept);
    return kept;
}

static void keep_definition(struct source *source, struct record record)
{
    const uint32_t slot = slot_of(record.process.id); /* each of the four starts with its id */

    record.process.id += source->id_base;
    if (record.type == RECORD_PROCESS) {
        record.process.name = checked(strdup(record.process.name));
        source->processes[slot] = record.process;
    } else if (record.type == RECORD_THREAD) {
        record.thread.name = checked(strdup(record.thread.name));
        record.thread.process = &source->processes[record.thread.process->id];
        source->threads[slot] = record.thread;
    } else if (record.type == RECORD_BINARY) {
        record.binary.path = checked(strdup(record.binary.path));
        source->binaries[slot] = record.binary;
    } else {
        const struct record_process *process = record.mapping.process;
        record.mapping.process = process ? &source->processes[process->id] : NULL;
        record.mapping.binary = &source->binaries[record.mapping.binary->id];
        source->mappings[slot] = record.mapping;
    }
}

static int keep_record(void *context, const struct record *given, struct error *unused)
{
    struct source *source = context;
    struct record record = *given;

    (void)unused;
    if (record.type == RECORD_HEADER) {
        source->header = record.header;
        source->header.arch = checked(strdup(record.header.arch));
        source->segment_frames.count = 0;
    } else if (record.type >= RECORD_PROCESS && record.type <= RECORD_MAPPING) {
        keep_definition(source, record);
    } else if (record.type == RECORD_SAMPLE) {
        record.sample.thread = &source->threads[record.sample.thread->id];
        record.sample.stack = keep_frame(source, record.sample.stack);
        APPEND(&source->samples, record.sample);
    } else if (record.type == RECORD_SYMBOL) {
        record.symbol.binary = &source->binaries[record.symbol.binary->id];
        record.symbol.name = checked(strdup(record.symbol.name));
        APPEND(&source->symbols, record.symbol);
    }
    return 0;
}

static void read_source(struct source *source, const char *path)
{
    struct reader *reader = checked(reader_open((struct record_sink){ keep_record, source }));
    FILE *file = checked(fopen(path, "rb"));
    char piece[BUFSIZ];

    for (size_t size = 0; (size = fread(piece, 1, sizeof piece, file)) > 0;)
        check(reader_feed(reader, piece, size, &err) == 0);
    check(reader_finish(reader, &err) == 0 && source->samples.count > 0);
    reader_close(reader);
    fclose(file);
}

static void start_again(struct source *source, uint64_t time_ns)
{
    const uint32_t step = MAX_SOURCES * MAX_IDS;

    for (size_t i = 0; i < MAX_IDS; i++) {
        source->processes[i].id += step;
        source->processes[i].pid += MAX_IDS;
        source->threads[i].id += step;
        source->threads[i].tid += MAX_IDS;
        if (!source->mappings[i].process)
            continue;
        source->mappings[i].id += step;
        source->mappings[i].start -= LAYOUT_STEP_BYTES;
        source->mappings[i].time_ns = time_ns;
    }
    for (size_t i = 0; i < source->frames.count; i++) {
        struct record_frame *frame = source->frames.items[i];
        if (frame->mapping && frame->mapping->process)
            frame->address -= LAYOUT_STEP_BYTES;
    }
}

static int print_frame(void *context, const struct frame *frame, struct error *unused)
{
    struct buffer *bytes = context;

    (void)unused;
    frame_put(bytes, frame);
    check(!bytes->failed && fwrite(bytes->bytes, 1, bytes->size, stdout) == bytes->size);
    bytes->size = 0;
    return 0;
}

static void put(struct record record)
{
    check(writer_put(writer, &record, &err) == 0);
}

static void put_frame(const struct record_header *header, uint64_t first_tick, uint64_t end_tick)
{
    for (uint64_t tick = first_tick; tick < end_tick; tick++) {
        for (uint32_t cpu = 0; cpu < header->cpus; cpu++) {
            struct source *source = &sources[(cpu + tick / TICKS_ON_ONE_CPU) % header->cpus];
            struct record_sample sample = source->samples.items[tick % source->samples.count];
            sample.time_ns = tick * header->period_ns;
            sample.cpu = cpu;
            if (tick > 0 && tick % source->samples.count == 0)
                start_again(source, sample.time_ns);
            put((struct record){ RECORD_SAMPLE, .sample = sample });
        }
    }
    for (uint32_t cpu = 0; cpu < header->cpus; cpu++)
        put((struct record){ RECORD_SPAN,
                             .span = { first_tick * header->period_ns,
                                       (end_tick - first_tick) * header->period_ns, cpu } });
}

static void put_recording(uint32_t cpus, uint64_t ticks)
{
    struct record_header header = sources[0].header;

    header.cpus = cpus;
    header.scope = SCOPE_SYSTEM;
    header.sampler = "perf";
    header.traces = "address,binaries,calls";
    header.device = "stretched";
    header.kernel_release = "";
    put((struct record){ RECORD_HEADER, .header = header });
    put((struct record){ RECORD_START, .start = { 0, "stretch", "", "" } });
    for (uint32_t i = 0; i < cpus; i++) {
        for (size_t j = 0; j < sources[i].symbols.count; j++)
            put((struct record){ RECORD_SYMBOL, .symbol = sources[i].symbols.items[j] });
    }
    for (uint64_t frame = 1, tick = 0; tick < ticks; frame++, tick += TICKS_A_FRAME) {
        put_frame(&header, tick, MIN_OF(tick + TICKS_A_FRAME, ticks));
        check((frame % FRAMES_A_SEGMENT ? writer_flush : writer_end_segment)(writer, &err) == 0);
    }
    put((struct record){ RECORD_END,
                         .end = { ticks * header.period_ns, ticks * cpus, .reason = "stopped" } });
    check(writer_flush(writer, &err) == 0);
}

int main(int argc, char **argv)
{
    static struct buffer bytes;
    const uint32_t cpus = (uint32_t)argc - 2;

    if (argc <= 2 || cpus == 0 || cpus > MAX_SOURCES) {
        fprintf(stderr, "usage: stretch SAMPLES FILE.. >OUT, with at most %d files\n", MAX_SOURCES);
        return EXIT_FAILURE;
    }
    for (uint32_t i = 0; i < cpus; i++) {
        sources[i].id_base = i * MAX_IDS;
        read_source(&sources[i], argv[i + 2]);
    }
    frame_put_preamble(&bytes);
    writer = checked(writer_open((struct frame_sink){ print_frame, &bytes }));
    put_recording(cpus, strtoull(argv[1], NULL, 10) / cpus);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* Well-formed records of every type in the schema, with any values and in any order, through the
 * writer, the reader and the analyzer's model. A new type of record needs nothing here. */
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "format/limits.h"
#include "format/schema.h"
#include "format/writer.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/queries.h"

enum {
    THINGS = 4, /* of each kind that records point to */
    MOST_DEPTH = 8,
    MOST_STACKS = 2, /* in one record */
    END_FRAME = 0,
    END_SEGMENT = 1,
};

struct maker {
    struct cursor in;
    struct record_process processes[THINGS];
    struct record_thread threads[THINGS];
    struct record_binary binaries[THINGS];
    struct record_mapping mappings[THINGS];
    struct record_frame frames[MOST_STACKS][MOST_DEPTH];
    size_t stacks_used;
};

/* Mostly small, so that ids meet; else of any size, or just short of the top. */
static uint64_t take_number(struct cursor *in, uint64_t most)
{
    const uint8_t first = cursor_u8(in);
    uint64_t number = first % 8;

    if (first >= 0xf0)
        number = most - first % 16;
    else if (first >= 0xe0)
        number = most / 2 + first % 16 - 8;
    else if (first >= 0xa0)
        number = UINT64_C(1) << (first - 0xa0);
    else if (first >= 0x80)
        number = cursor_le(in, 1 + first % 8);
    return MIN_OF(number, most);
}

static const char *take_string(struct cursor *in)
{
    static const char *const strings[] = {
        "",
        "main",
        "app",
        "/bin/app",
        "[kernel]",
        "symbian",
        "\033[2J\xff\n",
        "heap",
        "arm",
        "+0x1000",
        "_Z1av",
        "a,\"=b;<",
        "Discharging",
        "syscall:read",
        "描画",
        "a:b",
        "%s%n",
        "[anon]",
        "perf",
        "calls,heap,instrument,coverage,count",
    };

    return strings[cursor_u8(in) % COUNT_OF(strings)];
}

static const struct record_frame *take_stack(struct maker *maker)
{
    struct record_frame *frames = maker->frames[maker->stacks_used++ % MOST_STACKS];
    const uint8_t shape = cursor_u8(&maker->in);
    const size_t depth = 1 + shape % MOST_DEPTH;

    for (size_t i = 0; i < depth; i++) {
        const uint8_t place = cursor_u8(&maker->in);
        frames[i] = (struct record_frame){
            .caller = i + 1 < depth ? &frames[i + 1] : NULL,
            .mapping = place & 4 ? NULL : &maker->mappings[place % THINGS],
            .kernel = (place & 8) != 0,
            .returns = (place & 16) != 0,
            .end = shape / MOST_DEPTH % (STACK_SHED + 1),
        };
        frames[i].address = take_number(&maker->in, UINT64_MAX);
    }
    return frames;
}

static const void *take_pointer(struct maker *maker, const struct schema_field *field)
{
    const uint8_t which = cursor_u8(&maker->in);

    if (field->optional && which >= 0x80)
        return NULL;
    if (field->kind == FIELD_PROCESS)
        return &maker->processes[which % THINGS];
    if (field->kind == FIELD_THREAD)
        return &maker->threads[which % THINGS];
    return &maker->binaries[which % THINGS];
}

static uint64_t take_time(struct cursor *in)
{
    const uint64_t number = take_number(in, UINT64_MAX);

    return number < NS_PER_MS ? number * NS_PER_MS : number;
}

static void take_field(struct maker *maker, struct record *record, const struct schema_field *field)
{
    struct cursor *in = &maker->in;
    struct identity identity;

    if (field->kind == FIELD_STRING) {
        schema_set_pointer(record, field, take_string(in));
    } else if (field->kind == FIELD_IDENTITY) {
        const uint8_t seed = cursor_u8(in);
        identity = identity_make((enum identity_kind)(seed % 4), &seed, seed >= 4);
        schema_set_pointer(record, field, &identity);
    } else if (field->kind == FIELD_STACK) {
        schema_set_pointer(record, field, take_stack(maker));
    } else if (field->kind >= FIELD_PROCESS) {
        schema_set_pointer(record, field, take_pointer(maker, field));
    } else if (field->kind == FIELD_TIME || field->kind == FIELD_DURATION) {
        schema_set_number(record, field, take_time(in));
    } else if (field->kind == FIELD_CPU) {
        schema_set_number(record, field, take_number(in, UINT32_MAX) - 1);
    } else {
        schema_set_number(record, field,
                          take_number(in, field->kind == FIELD_U32 ? UINT32_MAX : UINT64_MAX));
    }
}

/* Later records point to what this one defines. */
static void keep_definition(struct maker *maker, struct record *record)
{
    /* Each of the four structs starts with its id. */
    const size_t slot = record->process.id % THINGS;

    record->process.id = MAX_OF(record->process.id, 1);
    if (record->type == RECORD_PROCESS)
        maker->processes[slot] = record->process;
    else if (record->type == RECORD_THREAD)
        maker->threads[slot] = record->thread;
    else if (record->type == RECORD_BINARY)
        maker->binaries[slot] = record->binary;
    else
        maker->mappings[slot] = record->mapping;
}

static struct record take_record(struct maker *maker, enum record_type type)
{
    const struct schema *schema = schema_of(type);
    struct record record = { .type = type };

    for (size_t i = 0; i < schema->field_count; i++)
        take_field(maker, &record, &schema->fields[i]);
    if (type >= RECORD_PROCESS && type <= RECORD_MAPPING)
        keep_definition(maker, &record);
    if (type == RECORD_HEADER) {
        record.header.recording_id = 1;
        record.header.period_ns = MIN_OF(record.header.period_ns, FORMAT_MAX_PERIOD_NS);
        record.header.period_ns += record.header.period_ns < 8 ? NS_PER_MS : 0;
        record.header.cpus = MIN_OF(record.header.cpus, FORMAT_MAX_CPUS);
    }
    return record;
}

static void maker_init(struct maker *maker, struct cursor in)
{
    *maker = (struct maker){ .in = in };
    for (uint32_t i = 0; i < THINGS; i++) {
        maker->processes[i] = (struct record_process){ i + 1, i, "app" };
        maker->threads[i] = (struct record_thread){ i + 1, &maker->processes[i], i, "main" };
        maker->binaries[i] = (struct record_binary){ .id = i + 1, .kind = i, .path = "/bin/app" };
        maker->mappings[i] =
            (struct record_mapping){ .id = i + 1, .binary = &maker->binaries[i], .length = 0x1000 };
    }
}

static int append_frame(void *context, const struct frame *frame, struct error *err)
{
    (void)err;
    frame_put(context, frame);
    return 0;
}

/* Returns the number of samples. */
static uint64_t write_records(struct maker *maker, struct buffer *file)
{
    struct writer *writer = writer_open((struct frame_sink){ append_frame, file });
    struct record record = take_record(maker, RECORD_HEADER);
    uint64_t samples = 0;
    struct error err;

    frame_put_preamble(file);
    FUZZ_REQUIRE(writer != NULL && writer_put(writer, &record, &err) == 0);
    while (maker->in.left > 0 && !maker->in.failed && record.type != RECORD_END) {
        const uint8_t type = cursor_u8(&maker->in) % SCHEMA_TYPE_LIMIT;
        if (type == END_FRAME || type == END_SEGMENT) {
            FUZZ_REQUIRE((type == END_FRAME ? writer_flush : writer_end_segment)(writer, &err) ==
                         0);
            continue;
        }
        record = take_record(maker, schema_of(type) ? (enum record_type)type : RECORD_SAMPLE);
        samples += record.type == RECORD_SAMPLE;
        FUZZ_REQUIRE(writer_put(writer, &record, &err) == 0);
    }
    FUZZ_REQUIRE(writer_flush(writer, &err) == 0);
    writer_close(writer);
    return samples;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_over(data, size);
    const struct cursor choices = fuzz_take(&in, QUERY_CHOICE_BYTES);
    struct profile *profile = profile_open();
    struct buffer file = { 0 };
    struct maker maker;
    struct error err;

    maker_init(&maker, in);
    const uint64_t samples = write_records(&maker, &file);
    FUZZ_REQUIRE(profile != NULL && profile_stream_begin(profile, "model.dat", &err) == 0);
    FUZZ_REQUIRE(profile_stream_feed(profile, file.bytes, file.size, &err) == 0);
    FUZZ_REQUIRE(profile_stream_end(profile, &err) == 0);

    const struct recording *recording = profile_recording(profile, 0);
    FUZZ_REQUIRE(recording->samples == samples);
    FUZZ_REQUIRE(recording->damaged_bytes == recording->losses[LOSS_DAMAGED]);
    queries_ask(profile, choices);
    profile_close(profile);
    buffer_deinit(&file);
    return 0;
}

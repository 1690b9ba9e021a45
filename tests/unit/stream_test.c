/* The stream's round trip, and what cuts and damage cost. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>
#include <zlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "format/limits.h"
#include "format/reader.h"
#include "format/schema.h"
#include "format/writer.h"
#include "tests/unit/random.h"

enum {
    SEGMENTS = 3,
    FRAMES_PER_SEGMENT = 3,
    SAMPLES_PER_FRAME = 40,
    SAMPLES_PER_SEGMENT = FRAMES_PER_SEGMENT * SAMPLES_PER_FRAME,
    ALL_SAMPLES = SEGMENTS * SAMPLES_PER_SEGMENT,
    PERIOD_NS = 1013700,
};

static const struct record header = {
    .type = RECORD_HEADER,
    .header = { .recording_id = 7, .interval_ms = 1, .period_ns = PERIOD_NS, .arch = "arm64" },
};
static const struct record_process process = { 1, 100, "camera" };
static const struct record_thread threads[] = {
    { 1, &process, 100, "main" },
    { 2, &process, 101, "encode" },
};
static const struct record_binary binary = { 9, BINARY_FILE, "/a.so", { 1, 2, { 0xab, 0xcd } } };
static const struct record_mapping mapping = { 5, &process, &binary, 0x7f0000, 0x9000, 256, 0, 0 };

/* What a sample says, boiled down so that two can be compared. */
struct digest {
    uint64_t time_ns;
    uint64_t content;
};

struct recording {
    struct buffer bytes;
    ARRAY(size_t) frame_ends;
    ARRAY(struct digest) samples;
    uint64_t missing;
    struct reader_totals totals;
};

static void recording_deinit(struct recording *recording)
{
    buffer_deinit(&recording->bytes);
    ARRAY_DEINIT(&recording->frame_ends);
    ARRAY_DEINIT(&recording->samples);
}

static void note_sample(struct recording *recording, const struct record_sample *sample)
{
    uint64_t content = (uint64_t)sample->cpu * 1000 + sample->thread->tid;

    for (const struct record_frame *frame = sample->stack; frame; frame = frame->caller) {
        content = content * 31 + frame->address;
        content = content * 31 + record_frame_offset(frame);
        content = content * 31 + (frame->mapping ? frame->mapping->binary->identity.bytes[1] : 0);
        content = content * 31 + (frame->kernel ? 1U : 0U) + (frame->returns ? 2U : 0U);
        content = content * 31 + (frame->caller ? 9U : frame->end);
    }
    *ARRAY_PUSH(&recording->samples) = (struct digest){ sample->time_ns, content };
}

static int keep_frame(void *context, const struct frame *frame, struct error *err)
{
    struct recording *recording = context;

    (void)err;
    frame_put(&recording->bytes, frame);
    *ARRAY_PUSH(&recording->frame_ends) = recording->bytes.size;
    return 0;
}

static int keep_record(void *context, const struct record *record, struct error *err)
{
    struct recording *recording = context;

    (void)err;
    if (record->type == RECORD_SAMPLE)
        note_sample(recording, &record->sample);
    if (record->type == RECORD_LOSS && record->loss.kind == LOSS_MISSING)
        recording->missing += record->loss.count;
    return 0;
}

static void put(struct writer *writer, const struct record *record)
{
    struct error err;

    assert_int_equal(writer_put(writer, record, &err), 0);
}

static struct writer *begin(struct recording *recording)
{
    struct writer *writer = writer_open((struct frame_sink){ keep_frame, recording });

    frame_put_preamble(&recording->bytes);
    put(writer, &header);
    return writer;
}

static void end(struct writer *writer)
{
    struct error err;

    assert_int_equal(writer_flush(writer, &err), 0);
    writer_close(writer);
}

static void put_random_sample(struct writer *writer, struct recording *recording, uint64_t *seed)
{
    struct record_frame frames[6] = { 0 };
    const size_t depth = 1 + next_random(seed) % COUNT_OF(frames);
    struct record record = { .type = RECORD_SAMPLE };

    for (size_t i = 0; i < depth; i++) {
        const bool kernel = next_random(seed) % 5 == 0;
        frames[i].caller = i + 1 < depth ? &frames[i + 1] : NULL;
        frames[i].mapping = kernel ? NULL : &mapping;
        frames[i].address =
            (kernel ? ~UINT64_C(0xffff) : mapping.start) + next_random(seed) % 9 * 777;
        frames[i].end = (uint8_t)(STACK_WHOLE + next_random(seed) % 3);
        frames[i].kernel = kernel;
        frames[i].returns = i > 0;
    }
    record.sample.time_ns = recording->samples.count * PERIOD_NS + next_random(seed) % PERIOD_NS;
    record.sample.cpu = (uint32_t)(next_random(seed) % 4) - 1;
    record.sample.thread = &threads[next_random(seed) % 2];
    record.sample.stack = frames;
    note_sample(recording, &record.sample);
    put(writer, &record);
}

static struct recording write_random(uint64_t seed)
{
    struct recording recording = { 0 };
    struct writer *writer = begin(&recording);
    struct error err;

    put(writer, &(struct record){ .type = RECORD_START });
    for (unsigned i = 1; i <= ALL_SAMPLES; i++) {
        put_random_sample(writer, &recording, &seed);
        if (i == ALL_SAMPLES)
            put(writer, &(struct record){ .type = RECORD_END, .end.samples = ALL_SAMPLES });
        if (i % SAMPLES_PER_FRAME == 0)
            assert_int_equal(writer_flush(writer, &err), 0);
        if (i % SAMPLES_PER_SEGMENT == 0)
            assert_int_equal(writer_end_segment(writer, &err), 0);
    }
    end(writer);
    return recording;
}

static int read_with(struct record_sink sink, const uint8_t *bytes, size_t size, size_t step,
                     struct reader_totals *totals, struct error *err)
{
    struct reader *reader = reader_open(sink);
    int result = 0;

    for (size_t at = 0; at < size && result == 0; at += step)
        result = reader_feed(reader, bytes + at, MIN_OF(step, size - at), err);
    if (result == 0)
        result = reader_finish(reader, err);
    *totals = reader_totals(reader);
    reader_close(reader);
    return result;
}

static struct recording read_back(const uint8_t *bytes, size_t size, size_t step)
{
    struct recording recording = { 0 };
    const struct record_sink sink = { keep_record, &recording };
    struct error err;

    read_with(sink, bytes, size, step, &recording.totals, &err);
    return recording;
}

static void samples_survive_in_pieces_of_any_size(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct recording written = write_random(seed);
        struct recording read = read_back(written.bytes.bytes, written.bytes.size, seed * seed);

        assert_int_equal(read.samples.count, ALL_SAMPLES);
        for (size_t i = 0; i < MIN_OF(read.samples.count, written.samples.count); i++) {
            const int64_t late_ns =
                (int64_t)(read.samples.items[i].time_ns - written.samples.items[i].time_ns);
            assert_true(late_ns >= -50000 && late_ns <= 50000);
            assert_int_equal(read.samples.items[i].content, written.samples.items[i].content);
        }
        assert_true(read.totals.has_start && read.totals.has_end);
        assert_int_equal(read.totals.damaged_bytes + read.totals.gaps + read.missing, 0);
        recording_deinit(&written);
        recording_deinit(&read);
    }
}

static void put_stack(struct writer *writer, struct recording *recording,
                      const struct record_frame *leaf)
{
    const struct record record = { .type = RECORD_SAMPLE,
                                   .sample = { .thread = threads, .stack = leaf } };

    note_sample(recording, &record.sample);
    put(writer, &record);
}

static void a_stack_that_nearly_repeats_the_last_keeps_its_difference(void **state)
{
    struct recording written = { 0 };
    struct writer *writer = begin(&written);
    struct record_mapping other = mapping;
    struct record_frame frames[3] = {
        { .caller = &frames[1], .mapping = &mapping, .address = 0x7f0010 },
        { .caller = &frames[2], .mapping = &mapping, .address = 0x7f0020, .returns = true },
        { .mapping = &mapping, .address = 0x7f0030, .end = STACK_WHOLE, .returns = true },
    };
    struct error err;

    (void)state;
    put_stack(writer, &written, frames);
    frames[2].end = STACK_CUT;
    put_stack(writer, &written, frames);
    frames[1].returns = false;
    put_stack(writer, &written, frames);
    frames[2].mapping = NULL;
    put_stack(writer, &written, frames);
    frames[2].kernel = true;
    put_stack(writer, &written, frames);
    other.id++;
    other.offset += 0x1000;
    frames[1].mapping = &other;
    put_stack(writer, &written, frames);
    other.offset += 0x1000;
    put(writer, &(struct record){ .type = RECORD_MAPPING, .mapping = other });
    put_stack(writer, &written, frames);
    put_stack(writer, &written, &frames[1]);
    assert_int_equal(writer_end_segment(writer, &err), 0);
    put_stack(writer, &written, frames);
    end(writer);

    struct recording read = read_back(written.bytes.bytes, written.bytes.size, written.bytes.size);
    assert_int_equal(read.samples.count, written.samples.count);
    for (size_t i = 0; i < MIN_OF(read.samples.count, written.samples.count); i++)
        assert_int_equal(read.samples.items[i].content, written.samples.items[i].content);
    recording_deinit(&written);
    recording_deinit(&read);
}

static void a_cut_at_any_byte_keeps_every_whole_frame(void **state)
{
    struct recording written = write_random(1);
    size_t whole_frames = 0;

    (void)state;
    for (size_t size = FRAME_PREAMBLE_BYTES; size < written.bytes.size; size++) {
        struct recording read = read_back(written.bytes.bytes, size, size);
        whole_frames += written.frame_ends.items[whole_frames] == size;
        const size_t whole_bytes =
            whole_frames ? written.frame_ends.items[whole_frames - 1] : FRAME_PREAMBLE_BYTES;

        assert_int_equal(read.samples.count, whole_frames * SAMPLES_PER_FRAME);
        assert_int_equal(read.totals.cut_bytes, size - whole_bytes);
        assert_false(read.totals.has_end);
        recording_deinit(&read);
    }
    recording_deinit(&written);
}

static void a_flipped_byte_costs_at_most_its_segment_and_is_reported(void **state)
{
    struct recording written = write_random(2);
    const size_t last_segment = written.frame_ends.items[(SEGMENTS - 1) * FRAMES_PER_SEGMENT - 1];

    (void)state;
    for (size_t at = 0; at < written.bytes.size; at++) {
        const uint8_t flip = (uint8_t)(1U << at % 8);
        written.bytes.bytes[at] ^= flip;
        struct recording read = read_back(written.bytes.bytes, written.bytes.size, 1000);
        written.bytes.bytes[at] ^= flip;

        assert_in_range(read.samples.count, ALL_SAMPLES - SAMPLES_PER_SEGMENT, ALL_SAMPLES);
        assert_true(read.totals.damaged_bytes > 0);
        if (at < last_segment)
            assert_int_equal(read.samples.count + read.missing, ALL_SAMPLES);
        else
            assert_false(read.totals.has_end);
        recording_deinit(&read);
    }
    recording_deinit(&written);
}

static void a_repeated_frame_counts_once(void **state)
{
    struct recording written = write_random(3);
    struct buffer repeated = { 0 };

    (void)state;
    buffer_put(&repeated, written.bytes.bytes, written.frame_ends.items[0]);
    buffer_put(&repeated, written.bytes.bytes, written.bytes.size);
    struct recording read = read_back(repeated.bytes, repeated.size, 1000);
    assert_int_equal(read.samples.count + read.missing, ALL_SAMPLES);
    buffer_deinit(&repeated);
    recording_deinit(&read);
    recording_deinit(&written);
}

static struct record filled_record(enum record_type type)
{
    static const struct record_frame frame = { .mapping = &mapping, .address = 0x7f0010 };
    static const void *const pointers[] = {
        [FIELD_STRING] = "text",    [FIELD_IDENTITY] = &binary.identity,
        [FIELD_PROCESS] = &process, [FIELD_THREAD] = &threads[1],
        [FIELD_BINARY] = &binary,   [FIELD_STACK] = &frame,
    };
    const struct schema *schema = schema_of(type);
    struct record record = { .type = type };

    for (size_t i = 0; i < schema->field_count; i++) {
        const struct schema_field *field = &schema->fields[i];
        const uint64_t number = (i + 1) * NS_PER_US;
        if (pointers[field->kind])
            schema_set_pointer(&record, field, pointers[field->kind]);
        else if (field->kind == FIELD_I64)
            schema_set_number(&record, field, i % 2 ? (uint64_t)VALUE_UNKNOWN : 0 - number);
        else
            schema_set_number(&record, field, field->kind == FIELD_CPU ? i : number);
    }
    return record;
}

static int check_filled(void *context, const struct record *record, struct error *err)
{
    const struct schema *schema = schema_of(record->type);
    const struct record expected = filled_record(record->type);

    (void)err;
    if (record->type <= RECORD_MAPPING)
        return 0;
    for (size_t i = 0; i < schema->field_count; i++) {
        const struct schema_field *field = &schema->fields[i];
        if (field->kind == FIELD_STRING)
            assert_string_equal(schema_pointer(record, field), "text");
        else if (field->kind < FIELD_STRING)
            assert_int_equal(schema_number(record, field), schema_number(&expected, field));
        else
            assert_non_null(schema_pointer(record, field));
    }
    ++*(size_t *)context;
    return 0;
}

static void every_field_of_every_trace_record_survives(void **state)
{
    struct recording recording = { 0 };
    struct writer *writer = begin(&recording);
    size_t written = 0;
    size_t checked = 0;
    const struct record_sink sink = { check_filled, &checked };
    struct error err;

    (void)state;
    /* Twice each, as the second is stored as a change from the first. */
    for (unsigned i = 0; i < 2 * SCHEMA_TYPE_LIMIT; i++) {
        if (i / 2 > RECORD_MAPPING && schema_of(i / 2)) {
            const struct record record = filled_record((enum record_type)(i / 2));
            put(writer, &record);
            written++;
        }
    }
    end(writer);
    assert_int_equal(
        read_with(sink, recording.bytes.bytes, recording.bytes.size, 99, &recording.totals, &err),
        0);
    assert_true(written > 20);
    assert_int_equal(checked, written);
    recording_deinit(&recording);
}

/* Appends a frame of made-up records, as a stored deflate block. */
static void append_raw_frame(struct recording *recording, const uint8_t *records, uint16_t size)
{
    struct buffer payload = { 0 };

    buffer_put_u8(&payload, 0);
    buffer_put_le16(&payload, size);
    buffer_put_le16(&payload, (uint16_t)~size);
    buffer_put(&payload, records, size);
    const struct frame frame = {
        .sequence = (uint32_t)recording->frame_ends.count,
        .payload = payload.bytes,
        .payload_size = payload.size,
    };
    keep_frame(recording, &frame, NULL);
    buffer_deinit(&payload);
}

static void unknown_records_and_trailing_fields_are_skipped(void **state)
{
    static const uint8_t type_200[] = { 0xc8, 0x01, 3, 1, 2, 3 };
    static const uint8_t longer_loss[] = { RECORD_LOSS, 7, 0, 0, 0, LOSS_MISSING, 42, 8, 9 };
    struct recording written = { 0 };

    (void)state;
    end(begin(&written));
    append_raw_frame(&written, type_200, sizeof type_200);
    append_raw_frame(&written, longer_loss, sizeof longer_loss);
    struct recording read = read_back(written.bytes.bytes, written.bytes.size, 7);
    assert_int_equal(read.missing, 42);
    assert_int_equal(read.totals.damaged_bytes, 0);
    recording_deinit(&read);
    recording_deinit(&written);
}

static void nonsense_beneath_a_good_crc_is_damage(void **state)
{
    uint64_t seed = 1;
    unsigned damaged = 0;

    (void)state;
    for (unsigned round = 0; round < 2000; round++) {
        struct recording written = { 0 };
        struct writer *writer = begin(&written);
        uint8_t records[40] = { (uint8_t)(1 + round % RECORD_OFF_CPU), sizeof records - 2 };

        put_random_sample(writer, &written, &seed);
        end(writer);
        records[2] = (uint8_t)(next_random(&seed) % 8);
        for (size_t i = 6; i < sizeof records; i++)
            records[i] = (uint8_t)(next_random(&seed) % (round % 5 ? 4 : 256));
        append_raw_frame(&written, records, sizeof records);

        struct recording read = read_back(written.bytes.bytes, written.bytes.size, 1000);
        assert_true(read.samples.count >= 1);
        damaged += read.totals.damaged_bytes > 0;
        recording_deinit(&read);
        recording_deinit(&written);
    }
    assert_in_range(damaged, 200, 1999);
}

static void wild_times_and_cpus_do_not_cost_their_segment(void **state)
{
    struct recording written = { 0 };
    struct writer *writer = begin(&written);
    const struct record_span span = { UINT64_MAX, UINT64_MAX, FORMAT_MAX_CPUS };
    uint64_t seed = 1;

    (void)state;
    put(writer, &(struct record){ .type = RECORD_SPAN, .span = span });
    put_random_sample(writer, &written, &seed);
    end(writer);
    struct recording read = read_back(written.bytes.bytes, written.bytes.size, 1000);
    assert_int_equal(read.samples.count, 1);
    assert_int_equal(read.totals.damaged_bytes, 0);
    recording_deinit(&read);
    recording_deinit(&written);
}

static void a_newer_version_is_refused(void **state)
{
    struct recording written = write_random(4);
    const struct record_sink sink = { keep_record, &written };
    struct error err;

    (void)state;
    written.bytes.size = 8;
    buffer_put_le32(&written.bytes, FORMAT_VERSION + 1);
    buffer_put_le32(&written.bytes, (uint32_t)crc32(0, written.bytes.bytes, 12));
    assert_int_equal(read_with(sink, written.bytes.bytes, written.frame_ends.items[0], 1000,
                               &written.totals, &err),
                     -1);
    assert_non_null(strstr(err.message, "newer"));
    recording_deinit(&written);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_survive_in_pieces_of_any_size),
        cmocka_unit_test(a_stack_that_nearly_repeats_the_last_keeps_its_difference),
        cmocka_unit_test(a_cut_at_any_byte_keeps_every_whole_frame),
        cmocka_unit_test(a_flipped_byte_costs_at_most_its_segment_and_is_reported),
        cmocka_unit_test(a_repeated_frame_counts_once),
        cmocka_unit_test(every_field_of_every_trace_record_survives),
        cmocka_unit_test(unknown_records_and_trailing_fields_are_skipped),
        cmocka_unit_test(nonsense_beneath_a_good_crc_is_damage),
        cmocka_unit_test(wild_times_and_cpus_do_not_cost_their_segment),
        cmocka_unit_test(a_newer_version_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

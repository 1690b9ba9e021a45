/* The debug port's lines of text, and what a shared, noisy console costs a recording. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/array.h"
#include "base/clock.h"
#include "format/port_reader.h"
#include "format/port_text.h"
#include "format/reader.h"
#include "format/writer.h"

enum {
    SEGMENTS = 4,
    SAMPLES_PER_SEGMENT = 600,
    SAMPLES_PER_FRAME = 200,
    ALL_SAMPLES = SEGMENTS * SAMPLES_PER_SEGMENT,
    LEAD_BYTES = 3,
};

static const char kernel_message[] = "[   12.345678] usb 1-1: new device number 2\r\n";

static void put_text(struct buffer *out, const char *text)
{
    buffer_put(out, text, strlen(text));
}

static void put_line(struct buffer *out, struct port_line line)
{
    char text[PORT_LINE_TEXT_BYTES];

    buffer_put(out, text, port_text_encode(&line, text));
}

static void assert_same(const struct buffer *actual, const void *bytes, size_t size)
{
    assert_int_equal(actual->size, size);
    if (size > 0)
        assert_memory_equal(actual->bytes, bytes, size);
}

/* Lines */

struct decoded {
    struct buffer data;
    struct buffer other;
};

static int keep_line(void *context, const struct port_line *line, struct error *err)
{
    (void)err;
    buffer_put(&((struct decoded *)context)->data, line->data, line->size);
    return 0;
}

static void keep_other(void *context, const uint8_t *bytes, size_t size)
{
    buffer_put(&((struct decoded *)context)->other, bytes, size);
}

static const uint8_t *sample_data(void)
{
    static uint8_t data[PORT_LINE_DATA_BYTES];

    for (size_t i = 0; i < sizeof data; i++)
        data[i] = (uint8_t)(i < 16 ? 0xff : i * 37);
    return data;
}

/* Decodes `text`, and frees it. With `pauses`, it comes byte by byte with a pause after each. */
static void assert_decodes(struct buffer *text, bool pauses, size_t data_size, const char *other)
{
    struct decoded got = { 0 };
    struct port_text_decoder decoder = { .sink = { keep_line, keep_other, &got } };
    const size_t step = pauses ? 1 : text->size;
    struct error err;

    for (size_t at = 0; at < text->size; at += step) {
        assert_int_equal(port_text_feed(&decoder, text->bytes + at, step, &err), 0);
        if (pauses)
            assert_int_equal(port_text_pause(&decoder, &err), 0);
    }
    assert_int_equal(port_text_finish(&decoder, &err), 0);
    assert_same(&got.data, sample_data(), data_size);
    if (other)
        assert_same(&got.other, other, strlen(other));
    port_text_deinit(&decoder);
    buffer_deinit(&got.data);
    buffer_deinit(&got.other);
    buffer_deinit(text);
}

static void the_manuals_example_is_what_is_sent(void **state)
{
    static const char example[] = "#~&#ke#!(4uT:F!!!!pHLN2\n";
    struct buffer text = { 0 };

    (void)state;
    put_line(&text, (struct port_line){ 0x1234, 16, (const uint8_t *)"PI!", 3 });
    assert_same(&text, example, strlen(example));
    buffer_deinit(&text);
}

static void a_line_of_any_size_is_taken_out_of_the_console(void **state)
{
    (void)state;
    for (size_t size = 0; size <= PORT_LINE_DATA_BYTES; size++) {
        struct buffer text = { 0 };
        put_text(&text, "root:~# ");
        put_line(&text, (struct port_line){ .data = sample_data(), .size = size });
        for (size_t i = 0; i < text.size - 1; i++)
            assert_in_range(text.bytes[i], ' ', '~');
        put_text(&text, "ls #~ #~x y\r\n\r\n#");
        assert_decodes(&text, false, size, "root:~# ls #~ #~x y\r\n\r\n#");
    }
}

static struct buffer interrupted_line(size_t at, const char *intruder)
{
    struct buffer line = { 0 };
    struct buffer text = { 0 };

    put_line(&line, (struct port_line){ .data = sample_data(), .size = PORT_LINE_DATA_BYTES });
    buffer_put(&text, line.bytes, at);
    put_text(&text, intruder);
    buffer_put(&text, line.bytes + at, line.size - 1 - at);
    put_text(&text, "\r\n");
    buffer_deinit(&line);
    return text;
}

static void an_interruption_anywhere_costs_nothing(void **state)
{
    static const struct {
        const char *intruder;
        const char *shown;
    } cases[] = {
        { kernel_message, kernel_message },
        { "eth0: link is up\r\n", NULL },
        { "x", "x" },
        { "\033[2;5Hsamples", NULL },
        { "\r\n", "" },
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (size_t at = LEAD_BYTES; at < PORT_LINE_TEXT_BYTES - 2; at++) {
            struct buffer text = interrupted_line(at, cases[i].intruder);
            assert_decodes(&text, false, PORT_LINE_DATA_BYTES, cases[i].shown);
        }
    }
}

static void a_pause_in_mid_line_costs_nothing(void **state)
{
    struct buffer text = interrupted_line(100, kernel_message);

    (void)state;
    assert_decodes(&text, true, PORT_LINE_DATA_BYTES, NULL);
}

static void a_line_with_any_byte_changed_is_refused(void **state)
{
    (void)state;
    for (size_t at = 0; at < PORT_LINE_TEXT_BYTES - 1; at++) {
        struct buffer text = interrupted_line(0, "");
        text.bytes[at] ^= 1;
        assert_decodes(&text, false, 0, NULL);
    }
}

/* Recordings */

static int put_frame(void *context, const struct frame *frame, struct error *err)
{
    (void)err;
    frame_put(context, frame);
    return 0;
}

static struct buffer make_recording(uint64_t id)
{
    static const struct record_process process = { 1, 100, "camera" };
    static const struct record_thread thread = { 1, &process, 100, "main" };
    struct buffer bytes = { 0 };
    struct writer *writer = writer_open((struct frame_sink){ put_frame, &bytes });
    struct record record = { RECORD_HEADER,
                             .header = { .recording_id = id, .period_ns = NS_PER_MS } };
    struct error err;

    frame_put_preamble(&bytes);
    writer_put(writer, &record, &err);
    writer_put(writer, &(struct record){ .type = RECORD_START }, &err);
    for (uint64_t i = 1; i <= ALL_SAMPLES; i++) {
        const struct record_frame frame = { .address = (i + id) * 2654435761U % 100003 };
        record = (struct record){ RECORD_SAMPLE, .sample = { i * NS_PER_MS, 0, &thread, &frame } };
        writer_put(writer, &record, &err);
        if (i % SAMPLES_PER_FRAME == 0)
            writer_flush(writer, &err);
        if (i % SAMPLES_PER_SEGMENT == 0)
            writer_end_segment(writer, &err);
    }
    writer_put(writer, &(struct record){ .type = RECORD_END }, &err);
    writer_flush(writer, &err);
    writer_close(writer);
    return bytes;
}

static size_t count_lines(const struct buffer *bytes)
{
    return (bytes->size + PORT_LINE_DATA_BYTES - 1) / PORT_LINE_DATA_BYTES;
}

static void put_nth_line(struct buffer *out, const struct buffer *bytes, uint16_t stream, size_t n)
{
    const size_t at = MIN_OF(n * PORT_LINE_DATA_BYTES, bytes->size);

    put_line(out, (struct port_line){ stream, (uint32_t)at, bytes->bytes + at,
                                      MIN_OF(bytes->size - at, PORT_LINE_DATA_BYTES) });
}

struct received {
    struct saved {
        struct buffer bytes;
        struct port_totals totals;
    } files[2];
    size_t count;
};

static void *begin_file(void *context, struct error *err)
{
    struct received *received = context;

    (void)err;
    assert_true(received->count < COUNT_OF(received->files));
    return &received->files[received->count++];
}

static int write_file(void *context, void *file, const uint8_t *bytes, size_t size,
                      struct error *err)
{
    (void)context;
    (void)err;
    buffer_put(&((struct saved *)file)->bytes, bytes, size);
    return 0;
}

static void end_file(void *context, void *file, const struct port_totals *totals)
{
    (void)context;
    ((struct saved *)file)->totals = *totals;
}

/* Frees `input`. */
static struct received receive(struct buffer *input)
{
    struct received received = { 0 };
    struct port_reader *reader =
        port_reader_open((struct port_sink){ begin_file, write_file, end_file, NULL, &received });
    struct error err;

    assert_int_equal(port_reader_feed(reader, input->bytes, input->size, &err), 0);
    assert_int_equal(port_reader_finish(reader, &err), 0);
    port_reader_close(reader);
    buffer_deinit(input);
    return received;
}

static int count_record(void *context, const struct record *record, struct error *err)
{
    struct port_totals *totals = context;
    const bool is_loss = record->type == RECORD_LOSS;

    (void)err;
    totals->samples += record->type == RECORD_SAMPLE;
    if (is_loss && record->loss.kind == LOSS_MISSING)
        totals->lost_samples += record->loss.count;
    if (is_loss && record->loss.kind == LOSS_DAMAGED)
        totals->damaged_bytes += record->loss.count;
    return 0;
}

/* The file says of itself what the port reader said of it. Frees it. */
static void assert_file_agrees(struct saved *file)
{
    struct port_totals read = { 0 };
    struct reader *reader = reader_open((struct record_sink){ count_record, &read });
    struct error err;

    assert_int_equal(reader_feed(reader, file->bytes.bytes, file->bytes.size, &err), 0);
    assert_int_equal(reader_finish(reader, &err), 0);
    assert_int_equal(reader_totals(reader).damaged_bytes, 0);
    assert_int_equal(read.samples, file->totals.samples);
    assert_int_equal(read.lost_samples, file->totals.lost_samples);
    assert_int_equal(read.damaged_bytes, file->totals.damaged_bytes);
    reader_close(reader);
    buffer_deinit(&file->bytes);
}

static void two_recordings_arrive_byte_for_byte(void **state)
{
    struct buffer sent[] = { make_recording(1), make_recording(2) };
    struct buffer inputs[2] = { 0 };

    (void)state;
    put_text(&inputs[0], "Welcome to the board\n");
    buffer_put(&inputs[0], sent[0].bytes, sent[0].size);
    buffer_put(&inputs[0], sent[1].bytes, sent[1].size);
    for (size_t line = 0; line <= count_lines(&sent[0]) + 1; line++) {
        put_nth_line(&inputs[1], &sent[0], 7, line);
        put_text(&inputs[1], kernel_message);
        put_nth_line(&inputs[1], &sent[1], 8, line);
        put_nth_line(&inputs[1], &sent[1], 8, line);
    }
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        struct received received = receive(&inputs[i]);
        assert_int_equal(received.count, 2);
        for (size_t file = 0; file < 2; file++) {
            assert_same(&received.files[file].bytes, sent[file].bytes, sent[file].size);
            assert_file_agrees(&received.files[file]);
        }
    }
    buffer_deinit(&sent[0]);
    buffer_deinit(&sent[1]);
}

static void a_lost_line_costs_two_segments_at_most_and_is_counted(void **state)
{
    struct buffer sent = make_recording(1);

    (void)state;
    for (size_t lost = 0; lost < count_lines(&sent); lost++) {
        struct buffer text = { 0 };
        for (size_t line = 0; line <= count_lines(&sent); line++) {
            if (line != lost)
                put_nth_line(&text, &sent, 7, line);
        }

        struct received received = receive(&text);
        const struct port_totals *totals = &received.files[0].totals;
        assert_int_equal(received.count, 1);
        assert_true(totals->samples >= ALL_SAMPLES - 2 * SAMPLES_PER_SEGMENT);
        assert_true(totals->damaged_bytes > 0);
        if (totals->has_end)
            assert_int_equal(totals->samples + totals->lost_samples, ALL_SAMPLES);
        if (lost > 0)
            assert_in_range(totals->file_bytes + totals->damaged_bytes, sent.size, sent.size + 100);
        assert_file_agrees(&received.files[0]);
    }
    buffer_deinit(&sent);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_manuals_example_is_what_is_sent),
        cmocka_unit_test(a_line_of_any_size_is_taken_out_of_the_console),
        cmocka_unit_test(an_interruption_anywhere_costs_nothing),
        cmocka_unit_test(a_pause_in_mid_line_costs_nothing),
        cmocka_unit_test(a_line_with_any_byte_changed_is_refused),
        cmocka_unit_test(two_recordings_arrive_byte_for_byte),
        cmocka_unit_test(a_lost_line_costs_two_segments_at_most_and_is_counted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

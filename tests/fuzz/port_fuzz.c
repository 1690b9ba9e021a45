/* What comes over a debug port. An input is a mode, the counted mishaps of the lines, and a stream,
 * which may first get the CRCs of frames, and then those of lines. */
#include <stdlib.h>

#include "base/array.h"
#include "format/port_reader.h"
#include "format/port_text.h"
#include "format/reader.h"
#include "tests/fuzz/framing.h"
#include "tests/fuzz/fuzz.h"

enum {
    MODE_BENEATH_CRC = 1,
    MODE_AS_LINES = 2,
    MODE_PIECE_SHIFT = 2, /* the rest sets the size of the pieces in which the bytes arrive */
    PIECE_STEP_BYTES = 7,
    MISHAP_SHIFT = 3, /* above the kind is its amount */
};

enum mishap {
    MISHAP_NONE,
    MISHAP_SHORT,
    MISHAP_LOST,
    MISHAP_OTHER_SENDER,
    MISHAP_JUMP,
    MISHAP_SPLIT, /* by a message of the kernel */
    MISHAP_TWICE,
    MISHAP_END,
};

static void put_line(struct buffer *out, struct port_line line, enum mishap mishap, size_t amount)
{
    static const char message[] = "[  1.5] a message\r\n";
    char text[PORT_LINE_TEXT_BYTES];

    line.stream = mishap == MISHAP_OTHER_SENDER ? (uint16_t)amount : 0;
    line.offset += mishap == MISHAP_JUMP ? UINT32_C(1) << amount : 0;
    line.size = mishap == MISHAP_END ? 0 : line.size;

    const size_t size = port_text_encode(&line, text);
    const size_t split = size * amount / 32;
    if (mishap == MISHAP_LOST)
        return;
    buffer_put(out, text, split);
    if (mishap == MISHAP_SPLIT)
        buffer_put(out, message, sizeof message - 1);
    buffer_put(out, text + split, size - split);
    if (mishap == MISHAP_TWICE)
        buffer_put(out, text, size);
}

static void put_lines(struct buffer *out, struct cursor stream, struct cursor mishaps)
{
    for (uint32_t offset = 0; stream.left > 0;) {
        const uint8_t choice = cursor_u8(&mishaps);
        const enum mishap mishap = (enum mishap)(choice % (1 << MISHAP_SHIFT));
        const size_t amount = choice >> MISHAP_SHIFT;
        const struct cursor data =
            fuzz_take(&stream, mishap == MISHAP_SHORT ? amount + 1 : PORT_LINE_DATA_BYTES);
        put_line(out, (struct port_line){ 0, offset, data.at, data.left }, mishap, amount);
        offset += (uint32_t)data.left;
    }
}

static void *begin(void *context, struct error *err)
{
    (void)context;
    (void)err;
    return calloc(1, sizeof(struct buffer));
}

static int write_bytes(void *context, void *recording, const uint8_t *bytes, size_t size,
                       struct error *err)
{
    (void)context;
    (void)err;
    buffer_put(recording, bytes, size);
    return 0;
}

static int count_sample(void *context, const struct record *record, struct error *err)
{
    uint64_t *samples = context;

    (void)err;
    *samples += record->type == RECORD_SAMPLE;
    return 0;
}

/* Whatever arrived, a saved file can be read. */
static void end(void *context, void *recording, const struct port_totals *totals)
{
    struct buffer *file = recording;
    uint64_t samples = 0;
    struct reader *reader = reader_open((struct record_sink){ count_sample, &samples });
    struct error err;

    (void)context;
    FUZZ_REQUIRE(reader != NULL && totals->file_bytes == file->size);
    FUZZ_REQUIRE(reader_feed(reader, file->bytes, file->size, &err) == 0);
    FUZZ_REQUIRE(samples <= totals->samples);
    reader_close(reader);
    buffer_deinit(file);
    free(file);
}

static void show(void *context, const uint8_t *bytes, size_t size)
{
    (void)context;
    fwrite(bytes, 1, size, fuzz_nowhere());
}

static void receive(struct cursor in, size_t piece_bytes)
{
    struct port_reader *reader =
        port_reader_open((struct port_sink){ begin, write_bytes, end, show, NULL });
    struct error err;
    int result = 0;

    FUZZ_REQUIRE(reader != NULL);
    port_text_recognises(in.at, in.left);
    while (in.left > 0 && result == 0) {
        const struct cursor piece = fuzz_take(&in, piece_bytes);
        result = port_reader_feed(reader, piece.at, piece.left, &err);
        if (result == 0 && piece_bytes % 2 == 0)
            result = port_reader_pause(reader, &err);
    }
    if (result == 0)
        port_reader_finish(reader, &err);
    port_reader_close(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_over(data, size);
    const uint8_t mode = cursor_u8(&in);
    const struct cursor mishaps = fuzz_take(&in, cursor_u8(&in));
    const size_t steps = mode >> MODE_PIECE_SHIFT;
    struct cursor stream = fuzz_take(&in, SIZE_MAX);
    struct buffer framed = { 0 };
    struct buffer lines = { 0 };

    if (mode & MODE_BENEATH_CRC) {
        framing_put(&framed, stream);
        stream = cursor_over(framed.bytes, framed.size);
    }
    if (mode & MODE_AS_LINES) {
        put_lines(&lines, stream, mishaps);
        stream = cursor_over(lines.bytes, lines.size);
    }
    receive(stream, steps > 0 ? steps * PIECE_STEP_BYTES : SIZE_MAX);
    buffer_deinit(&framed);
    buffer_deinit(&lines);
    return 0;
}

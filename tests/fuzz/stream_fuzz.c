/* Our stream. An input is a mode, the choices of a query, and then either a file as it is, or the
 * inflated records of some frames, which get good CRCs here. */
#include "analyzer/model/summary.h"
#include "analyzer/report/dump.h"
#include "format/reader.h"
#include "tests/fuzz/framing.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/queries.h"

enum {
    MODE_BENEATH_CRC = 1,
    MODE_QUERY = 2,
    MODE_LIVE = 4,
    MODE_PIECE_SHIFT = 3, /* the rest is the size of the pieces in which the bytes arrive */
};

/* False when the reader gave up. */
static bool dump_in_pieces(struct cursor file, size_t piece_bytes, struct reader_totals *totals)
{
    const struct filter everything = { 0 };
    struct dumper dumper = { .out = fuzz_nowhere(), .filter = &everything };
    struct reader *reader = reader_open(dumper_sink(&dumper));
    struct error err;
    int result = 0;

    FUZZ_REQUIRE(reader != NULL);
    while (file.left > 0 && result == 0) {
        const struct cursor piece = fuzz_take(&file, piece_bytes);
        result = reader_feed(reader, piece.at, piece.left, &err);
    }
    result = result == 0 ? reader_finish(reader, &err) : result;
    *totals = reader_totals(reader);
    reader_close(reader);
    dumper_deinit(&dumper);
    return result == 0;
}

static void check_pieces_do_not_matter(struct cursor file, size_t piece_bytes)
{
    struct reader_totals whole;
    struct reader_totals pieces;
    const bool readable = dump_in_pieces(file, SIZE_MAX, &whole);

    FUZZ_REQUIRE(dump_in_pieces(file, piece_bytes, &pieces) == readable);
    FUZZ_REQUIRE(whole.frames == pieces.frames && whole.damaged_bytes == pieces.damaged_bytes);
    FUZZ_REQUIRE(whole.cut_bytes <= whole.damaged_bytes && whole.damaged_bytes <= file.left);
}

static void query_as_it_arrives(struct cursor file, struct cursor choices)
{
    struct profile *profile = profile_open();
    struct error err;

    FUZZ_REQUIRE(profile != NULL && profile_stream_begin(profile, "live.dat", &err) == 0);
    const struct cursor half = fuzz_take(&file, file.left / 2);
    const int result = profile_stream_feed(profile, half.at, half.left, &err);
    queries_ask(profile, choices);
    if (result == 0)
        profile_stream_feed(profile, file.at, file.left, &err);
    profile_stream_end(profile, &err);
    queries_ask(profile, choices);
    profile_close(profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_over(data, size);
    const uint8_t mode = cursor_u8(&in);
    const struct cursor choices = fuzz_take(&in, QUERY_CHOICE_BYTES);
    struct cursor file = fuzz_take(&in, SIZE_MAX);
    struct buffer framed = { 0 };
    struct summary summary;
    struct error err;

    if (mode & MODE_BENEATH_CRC) {
        framing_put(&framed, file);
        file = cursor_over(framed.bytes, framed.size);
    }
    if (!(mode & MODE_QUERY)) {
        check_pieces_do_not_matter(file, 1 + (size_t)(mode >> MODE_PIECE_SHIFT));
    } else if (mode & MODE_LIVE) {
        query_as_it_arrives(file, choices);
    } else {
        queries_ask_file(fuzz_write_file("input.dat", file), choices);
        summary_read(&summary, "input.dat", &err);
    }
    buffer_deinit(&framed);
    return 0;
}

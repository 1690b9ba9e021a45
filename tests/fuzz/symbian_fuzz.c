/* Symbian recordings and debug-port logs. An input is the choices of a query, then the file. */
#include "analyzer/report/dump.h"
#include "format/symbian/symbian.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/queries.h"

enum {
    /* A few bytes can stand for millions of equal samples, which would take all of the time. */
    MOST_RECORDS = 5000
};

struct counted_sink {
    struct record_sink sink;
    size_t records;
};

static int count_record(void *context, const struct record *record, struct error *err)
{
    struct counted_sink *counted = context;

    if (++counted->records > MOST_RECORDS)
        return error_set(err, "enough");
    if (record->type == RECORD_SAMPLE && counted->records % 64 != 0)
        return 0;
    return counted->sink.put(counted->sink.context, record, err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_over(data, size);
    const struct cursor choices = fuzz_take(&in, QUERY_CHOICE_BYTES);
    const struct filter everything = { 0 };
    struct dumper dumper = { .out = fuzz_nowhere(), .filter = &everything };
    struct counted_sink counted = { .sink = dumper_sink(&dumper) };
    struct reader_totals totals;
    struct error err;

    if (symbian_read(in.at, in.left, (struct record_sink){ count_record, &counted }, &totals,
                     &err) == 0)
        queries_ask_file(fuzz_write_file("input.dat", in), choices);
    dumper_deinit(&dumper);
    return 0;
}

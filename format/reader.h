/* Turns the bytes of a recording into records. It takes them in pieces of any size, finds its
 * place again after damage, and counts what it had to pass over. */
#ifndef FORMAT_READER_H
#define FORMAT_READER_H

#include <stddef.h>

#include "format/limits.h"
#include "format/record.h"

struct reader_totals {
    uint64_t frames;        /* that were decoded */
    uint64_t damaged_bytes; /* passed over here; LOSS_DAMAGED records tell of earlier damage */
    uint64_t gaps;          /* places where frames are damaged or absent */
    uint64_t cut_bytes;     /* of an unfinished last frame; counted in damaged_bytes too */
    enum format_limit passed_limit; /* one that made frames count as damaged */
    bool has_start;
    bool has_end;
};

/* True when the first bytes of a file are this format's magic number. A recording with a damaged
 * start can still be read, so try other formats first and this one last. */
bool reader_recognises(const void *bytes, size_t size);

/* Samples that vanished between two segments reach `sink` as a LOSS_MISSING record.
 * NULL when memory runs out. */
struct reader *reader_open(struct record_sink sink);
void reader_close(struct reader *reader);

/* Damage is no failure. These fail when the sink does, on a newer format version, on the start of
 * a second recording and when memory runs out; reader_finish also when no frame could be read. */
int reader_feed(struct reader *reader, const void *bytes, size_t size, struct error *err);
int reader_finish(struct reader *reader, struct error *err);

struct reader_totals reader_totals(const struct reader *reader);

#endif

/* Reads the recordings of Nokia's profiler for Symbian, as .dat files or as debug-port logs, into
 * the records of our own format. docs/symbian.md says how the one maps onto the other. Their
 * streams are interleaved without an index, so both functions take the whole file. */
#ifndef FORMAT_SYMBIAN_SYMBIAN_H
#define FORMAT_SYMBIAN_SYMBIAN_H

#include "format/reader.h"

enum {
    SYMBIAN_MAX_FILE_BYTES = 256 << 20,
    SYMBIAN_MAX_SAMPLES = 1 << 25, /* nine hours of one CPU at 1 ms */
};

/* The tid and pid of samples that precede the first named thread. */
#define SYMBIAN_UNKNOWN_ID UINT32_MAX

bool symbian_recognises(const void *bytes, size_t size);

/* Damage is no failure: it is counted in `totals`, and told in notices. Fails when the sink does,
 * on a file that is not recognised or is past the limits, and when memory runs out. */
int symbian_read(const void *bytes, size_t size, struct record_sink sink,
                 struct reader_totals *totals, struct error *err);

#endif

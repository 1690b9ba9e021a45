/* The instrumented functions of the recorded programs, and how often each ran. */
#ifndef ANALYZER_MODEL_COVERAGE_H
#define ANALYZER_MODEL_COVERAGE_H

#include "analyzer/model/query.h"

struct covered {
    uint32_t function, binary;
    const char *name, *binary_path;
    const char *file; /* where it is on this machine; "" when unknown */
    uint32_t line;
    uint64_t count;
    bool ran; /* also without a count, when it was entered before the time or before a fork */
};

/* Sorted by binary, file, line and name. The copies of a header's static function are one row. */
struct coverage {
    ARRAY(struct covered) rows;
    struct id_set partial; /* binaries of which only the functions that ran are known */
    struct id_set guessed; /* binaries in which every named function was taken as instrumented */
};

/* False when memory runs out. Deinit it in either case. */
bool coverage_init(struct coverage *coverage, struct profile *profile, const struct filter *filter);
void coverage_deinit(struct coverage *coverage);

/* The end of the rows that share their binary, and with `by_file` their file, with row `first`. */
size_t coverage_run_end(const struct coverage *coverage, size_t first, bool by_file);
/* What limits the rows of a binary, with the remedy; or "". */
const char *coverage_note(const struct coverage *coverage, uint32_t binary);

#endif

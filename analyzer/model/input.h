/* Reads the records of a file in any format that is known, and says what else a file is. */
#ifndef ANALYZER_MODEL_INPUT_H
#define ANALYZER_MODEL_INPUT_H

#include "analyzer/model/profile.h"
#include "format/reader.h"

struct input_result {
    uint64_t file_bytes;
    struct reader_totals totals;
};

/* "-" is standard input. `progress` may be NULL. An error names the file. */
int input_read(const char *path, struct record_sink sink, const struct progress *progress,
               struct input_result *result, struct error *err);

#endif

/* What a list of recordings shows of each, found without loading it. */
#ifndef ANALYZER_MODEL_SUMMARY_H
#define ANALYZER_MODEL_SUMMARY_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* The strings are cleaned, and cut to fit. */
struct summary {
    uint64_t file_bytes;
    uint64_t wall_start_us; /* Unix time; the file's own time when the recording has none */
    uint64_t duration_ns;
    uint64_t samples;
    uint32_t interval_ms;
    bool complete;
    char arch[32];
    char device[128];
    char traces[256];
    char target[256]; /* "" for the whole system */
};

/* Reads only the two ends of a long file. Fails as loading it would. */
int summary_read(struct summary *summary, const char *path, struct error *err);

#endif

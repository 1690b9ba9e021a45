/* The most bytes that a set of heap sites held at once. Peaks do not add up, so the device measures
 * those of each process and each allocating function, and any other is bounded from readings. */
#ifndef ANALYZER_MODEL_HEAP_PEAK_H
#define ANALYZER_MODEL_HEAP_PEAK_H

#include "analyzer/model/store.h"

/* The middle two are bits, and the last is both. */
enum peak_bound {
    PEAK_EXACT,
    PEAK_AT_LEAST, /* it was seen at a reading, and may have been higher between two */
    PEAK_AT_MOST,  /* the sum of peaks that lie between the same two readings */
    PEAK_ROUGH,    /* some of each */
};

struct heap_peak {
    uint64_t bytes;
    enum peak_bound bound;
};

/* A site, and the row that it counts in. */
struct peak_member {
    uint32_t row;
    const struct heap_site *site;
};

/* Fills `peaks`, which is zeroed and indexed by row, with each row's highest peak in any one
 * process. Reorders `members`. False when memory runs out. */
bool heap_peaks_find(const struct exact_store *store, struct peak_member *members, size_t count,
                     struct span range, struct heap_peak *peaks);

#endif

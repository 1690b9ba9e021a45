/* The samples of one measure, as columns sorted by time. All that a sample says besides its time is
 * interned as a site, so a query sums the samples by site and then judges each site once. */
#ifndef ANALYZER_MODEL_SAMPLES_H
#define ANALYZER_MODEL_SAMPLES_H

#include "base/array.h"
#include "base/hash_map.h"

enum {
    SITE_CPU_UNKNOWN = UINT16_MAX,
    SITE_MAX_RECORDINGS = UINT16_MAX,
};

struct site {
    uint64_t address; /* of the innermost frame, at run time */
    uint32_t thread;
    uint32_t stack;
    uint16_t cpu;
    uint16_t recording;
};

/* A zeroed set is empty. */
struct sample_set {
    ARRAY(uint64_t) times;
    ARRAY(uint32_t) site_ids;
    ARRAY(uint64_t) weights; /* empty where every sample weighs its recording's period */
    ARRAY(struct site) sites;
    struct hash_map site_numbers;
    uint64_t heaviest;
    size_t sorted_count; /* the samples before this one are in order among themselves */

    /* The last counts by site. Moving one edge of a selection costs only the difference. */
    ARRAY(uint32_t) counts;
    size_t counted_first, counted_end;
};

void sample_set_deinit(struct sample_set *set);

/* `weight` is NULL for all of a set's samples or for none. False when memory runs out. */
bool sample_set_add(struct sample_set *set, uint64_t time_ns, struct site site,
                    const uint64_t *weight);
/* Brings the samples into order, as the functions below need. False when memory runs out. */
bool sample_set_sort(struct sample_set *set);

/* The first sample at or after the time. */
size_t sample_set_find(const struct sample_set *set, uint64_t time_ns);
/* The number of samples of each site from `first` up to `end`, borrowed until the next call.
 * NULL when memory runs out. */
const uint32_t *sample_set_count(struct sample_set *set, size_t first, size_t end);

static inline const struct site *sample_set_site(const struct sample_set *set, size_t sample)
{
    return &set->sites.items[set->site_ids.items[sample]];
}

#endif

/* The samples of one measure, as columns sorted by time. Besides its time, a sample has two sides:
 * who ran, and what. Each side is interned apart, as pairs of them are nearly as many as the
 * samples where processes come and go. A query judges each owner and each stack once, and then only
 * counts.
 */
#ifndef ANALYZER_MODEL_SAMPLES_H
#define ANALYZER_MODEL_SAMPLES_H

#include "base/array.h"
#include "base/hash_map.h"

enum {
    SITE_CPU_UNKNOWN = UINT16_MAX,
    SITE_MAX_RECORDINGS = UINT16_MAX,
};

/* All that a sample says besides its time. */
struct site {
    uint64_t shift; /* the innermost frame's run-time address, less its location's offset */
    uint32_t thread;
    uint32_t stack;
    uint16_t cpu;
    uint16_t recording;
};

enum site_side {
    SIDE_OWNER, /* a site without its stack */
    SIDE_CODE,  /* a site's stack and recording; its thread is ID_IDLE or else ID_NONE */
    SIDE_COUNT
};

struct sample_side {
    ARRAY(uint32_t) ids; /* by sample: an index into the three below */
    ARRAY(struct site) sites;
    ARRAY(uint32_t) totals; /* of all samples */
    /* The last counts. Moving one edge of a selection costs only the difference. */
    ARRAY(uint32_t) counts;
    size_t counted_first, counted_end;
    /* The same for each column of the last graph, a row of all sites for each. While the axis
     * stays, a graph of other layers or filters passes over no samples. */
    ARRAY(uint32_t) column_counts;
    ARRAY(size_t) column_edges; /* empty when the counts are void */
};

/* A zeroed set is empty. */
struct sample_set {
    ARRAY(uint64_t) times;
    ARRAY(uint64_t) weights; /* empty where every sample weighs its recording's period */
    struct sample_side sides[SIDE_COUNT];
    struct hash_map owner_numbers;
    ARRAY(uint32_t) code_numbers; /* plus one; two for each stack, the second for the idle task */
    uint64_t heaviest;
    size_t sorted_count; /* the samples before this one are in order among themselves */
};

void sample_set_deinit(struct sample_set *set);

/* `weight` is NULL for all of a set's samples or for none. False when memory runs out. */
bool sample_set_add(struct sample_set *set, uint64_t time_ns, struct site site,
                    const uint64_t *weight);
/* Brings the samples into order, as the functions below need. False when memory runs out. */
bool sample_set_sort(struct sample_set *set);

/* The first sample at or after the time. */
size_t sample_set_find(const struct sample_set *set, uint64_t time_ns);
/* The number of samples of each of the side's sites from `first` up to `end`, borrowed until the
 * next call for that side. NULL when memory runs out. */
const uint32_t *sample_side_count(struct sample_side *side, size_t first, size_t end);

/* The same for each stretch between `columns` + 1 edges, one row of counts after another. NULL
 * where there are too many sites for that to be less than the samples, or memory runs out. */
const uint32_t *sample_side_count_columns(struct sample_side *side, const size_t *edges,
                                          size_t columns);

static inline const struct site *sample_set_owner(const struct sample_set *set, size_t sample)
{
    const struct sample_side *owners = &set->sides[SIDE_OWNER];

    return &owners->sites.items[owners->ids.items[sample]];
}

static inline struct site sample_set_site(const struct sample_set *set, size_t sample)
{
    const struct sample_side *code = &set->sides[SIDE_CODE];
    struct site site = *sample_set_owner(set, sample);

    site.stack = code->sites.items[code->ids.items[sample]].stack;
    return site;
}

#endif

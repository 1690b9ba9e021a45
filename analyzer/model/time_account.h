/* Which time was recorded, and what became of it. Idle CPUs drop samples, so idle time is what is
 * left of the recorded time after the samples and the losses. */
#ifndef ANALYZER_MODEL_TIME_ACCOUNT_H
#define ANALYZER_MODEL_TIME_ACCOUNT_H

#include "analyzer/model/store.h"

/* For the recording that is being read. */
void time_account_add_span(struct profile *profile, uint32_t cpu, struct span span);
/* Puts the new spans in order, and adds the new losses to their recordings' sums. The samples must
 * be in order. */
void time_account_settle(struct profile *profile);

bool loss_is_of_samples(const struct loss *loss);
/* For each CPU in a whole-system recording's `cpu_time`, the time within `range` that was recorded
 * and not lost. */
void time_account_observed(const struct profile *profile, uint32_t recording, struct span range,
                           double *observed_ns);
/* True when some recording covers some of `range`. */
bool time_account_covers(const struct profile *profile, struct span range);

static inline uint64_t span_overlap(struct span a, struct span b)
{
    const uint64_t from_ns = MAX_OF(a.from_ns, b.from_ns);
    const uint64_t to_ns = MIN_OF(a.to_ns, b.to_ns);

    return to_ns > from_ns ? to_ns - from_ns : 0;
}

#endif

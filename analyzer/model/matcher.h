/* Judges things against a filter's globs and sets, each thing once. */
#ifndef ANALYZER_MODEL_MATCHER_H
#define ANALYZER_MODEL_MATCHER_H

#include "analyzer/model/query.h"
#include "analyzer/model/samples.h"

/* A zeroed `verdicts` is ready. */
struct matcher {
    const struct profile *profile;
    const struct filter *filter;
    ARRAY(uint8_t) verdicts[BY_COUNT];
};

void matcher_deinit(struct matcher *matcher);

/* A thread must pass as its process too, and a function as its binary. ID_NONE passes only when
 * the filter says nothing of the key. */
bool matcher_passes(struct matcher *matcher, enum key key, uint32_t id);
/* The thread and the CPU. */
bool matcher_passes_owner(struct matcher *matcher, const struct site *site);
/* As the innermost function, which is ID_NONE outside the focus. */
bool matcher_passes_code(struct matcher *matcher, uint32_t function);

/* A name also fits itself, so that "[kernel]" and "operator[]" are typed as they are shown. */
bool matcher_name_fits(const char *name, const char *glob);
bool matcher_glob_fits(const struct profile *profile, enum key key, uint32_t id, const char *glob);

static inline uint32_t site_cpu(const struct site *site)
{
    return site->cpu == SITE_CPU_UNKNOWN ? ID_NONE : site->cpu;
}

#endif

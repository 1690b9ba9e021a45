#include "analyzer/model/matcher.h"

#include <fnmatch.h>
#include <string.h>

#include "base/quantity.h"

enum verdict {
    VERDICT_UNKNOWN,
    VERDICT_PASSES,
    VERDICT_FAILS
};

enum {
    WORD_BITS = 64
};

void id_set_deinit(struct id_set *set)
{
    ARRAY_DEINIT(&set->words);
    set->count = 0;
}

bool id_set_has(const struct id_set *set, uint32_t id)
{
    return id / WORD_BITS < set->words.count &&
           (set->words.items[id / WORD_BITS] >> id % WORD_BITS & 1);
}

bool id_set_put(struct id_set *set, uint32_t id, bool member)
{
    if (id == ID_NONE || id_set_has(set, id) == member)
        return true;
    while (set->words.count <= id / WORD_BITS) {
        if (!ARRAY_PUSH(&set->words))
            return false;
    }
    set->words.items[id / WORD_BITS] ^= UINT64_C(1) << id % WORD_BITS;
    set->count = member ? set->count + 1 : set->count - 1;
    return true;
}

void matcher_deinit(struct matcher *matcher)
{
    for (size_t key = 0; key < BY_COUNT; key++)
        ARRAY_DEINIT(&matcher->verdicts[key]);
}

bool matcher_name_fits(const char *name, const char *glob)
{
    return strcmp(name, glob) == 0 || fnmatch(glob, name, 0) == 0;
}

static bool spells(const char *glob, uint32_t number)
{
    uint64_t value = 0;

    return quantity_parse_count(glob, &value) && value == number;
}

bool matcher_glob_fits(const struct profile *profile, enum key key, uint32_t id, const char *glob)
{
    switch (key) {
    case BY_PROCESS:
        return matcher_name_fits(profile_process(profile, id)->name, glob) ||
               spells(glob, profile_process(profile, id)->pid);
    case BY_THREAD:
        return matcher_name_fits(profile_thread(profile, id)->name, glob) ||
               spells(glob, profile_thread(profile, id)->tid);
    case BY_BINARY:
        return matcher_name_fits(profile_binary(profile, id)->name, glob) ||
               (strchr(glob, '/') && matcher_name_fits(profile_binary(profile, id)->path, glob));
    case BY_FUNCTION:
        return matcher_name_fits(profile_function(profile, id)->name, glob);
    default:
        return true;
    }
}

static bool judge(struct matcher *matcher, enum key key, uint32_t id)
{
    const struct profile *profile = matcher->profile;
    const struct id_set *set = matcher->filter->sets[key];
    const char *glob = matcher->filter->globs[key];

    if (set && !id_set_has(set, id))
        return false;
    if (key == BY_THREAD &&
        !matcher_passes(matcher, BY_PROCESS, profile_thread(profile, id)->process))
        return false;
    if (key == BY_FUNCTION &&
        !matcher_passes(matcher, BY_BINARY, profile_function(profile, id)->binary))
        return false;
    return !glob || matcher_glob_fits(profile, key, id, glob);
}

bool matcher_passes(struct matcher *matcher, enum key key, uint32_t id)
{
    __typeof__(matcher->verdicts[0]) *verdicts = &matcher->verdicts[key];

    if (id == ID_NONE)
        return !matcher->filter->sets[key] && !matcher->filter->globs[key];
    while (verdicts->count <= id) {
        /* Without memory to remember it, the verdict is still right. */
        if (!ARRAY_PUSH(verdicts))
            return judge(matcher, key, id);
    }
    if (verdicts->items[id] == VERDICT_UNKNOWN)
        verdicts->items[id] = judge(matcher, key, id) ? VERDICT_PASSES : VERDICT_FAILS;
    return verdicts->items[id] == VERDICT_PASSES;
}

bool matcher_passes_owner(struct matcher *matcher, const struct site *site)
{
    return matcher_passes(matcher, BY_THREAD, site->thread) &&
           matcher_passes(matcher, BY_CPU, site_cpu(site));
}

bool matcher_passes_code(struct matcher *matcher, uint32_t function)
{
    if (function == ID_NONE || (function == ID_IDLE && matcher->filter->hide_idle))
        return false;
    return matcher_passes(matcher, BY_FUNCTION, function);
}

#include "analyzer/model/selection.h"

#include <stdlib.h>

#include "analyzer/model/matcher.h"
#include "analyzer/model/time_account.h"

static struct span range_of(const struct selection *selection)
{
    return (struct span){ selection->filter.from_ns, selection->filter.to_ns };
}

static struct sample_set *set_of(const struct selection *selection)
{
    return &selection->profile->samples[selection->filter.measure];
}

/* The site's path, or ID_NONE when it does not pass. */
static uint32_t passing_path(struct selection *selection, struct matcher *matcher,
                             const struct site *site)
{
    if (!matcher_passes_owner(matcher, site))
        return ID_NONE;

    const uint32_t path = path_of_site(selection->tree, site);
    if (path == ID_NONE ||
        !matcher_passes_code(matcher, selection->tree->paths.items[path].function))
        return ID_NONE;
    return path;
}

static void offer(struct selection *selection, struct matcher *matcher, const struct site *site,
                  struct amount amount)
{
    const uint32_t path = passing_path(selection, matcher, site);

    if (path == ID_NONE)
        return;
    selection->entries.items[selection->entries.count++] = (struct entry){ *site, path, amount };
    amount_add(&selection->total, amount);
}

/* `sampled` counts the samples by recording and CPU. */
static bool offer_idle_time(struct selection *selection, struct matcher *matcher,
                            const struct hash_map *sampled)
{
    const struct profile *profile = selection->profile;

    for (uint32_t index = 0; index < profile->recordings.count; index++) {
        const size_t cpus = profile->recordings.items[index].cpu_time.count;
        const uint64_t period_ns = store_period(profile, index);
        if (!ARRAY_RESERVE(&selection->entries, selection->entries.count + cpus))
            return false;

        for (uint32_t cpu = 0; cpu < cpus; cpu++) {
            const uint64_t all_ns = time_account_observed(profile, index, cpu, range_of(selection));
            const uint64_t expected = (all_ns + period_ns / 2) / period_ns;
            const uint64_t dropped = expected - MIN_OF(expected, hash_map_get(sampled, index, cpu));
            const struct site site = { 0, ID_IDLE, STACK_IDLE, (uint16_t)cpu, (uint16_t)index };
            if (dropped > 0)
                offer(selection, matcher, &site, (struct amount){ dropped * period_ns, dropped });
        }
    }
    return true;
}

static bool select_cpu_time(struct selection *selection, struct matcher *matcher)
{
    const struct profile *profile = selection->profile;
    struct sample_set *set = set_of(selection);
    const uint32_t *counts = sample_set_count(set, sample_set_find(set, selection->filter.from_ns),
                                              sample_set_find(set, selection->filter.to_ns));
    struct hash_map sampled = { 0 };
    bool good = counts != NULL;

    for (size_t i = 0; good && i < set->sites.count; i++) {
        const struct site *site = &set->sites.items[i];
        if (counts[i] == 0)
            continue;
        offer(selection, matcher, site,
              (struct amount){ counts[i] * store_period(profile, site->recording), counts[i] });
        if (profile->totals.whole_system)
            good = hash_map_put(&sampled, site->recording, site->cpu,
                                hash_map_get(&sampled, site->recording, site->cpu) + counts[i]);
    }
    good = good && offer_idle_time(selection, matcher, &sampled);
    hash_map_deinit(&sampled);
    return good;
}

/* A wait that began earlier may reach into the range. */
static size_t first_sample(const struct selection *selection)
{
    const struct sample_set *set = set_of(selection);
    const uint64_t from_ns = selection->filter.from_ns;
    const uint64_t reach_ns = selection->filter.measure == MEASURE_OFF_CPU ? set->heaviest : 0;

    return sample_set_find(set, from_ns - MIN_OF(from_ns, reach_ns));
}

static uint64_t weight_of(const struct selection *selection, size_t sample)
{
    const struct sample_set *set = set_of(selection);
    const uint64_t time_ns = set->times.items[sample];

    if (selection->filter.measure == MEASURE_CPU)
        return store_period(selection->profile, sample_set_site(set, sample)->recording);
    if (selection->filter.measure == MEASURE_OFF_CPU)
        return span_overlap((struct span){ time_ns, time_ns + set->weights.items[sample] },
                            range_of(selection));
    return set->weights.items[sample];
}

static bool select_weighted(struct selection *selection, struct matcher *matcher)
{
    const struct sample_set *set = set_of(selection);
    const size_t end = sample_set_find(set, selection->filter.to_ns);
    struct amount *sums = calloc(set->sites.count + 1, sizeof *sums);

    if (!sums)
        return false;
    for (size_t i = first_sample(selection); i < end; i++) {
        const uint64_t weight = weight_of(selection, i);
        amount_add(&sums[set->site_ids.items[i]], (struct amount){ weight, weight > 0 });
    }
    for (size_t i = 0; i < set->sites.count; i++) {
        if (sums[i].samples > 0)
            offer(selection, matcher, &set->sites.items[i], sums[i]);
    }
    free(sums);
    return true;
}

/* A sample of the heap stands for many allocations, and it is those that are counted. */
static bool select_allocations(struct selection *selection, struct matcher *matcher)
{
    const struct exact_store *store = &selection->profile->exact;
    const struct span range = range_of(selection);

    if (!ARRAY_RESERVE(&selection->entries, store->sites.count))
        return false;
    for (size_t i = 0; i < store->sites.count; i++) {
        const struct heap_site *site = &store->sites.items[i];
        const struct heap_totals made = heap_site_between(site, range.from_ns, range.to_ns);
        if (made.allocations > 0)
            offer(selection, matcher, &site->site,
                  (struct amount){ made.allocated_bytes, made.allocations });
    }
    return true;
}

static struct selection *open_in_tree(struct profile *profile, const struct filter *filter,
                                      bool with_lines)
{
    struct selection *selection = calloc(1, sizeof *selection);

    if (!selection)
        return NULL;
    selection->profile = profile;
    selection->filter = *filter;
    filter_times(filter, profile, &selection->filter.from_ns, &selection->filter.to_ns);
    selection->tree = path_tree_acquire(profile, filter, with_lines);

    struct matcher matcher = { .profile = profile, .filter = filter };
    bool good =
        selection->tree && ARRAY_RESERVE(&selection->entries, set_of(selection)->sites.count + 1);
    if (good && filter->measure == MEASURE_CPU)
        good = select_cpu_time(selection, &matcher);
    else if (good && filter->measure == MEASURE_HEAP)
        good = select_allocations(selection, &matcher);
    else if (good)
        good = select_weighted(selection, &matcher);
    matcher_deinit(&matcher);
    if (good && !profile->failed)
        return selection;
    selection_close(selection);
    return NULL;
}

void filter_times(const struct filter *filter, const struct profile *profile, uint64_t *from_ns,
                  uint64_t *to_ns)
{
    const struct profile_totals *totals = &profile->totals;
    const uint64_t wanted_to_ns = filter->to_ns == 0 ? totals->to_ns : filter->to_ns;

    *from_ns = MIN_OF(MAX_OF(filter->from_ns, totals->from_ns), totals->to_ns);
    *to_ns = MAX_OF(MIN_OF(wanted_to_ns, totals->to_ns), *from_ns);
}

struct selection *selection_open(struct profile *profile, const struct filter *filter)
{
    return open_in_tree(profile, filter, false);
}

struct selection *selection_open_with_lines(const struct selection *selection)
{
    return open_in_tree(selection->profile, &selection->filter, true);
}

void selection_close(struct selection *selection)
{
    if (!selection)
        return;
    path_tree_release(selection->tree);
    ARRAY_DEINIT(&selection->entries);
    free(selection);
}

struct profile *selection_profile(const struct selection *selection)
{
    return selection->profile;
}

const struct filter *selection_filter(const struct selection *selection)
{
    return &selection->filter;
}

struct amount selection_total(const struct selection *selection)
{
    return selection->total;
}

bool selection_has_stacks(const struct selection *selection)
{
    return selection->filter.measure != MEASURE_CPU || selection->profile->totals.has_stacks ||
           selection->tree->inlines;
}

bool selection_walk(struct selection *selection,
                    void (*visit)(void *context, const struct selected_sample *sample),
                    void *context)
{
    const struct sample_set *set = set_of(selection);
    const size_t end = sample_set_find(set, selection->filter.to_ns);
    struct matcher matcher = { .profile = selection->profile, .filter = &selection->filter };

    for (size_t i = first_sample(selection); i < end; i++) {
        struct selected_sample sample = {
            .time_ns = MAX_OF(set->times.items[i], selection->filter.from_ns),
            .weight = weight_of(selection, i),
            .site = sample_set_site(set, i),
        };
        sample.path = passing_path(selection, &matcher, sample.site);
        if (sample.path != ID_NONE && sample.weight > 0)
            visit(context, &sample);
    }
    matcher_deinit(&matcher);
    return !selection->profile->failed;
}

bool selection_unfold(const struct selection *selection, uint32_t path, struct id_list *list)
{
    const struct path *paths = selection->tree->paths.items;
    size_t depth = 0;

    for (uint32_t at = path; at != PATH_ROOT; at = paths[at].parent)
        depth++;
    list->ids.count = 0;
    if (!ARRAY_RESERVE(&list->ids, depth))
        return false;
    list->ids.count = depth;
    for (uint32_t at = path; at != PATH_ROOT; at = paths[at].parent)
        list->ids.items[--depth] = at;
    return true;
}

#include "analyzer/model/selection.h"

#include <stdlib.h>

#include "analyzer/model/matcher.h"
#include "analyzer/model/time_account.h"
#include "base/parallel.h"
#include "format/limits.h"

static struct span range_of(const struct selection *selection)
{
    return (struct span){ selection->filter.from_ns, selection->filter.to_ns };
}

static struct sample_set *set_of(const struct selection *selection)
{
    return &selection->profile->samples[selection->filter.measure];
}

static bool push_entry(struct entries *entries, struct entry entry)
{
    struct entry *added = ARRAY_PUSH(&entries->list);

    if (added)
        *added = entry;
    return added != NULL;
}

/* The site's path, or ID_NONE when its code does not pass. */
static uint32_t passing_path(struct selection *selection, struct matcher *matcher,
                             const struct site *site)
{
    const uint32_t path = path_of_site(selection->tree, site);

    if (path == ID_NONE ||
        !matcher_passes_code(matcher, selection->tree->paths.items[path].function))
        return ID_NONE;
    return path;
}

/* Adds an amount that is not made of samples, if it passes. False when memory runs out. */
static bool offer(struct selection *selection, struct matcher *matcher, const struct site *site,
                  struct amount amount)
{
    const uint32_t path =
        matcher_passes_owner(matcher, site) ? passing_path(selection, matcher, site) : ID_NONE;

    return path == ID_NONE ||
           push_entry(&selection->unsampled, (struct entry){ *site, path, amount });
}

/* A sample of the heap stands for many allocations, and it is those that are counted. */
static bool sums_samples(const struct selection *selection)
{
    return selection->filter.measure != MEASURE_HEAP;
}

/* All code passes until select_stacks has judged it. */
static bool judge_owners(struct selection *selection, struct matcher *matcher)
{
    const struct sample_side *owners = &set_of(selection)->sides[SIDE_OWNER];
    const size_t stacks = set_of(selection)->sides[SIDE_CODE].sites.count;

    selection->fails[SIDE_OWNER] = calloc(owners->sites.count + 1, sizeof(bool));
    selection->fails[SIDE_CODE] = calloc(stacks + 1, sizeof(bool));
    selection->paths = calloc(stacks + 1, sizeof *selection->paths);
    if (!selection->fails[SIDE_OWNER] || !selection->fails[SIDE_CODE] || !selection->paths)
        return false;
    for (size_t i = 0; i < owners->sites.count; i++) {
        selection->fails[SIDE_OWNER][i] = !matcher_passes_owner(matcher, &owners->sites.items[i]);
        selection->any_fails[SIDE_OWNER] |= selection->fails[SIDE_OWNER][i];
    }
    return true;
}

/* A wait that began earlier may reach into the range. */
static size_t first_sample(const struct selection *selection)
{
    const struct sample_set *set = set_of(selection);
    const uint64_t from_ns = selection->filter.from_ns;
    const uint64_t reach_ns = selection->filter.measure == MEASURE_OFF_CPU ? set->heaviest : 0;

    return sample_set_find(set, from_ns - MIN_OF(from_ns, reach_ns));
}

static size_t end_sample(const struct selection *selection)
{
    return sample_set_find(set_of(selection), selection->filter.to_ns);
}

/* 0 for a sample that is not selected. */
static uint64_t weight_of(const struct selection *selection, size_t sample)
{
    const struct sample_set *set = set_of(selection);
    const uint64_t time_ns = set->times.items[sample];

    for (enum site_side side = 0; side < SIDE_COUNT; side++) {
        if (selection->fails[side][set->sides[side].ids.items[sample]])
            return 0;
    }
    if (selection->filter.measure == MEASURE_CPU)
        return store_period(selection->profile, sample_set_owner(set, sample)->recording);
    if (selection->filter.measure == MEASURE_OFF_CPU)
        return span_overlap((struct span){ time_ns, time_ns + set->weights.items[sample] },
                            range_of(selection));
    return set->weights.items[sample];
}

/* Counts the samples by recording and CPU. */
static bool count_by_cpu(const struct selection *selection, struct hash_map *sampled)
{
    struct sample_side *owners = &set_of(selection)->sides[SIDE_OWNER];
    const uint32_t *counts =
        sample_side_count(owners, first_sample(selection), end_sample(selection));
    bool good = counts != NULL;

    for (size_t i = 0; good && i < owners->sites.count; i++) {
        const struct site *site = &owners->sites.items[i];
        if (counts[i] > 0)
            good = hash_map_put(sampled, site->recording, site->cpu,
                                hash_map_get(sampled, site->recording, site->cpu) + counts[i]);
    }
    return good;
}

static bool select_idle_time(struct selection *selection, struct matcher *matcher)
{
    const struct profile *profile = selection->profile;
    struct hash_map sampled = { 0 };
    double observed_ns[FORMAT_MAX_CPUS];
    bool good = count_by_cpu(selection, &sampled);

    for (uint32_t index = 0; index < profile->recordings.count; index++) {
        const size_t cpus = profile->recordings.items[index].cpu_time.count;
        const uint64_t period_ns = store_period(profile, index);

        time_account_observed(profile, index, range_of(selection), observed_ns);
        for (uint32_t cpu = 0; good && cpu < cpus; cpu++) {
            const uint64_t all_ns = (uint64_t)observed_ns[cpu];
            const uint64_t expected = (all_ns + period_ns / 2) / period_ns;
            const uint64_t unseen = expected - MIN_OF(expected, hash_map_get(&sampled, index, cpu));
            const struct site site = { 0, ID_IDLE, STACK_IDLE, (uint16_t)cpu, (uint16_t)index };
            if (unseen > 0)
                good =
                    offer(selection, matcher, &site, (struct amount){ unseen * period_ns, unseen });
        }
    }
    hash_map_deinit(&sampled);
    return good;
}

/* A count of one side's samples whose other side passes. */
struct tally {
    const uint32_t *ids, *other_ids;
    const bool *other_fails;
    size_t first, end, parts, sites;
    uint32_t *counts; /* `sites` for each part */
};

static void tally_part(void *context, size_t part)
{
    const struct tally tally = *(const struct tally *)context;
    const size_t end = parallel_edge(tally.first, tally.end, part + 1, tally.parts);
    uint32_t *counts = tally.counts + part * tally.sites;

    for (size_t i = parallel_edge(tally.first, tally.end, part, tally.parts); i < end; i++)
        counts[tally.ids[i]] += !tally.other_fails[tally.other_ids[i]];
}

static void add_counts(const struct selection *selection, const struct sample_side *side,
                       const uint32_t *counts, struct amount *sums)
{
    for (size_t i = 0; i < side->sites.count; i++) {
        const uint64_t period_ns = store_period(selection->profile, side->sites.items[i].recording);
        amount_add(&sums[i], (struct amount){ counts[i] * period_ns, counts[i] });
    }
}

static bool count_cpu_time(const struct selection *selection, enum site_side side,
                           struct amount *sums)
{
    const enum site_side other = side == SIDE_CODE ? SIDE_OWNER : SIDE_CODE;
    struct sample_side *own = &set_of(selection)->sides[side];
    struct tally tally = {
        .ids = own->ids.items,
        .other_ids = set_of(selection)->sides[other].ids.items,
        .other_fails = selection->fails[other],
        .first = first_sample(selection),
        .end = end_sample(selection),
        .sites = own->sites.count,
    };

    if (!selection->any_fails[other]) {
        const uint32_t *counts = sample_side_count(own, tally.first, tally.end);
        if (counts)
            add_counts(selection, own, counts, sums);
        return counts != NULL;
    }
    tally.parts = parallel_parts(tally.end - tally.first);
    tally.counts = calloc(tally.parts * tally.sites + 1, sizeof *tally.counts);
    if (!tally.counts)
        return false;
    parallel_run(tally.parts, tally_part, &tally);
    for (size_t part = 0; part < tally.parts; part++)
        add_counts(selection, own, tally.counts + part * tally.sites, sums);
    free(tally.counts);
    return true;
}

static void sum_weights(const struct selection *selection, enum site_side side, struct amount *sums)
{
    const uint32_t *ids = set_of(selection)->sides[side].ids.items;

    for (size_t i = first_sample(selection), end = end_sample(selection); i < end; i++) {
        const uint64_t weight = weight_of(selection, i);
        amount_add(&sums[ids[i]], (struct amount){ weight, weight > 0 });
    }
}

static bool add_unsampled(const struct selection *selection, struct entries *entries)
{
    for (size_t i = 0; i < selection->unsampled.list.count; i++) {
        if (!push_entry(entries, selection->unsampled.list.items[i]))
            return false;
    }
    return true;
}

/* The amount of each of the side's sites, from the samples whose other side passes. The caller
 * frees it; NULL when memory runs out. */
static struct amount *sum_side(const struct selection *selection, enum site_side side)
{
    struct amount *sums = calloc(set_of(selection)->sides[side].sites.count + 1, sizeof *sums);

    if (sums && selection->filter.measure != MEASURE_CPU) {
        sum_weights(selection, side, sums);
    } else if (sums && !count_cpu_time(selection, side, sums)) {
        free(sums);
        return NULL;
    }
    return sums;
}

/* Only stacks with samples get a path, as lines are slow to find. */
static bool select_stacks(struct selection *selection, struct matcher *matcher)
{
    const struct sample_side *code = &set_of(selection)->sides[SIDE_CODE];
    struct entries *stacks = &selection->stacks;
    struct amount *sums = sum_side(selection, SIDE_CODE);
    const bool good = sums && ARRAY_RESERVE(&stacks->list, code->sites.count + 1);

    for (size_t i = 0; good && i < code->sites.count; i++) {
        if (sums[i].samples == 0)
            continue;
        const uint32_t path = passing_path(selection, matcher, &code->sites.items[i]);
        selection->paths[i] = path;
        selection->fails[SIDE_CODE][i] = path == ID_NONE;
        selection->any_fails[SIDE_CODE] |= path == ID_NONE;
        if (path != ID_NONE && sums_samples(selection))
            stacks->list.items[stacks->list.count++] =
                (struct entry){ code->sites.items[i], path, sums[i] };
    }
    free(sums);
    return good && add_unsampled(selection, stacks);
}

bool selection_sum_owners(const struct selection *selection, struct entries *entries)
{
    const struct sample_side *owners = &set_of(selection)->sides[SIDE_OWNER];
    struct amount *sums = sum_side(selection, SIDE_OWNER);
    bool good = sums != NULL;

    for (size_t i = 0; good && sums_samples(selection) && i < owners->sites.count; i++) {
        if (sums[i].samples > 0 && !selection->fails[SIDE_OWNER][i])
            good = push_entry(entries, (struct entry){ owners->sites.items[i], ID_NONE, sums[i] });
    }
    free(sums);
    return good && add_unsampled(selection, entries);
}

bool selection_sum_pairs(const struct selection *selection, const struct grouping *keys,
                         struct entries *entries)
{
    const struct sample_set *set = set_of(selection);
    const struct thread *threads = selection->profile->threads.items;
    const bool by_thread = grouping_has(keys, BY_THREAD);
    const bool by_process = grouping_has(keys, BY_PROCESS);
    const bool by_cpu = grouping_has(keys, BY_CPU);
    struct hash_map numbers = { 0 };
    const size_t end = sums_samples(selection) ? end_sample(selection) : 0;
    bool good = true;

    for (size_t i = first_sample(selection); good && i < end; i++) {
        const struct amount amount = { weight_of(selection, i), 1 };
        if (amount.weight == 0)
            continue;
        const struct site *owner = sample_set_owner(set, i);
        const uint32_t process = by_process ? threads[owner->thread].process : 0;
        const uint64_t key =
            (uint64_t)(by_thread ? owner->thread : process) << 16 | (by_cpu ? owner->cpu : 0);
        const uint32_t path = selection->paths[set->sides[SIDE_CODE].ids.items[i]];
        const uint32_t known = hash_map_get(&numbers, key, path);
        if (known != 0)
            amount_add(&entries->list.items[known - 1].amount, amount);
        else
            good = push_entry(entries, (struct entry){ sample_set_site(set, i), path, amount }) &&
                   hash_map_put(&numbers, key, path, (uint32_t)entries->list.count);
    }
    hash_map_deinit(&numbers);
    return good && add_unsampled(selection, entries);
}

static bool select_allocations(struct selection *selection, struct matcher *matcher)
{
    const struct exact_store *store = &selection->profile->exact;
    const struct span range = range_of(selection);

    for (size_t i = 0; i < store->sites.count; i++) {
        const struct heap_site *site = &store->sites.items[i];
        const struct heap_totals made = heap_site_between(site, range.from_ns, range.to_ns);
        if (made.allocations > 0 &&
            !offer(selection, matcher, &site->site,
                   (struct amount){ made.allocated_bytes, made.allocations }))
            return false;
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
    bool good = selection->tree && judge_owners(selection, &matcher);
    if (good && filter->measure == MEASURE_CPU && profile->totals.whole_system)
        good = select_idle_time(selection, &matcher);
    else if (good && filter->measure == MEASURE_HEAP)
        good = select_allocations(selection, &matcher);
    good = good && select_stacks(selection, &matcher);
    matcher_deinit(&matcher);

    for (size_t i = 0; i < selection->stacks.list.count; i++)
        amount_add(&selection->total, selection->stacks.list.items[i].amount);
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
    ARRAY_DEINIT(&selection->stacks.list);
    ARRAY_DEINIT(&selection->unsampled.list);
    for (enum site_side side = 0; side < SIDE_COUNT; side++)
        free(selection->fails[side]);
    free(selection->paths);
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

    for (size_t i = first_sample(selection), end = end_sample(selection); i < end; i++) {
        const struct site site = sample_set_site(set, i);
        const struct selected_sample sample = {
            .time_ns = MAX_OF(set->times.items[i], selection->filter.from_ns),
            .weight = weight_of(selection, i),
            .site = &site,
            .path = selection->paths[set->sides[SIDE_CODE].ids.items[i]],
        };
        if (sample.weight > 0)
            visit(context, &sample);
    }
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

#include "analyzer/model/samples.h"

#include <stdlib.h>
#include <string.h>

#define ADDRESS_SCRAMBLER UINT64_C(0xd6e8feb86659fd93)

enum {
    /* How far a late sample is moved back at once. One that is later waits for the sort. */
    NEARLY_SORTED_STEPS = 64
};

struct sample {
    uint64_t time_ns;
    uint64_t weight;
    uint32_t site;
    uint32_t arrival;
};

void sample_set_deinit(struct sample_set *set)
{
    ARRAY_DEINIT(&set->times);
    ARRAY_DEINIT(&set->site_ids);
    ARRAY_DEINIT(&set->weights);
    ARRAY_DEINIT(&set->sites);
    ARRAY_DEINIT(&set->counts);
    hash_map_deinit(&set->site_numbers);
}

static struct sample get(const struct sample_set *set, size_t index)
{
    return (struct sample){
        .time_ns = set->times.items[index],
        .weight = set->weights.count > 0 ? set->weights.items[index] : 0,
        .site = set->site_ids.items[index],
        .arrival = (uint32_t)index,
    };
}

static void put(struct sample_set *set, size_t index, struct sample sample)
{
    set->times.items[index] = sample.time_ns;
    set->site_ids.items[index] = sample.site;
    if (set->weights.count > 0)
        set->weights.items[index] = sample.weight;
}

static bool same_site(const struct site *a, const struct site *b)
{
    return a->thread == b->thread && a->stack == b->stack && a->address == b->address;
}

/* The site's index plus one, or 0 when memory runs out. */
static uint32_t intern_site(struct sample_set *set, struct site site)
{
    const uint32_t subkey = (uint32_t)site.recording << 16 | site.cpu;
    uint64_t key = ((uint64_t)site.thread << 32 | site.stack) ^ site.address * ADDRESS_SCRAMBLER;

    for (uint32_t known = 0; (known = hash_map_get(&set->site_numbers, key, subkey)); key++) {
        if (same_site(&set->sites.items[known - 1], &site))
            return known;
    }
    struct site *added = ARRAY_PUSH(&set->sites);
    if (!added)
        return 0;
    *added = site;
    const uint32_t number = (uint32_t)set->sites.count;
    return hash_map_put(&set->site_numbers, key, subkey, number) ? number : 0;
}

/* Keeps the order if the newest sample belongs only a few places back. */
static void place_newest(struct sample_set *set)
{
    const size_t newest = set->times.count - 1;
    const struct sample sample = get(set, newest);

    if (set->sorted_count != newest)
        return;
    if (newest > NEARLY_SORTED_STEPS &&
        set->times.items[newest - NEARLY_SORTED_STEPS] > sample.time_ns)
        return;

    size_t at = newest;
    for (; at > 0 && set->times.items[at - 1] > sample.time_ns; at--)
        put(set, at, get(set, at - 1));
    put(set, at, sample);
    set->sorted_count++;
}

bool sample_set_add(struct sample_set *set, uint64_t time_ns, struct site site,
                    const uint64_t *weight)
{
    const size_t count = set->times.count + 1;
    const uint32_t number = intern_site(set, site);

    if (number == 0 || count >= UINT32_MAX || !ARRAY_RESERVE(&set->times, count) ||
        !ARRAY_RESERVE(&set->site_ids, count) || (weight && !ARRAY_RESERVE(&set->weights, count)))
        return false;
    set->times.items[set->times.count++] = time_ns;
    set->site_ids.items[set->site_ids.count++] = number - 1;
    if (weight) {
        set->weights.items[set->weights.count++] = *weight;
        set->heaviest = MAX_OF(set->heaviest, *weight);
    }
    place_newest(set);
    set->counts.count = 0;
    return true;
}

static size_t find_within(const struct sample_set *set, size_t end, uint64_t time_ns)
{
    size_t first = 0;

    while (first < end) {
        const size_t middle = first + (end - first) / 2;
        if (set->times.items[middle] < time_ns)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

size_t sample_set_find(const struct sample_set *set, uint64_t time_ns)
{
    return find_within(set, set->times.count, time_ns);
}

static int compare_samples(const void *left, const void *right)
{
    const struct sample *a = left;
    const struct sample *b = right;

    if (a->time_ns != b->time_ns)
        return a->time_ns < b->time_ns ? -1 : 1;
    return a->arrival < b->arrival ? -1 : a->arrival > b->arrival;
}

/* Sorts the tail alone, then merges it in from the back, so that the old samples cost nothing. */
bool sample_set_sort(struct sample_set *set)
{
    size_t sorted = set->sorted_count;
    size_t waiting = set->times.count - sorted;

    if (waiting == 0)
        return true;
    struct sample *tail = calloc(waiting, sizeof *tail);
    if (!tail)
        return false;
    for (size_t i = 0; i < waiting; i++)
        tail[i] = get(set, sorted + i);
    qsort(tail, waiting, sizeof *tail, compare_samples);

    while (waiting > 0) {
        const size_t last = sorted + waiting - 1;
        if (sorted > 0 && set->times.items[sorted - 1] > tail[waiting - 1].time_ns)
            put(set, last, get(set, --sorted));
        else
            put(set, last, tail[--waiting]);
    }
    free(tail);
    set->sorted_count = set->times.count;
    set->counts.count = 0;
    return true;
}

/* Adds the samples from `from` up to `to`, or takes those from `to` up to `from` away. */
static void count_between(struct sample_set *set, size_t from, size_t to)
{
    const uint32_t *sites = set->site_ids.items;
    uint32_t *counts = set->counts.items;

    for (size_t i = from; i < to; i++)
        counts[sites[i]]++;
    for (size_t i = to; i < from; i++)
        counts[sites[i]]--;
}

static size_t distance(size_t a, size_t b)
{
    return a > b ? a - b : b - a;
}

const uint32_t *sample_set_count(struct sample_set *set, size_t first, size_t end)
{
    const size_t moved = distance(first, set->counted_first) + distance(end, set->counted_end);

    if (set->counts.count == 0 || moved > end - first) {
        const size_t room = set->sites.count + 1;
        if (!ARRAY_RESERVE(&set->counts, room))
            return NULL;
        set->counts.count = room;
        memset(set->counts.items, 0, room * sizeof *set->counts.items);
        set->counted_first = first;
        set->counted_end = first;
    }
    count_between(set, set->counted_end, end);
    count_between(set, first, set->counted_first);
    set->counted_first = first;
    set->counted_end = end;
    return set->counts.items;
}

#include "analyzer/model/samples.h"

#include <stdlib.h>
#include <string.h>

#include "analyzer/model/profile.h"
#include "base/parallel.h"
#include "base/sorted.h"

#define SHIFT_SCRAMBLER UINT64_C(0xd6e8feb86659fd93)

enum {
    /* How far a late sample is moved back at once. One that is later waits for the sort. */
    NEARLY_SORTED_STEPS = 64,
    /* Counts by column pay for themselves from this many samples for each count. */
    LEAST_SAMPLES_A_COUNT = 4,
};

struct sample {
    uint64_t time_ns;
    uint64_t weight;
    uint32_t ids[SIDE_COUNT];
    uint32_t arrival;
};

void sample_set_deinit(struct sample_set *set)
{
    ARRAY_DEINIT(&set->times);
    ARRAY_DEINIT(&set->weights);
    for (size_t i = 0; i < SIDE_COUNT; i++) {
        ARRAY_DEINIT(&set->sides[i].ids);
        ARRAY_DEINIT(&set->sides[i].sites);
        ARRAY_DEINIT(&set->sides[i].totals);
        ARRAY_DEINIT(&set->sides[i].counts);
        ARRAY_DEINIT(&set->sides[i].column_counts);
        ARRAY_DEINIT(&set->sides[i].column_edges);
    }
    hash_map_deinit(&set->owner_numbers);
    ARRAY_DEINIT(&set->code_numbers);
}

static void forget_counts(struct sample_side *side)
{
    side->counts.count = 0;
    side->column_edges.count = 0;
}

static struct sample get(const struct sample_set *set, size_t index)
{
    return (struct sample){
        .time_ns = set->times.items[index],
        .weight = set->weights.count > 0 ? set->weights.items[index] : 0,
        .ids = { set->sides[SIDE_OWNER].ids.items[index], set->sides[SIDE_CODE].ids.items[index] },
        .arrival = (uint32_t)index,
    };
}

static void put(struct sample_set *set, size_t index, struct sample sample)
{
    set->times.items[index] = sample.time_ns;
    for (size_t i = 0; i < SIDE_COUNT; i++)
        set->sides[i].ids.items[index] = sample.ids[i];
    if (set->weights.count > 0)
        set->weights.items[index] = sample.weight;
}

/* This and the next two give the site's index plus one, or 0 when memory runs out. */
static uint32_t add_site(struct sample_side *side, struct site site)
{
    if (!ARRAY_RESERVE(&side->sites, side->sites.count + 1) || !ARRAY_PUSH(&side->totals))
        return 0;
    side->sites.items[side->sites.count++] = site;
    return (uint32_t)side->sites.count;
}

static uint32_t intern_owner(struct sample_set *set, struct site site)
{
    struct sample_side *owners = &set->sides[SIDE_OWNER];
    const uint32_t subkey = (uint32_t)site.recording << 16 | site.cpu;
    uint64_t key = site.thread ^ site.shift * SHIFT_SCRAMBLER;

    for (uint32_t known = 0; (known = hash_map_get(&set->owner_numbers, key, subkey)); key++) {
        const struct site *owner = &owners->sites.items[known - 1];
        if (owner->thread == site.thread && owner->shift == site.shift)
            return known;
    }
    site.stack = ID_NONE;
    const uint32_t number = add_site(owners, site);
    return number != 0 && hash_map_put(&set->owner_numbers, key, subkey, number) ? number : 0;
}

static uint32_t intern_code(struct sample_set *set, struct site site)
{
    struct sample_side *code = &set->sides[SIDE_CODE];
    const bool idle = site.thread == ID_IDLE;
    const size_t key = 2 * (size_t)site.stack + idle;

    while (set->code_numbers.count <= key) {
        if (!ARRAY_PUSH(&set->code_numbers))
            return 0;
    }
    /* Recordings share no images, so a stack tells its recording. */
    uint32_t *number = &set->code_numbers.items[key];
    if (*number == 0)
        *number = add_site(code, (struct site){ .thread = idle ? ID_IDLE : ID_NONE,
                                                .stack = site.stack,
                                                .cpu = SITE_CPU_UNKNOWN,
                                                .recording = site.recording });
    return *number;
}

static bool make_room(struct sample_set *set, size_t count, bool weighted)
{
    const bool has_room = count <= set->times.capacity;

    /* The columns grow alike, and the times last. */
    return has_room || (ARRAY_RESERVE(&set->sides[SIDE_OWNER].ids, count) &&
                        ARRAY_RESERVE(&set->sides[SIDE_CODE].ids, count) &&
                        (!weighted || ARRAY_RESERVE(&set->weights, count)) &&
                        ARRAY_RESERVE(&set->times, count));
}

/* Keeps the order if the newest sample belongs only a few places back. */
static void place_newest(struct sample_set *set, struct sample sample)
{
    const uint64_t *times = set->times.items;
    size_t at = set->times.count - 1;

    if (set->sorted_count == at &&
        (at <= NEARLY_SORTED_STEPS || times[at - NEARLY_SORTED_STEPS] <= sample.time_ns)) {
        for (; at > 0 && times[at - 1] > sample.time_ns; at--)
            put(set, at, get(set, at - 1));
        set->sorted_count++;
    }
    put(set, at, sample);
}

bool sample_set_add(struct sample_set *set, uint64_t time_ns, struct site site,
                    const uint64_t *weight)
{
    const size_t count = set->times.count + 1;
    const uint32_t owner = intern_owner(set, site);
    const uint32_t code = intern_code(set, site);
    const struct sample sample = { time_ns, weight ? *weight : 0, .ids = { owner - 1, code - 1 } };

    if (owner == 0 || code == 0 || count >= UINT32_MAX || !make_room(set, count, weight != NULL))
        return false;
    set->times.count = count;
    set->weights.count = weight ? count : 0;
    set->heaviest = MAX_OF(set->heaviest, sample.weight);
    for (size_t i = 0; i < SIDE_COUNT; i++) {
        struct sample_side *side = &set->sides[i];
        side->ids.count = count;
        side->totals.items[sample.ids[i]]++;
        forget_counts(side);
    }
    place_newest(set, sample);
    return true;
}

size_t sample_set_find(const struct sample_set *set, uint64_t time_ns)
{
    return time_ns > 0 ? SORTED_RANK(&set->times, time_ns - 1) : 0;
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
    for (size_t i = 0; i < SIDE_COUNT; i++)
        forget_counts(&set->sides[i]);
    return true;
}

/* Adds the samples from `from` up to `to`, or takes those from `to` up to `from` away. */
static void count_between(struct sample_side *side, size_t from, size_t to)
{
    const uint32_t *ids = side->ids.items;
    uint32_t *counts = side->counts.items;

    for (size_t i = from; i < to; i++)
        counts[ids[i]]++;
    for (size_t i = to; i < from; i++)
        counts[ids[i]]--;
}

static size_t distance(size_t a, size_t b)
{
    return a > b ? a - b : b - a;
}

/* Starts from no samples or from all, whichever is nearer to the range. */
static bool restart_counts(struct sample_side *side, size_t first, size_t end)
{
    const size_t room = side->sites.count + 1;
    const bool from_all = end - first > side->ids.count / 2;

    if (!ARRAY_RESERVE(&side->counts, room))
        return false;
    side->counts.count = room;
    memset(side->counts.items, 0, room * sizeof *side->counts.items);
    if (from_all)
        memcpy(side->counts.items, side->totals.items, (room - 1) * sizeof *side->counts.items);
    side->counted_first = from_all ? 0 : first;
    side->counted_end = from_all ? side->ids.count : first;
    return true;
}

const uint32_t *sample_side_count(struct sample_side *side, size_t first, size_t end)
{
    const size_t moved = distance(first, side->counted_first) + distance(end, side->counted_end);
    const size_t afresh = MIN_OF(end - first, side->ids.count - (end - first));

    if ((side->counts.count == 0 || moved > afresh) && !restart_counts(side, first, end))
        return NULL;
    count_between(side, side->counted_end, end);
    count_between(side, first, side->counted_first);
    side->counted_first = first;
    side->counted_end = end;
    return side->counts.items;
}

struct column_counting {
    struct sample_side *side;
    const size_t *edges;
    size_t columns, parts;
};

static void count_part_of_columns(void *context, size_t part)
{
    const struct column_counting *job = context;
    const uint32_t *ids = job->side->ids.items;
    const size_t sites = job->side->sites.count;
    const size_t end = parallel_edge(0, job->columns, part + 1, job->parts);

    for (size_t column = parallel_edge(0, job->columns, part, job->parts); column < end; column++) {
        uint32_t *counts = job->side->column_counts.items + column * sites;
        memset(counts, 0, sites * sizeof *counts);
        for (size_t i = job->edges[column]; i < job->edges[column + 1]; i++)
            counts[ids[i]]++;
    }
}

const uint32_t *sample_side_count_columns(struct sample_side *side, const size_t *edges,
                                          size_t columns)
{
    const size_t samples = edges[columns] - edges[0];
    const size_t edge_bytes = (columns + 1) * sizeof *edges;

    if (side->column_edges.count == columns + 1 &&
        memcmp(side->column_edges.items, edges, edge_bytes) == 0)
        return side->column_counts.items;
    if (samples == 0 || side->sites.count > samples / LEAST_SAMPLES_A_COUNT / columns ||
        !ARRAY_RESERVE(&side->column_counts, columns * side->sites.count) ||
        !ARRAY_RESERVE(&side->column_edges, columns + 1))
        return NULL;

    struct column_counting job = { side, edges, columns, parallel_parts(samples) };
    parallel_run(job.parts, count_part_of_columns, &job);
    memcpy(side->column_edges.items, edges, edge_bytes);
    side->column_edges.count = columns + 1;
    return side->column_counts.items;
}

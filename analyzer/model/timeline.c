#include "analyzer/model/timeline.h"

#include <stdlib.h>
#include <string.h>

#include "analyzer/model/matcher.h"
#include "analyzer/model/paths.h"
#include "analyzer/model/time_account.h"
#include "base/clock.h"
#include "base/parallel.h"

enum {
    /* With fewer intervals than this in a column, whole samples would make the graph flicker, so
     * each is shared out among the columns that it touches. */
    SMOOTH_INTERVALS = 64,
    /* Neighbouring samples often share a cell, and would wait for each other at one counter. */
    COUNTER_BANKS = 4,
};

struct painter {
    struct timeline *timeline;
    const struct timeline_request *request;
    struct profile *profile;
    struct sample_set *set;
    enum measure measure;
    struct path_tree *tree;
    struct matcher matcher;
    struct hash_map layer_numbers;
    /* A sample's cell, lane * layers + layer, is the sum of the parts of its two sides. */
    uint32_t *parts[SIDE_COUNT];
    bool matters[SIDE_COUNT]; /* not all of the side's parts are 0 */
    uint32_t hidden;          /* this cell and those after it are not drawn */
    double column_ns;
};

static uint64_t column_start(const struct painter *painter, size_t column)
{
    if (column >= painter->request->columns)
        return painter->request->to_ns;
    return painter->request->from_ns + (uint64_t)(painter->column_ns * (double)column);
}

static size_t column_at(const struct painter *painter, uint64_t time_ns)
{
    const struct timeline_request *request = painter->request;
    const uint64_t within = MIN_OF(MAX_OF(time_ns, request->from_ns), request->to_ns);
    const size_t column = (size_t)((double)(within - request->from_ns) / painter->column_ns);

    return MIN_OF(column, request->columns - 1);
}

static uint32_t layer_of(const struct painter *painter, uint32_t id)
{
    const uint32_t listed = hash_map_get(&painter->layer_numbers, id, 0);

    return listed != 0 ? listed - 1 : (uint32_t)painter->timeline->layers - 1;
}

static uint32_t part_of_owner(struct painter *painter, const struct site *site)
{
    const enum key key = painter->request->key;
    const size_t lane = painter->request->per_cpu ? site->cpu : 0;
    const uint32_t first = (uint32_t)(lane * painter->timeline->layers);

    if (lane >= painter->timeline->lanes || !matcher_passes_owner(&painter->matcher, site))
        return painter->hidden;
    if (key == BY_PROCESS)
        return first + layer_of(painter, painter->profile->threads.items[site->thread].process);
    if (key == BY_THREAD || key == BY_CPU)
        return first + layer_of(painter, key == BY_CPU ? site_cpu(site) : site->thread);
    return first;
}

static uint32_t part_of_code(struct painter *painter, const struct site *site)
{
    const enum key key = painter->request->key;
    const uint32_t function = path_function_of_site(painter->tree, site);

    if (function == ID_IDLE || !matcher_passes_code(&painter->matcher, function))
        return painter->hidden;
    if (key == BY_BINARY)
        return layer_of(painter, painter->profile->functions.items[function].binary);
    return key == BY_FUNCTION ? layer_of(painter, function) : 0;
}

static bool hide_stacks_without(struct painter *painter, uint32_t function)
{
    const struct sample_side *code = &painter->set->sides[SIDE_CODE];
    uint32_t *paths = calloc(code->sites.count + 1, sizeof *paths);

    for (size_t i = 0; paths && i < code->sites.count; i++)
        paths[i] = path_of_site(painter->tree, &code->sites.items[i]);

    const struct path *tree = painter->tree->paths.items;
    bool *holds = paths ? calloc(painter->tree->paths.count, sizeof *holds) : NULL;
    for (size_t i = 1; holds && i < painter->tree->paths.count; i++)
        holds[i] = tree[i].function == function || holds[tree[i].parent];
    for (size_t i = 0; holds && i < code->sites.count; i++) {
        if (paths[i] == ID_NONE || !holds[paths[i]])
            painter->parts[SIDE_CODE][i] = painter->hidden;
    }
    const bool done = holds != NULL;
    free(holds);
    free(paths);
    return done;
}

static bool judge_sides(struct painter *painter)
{
    for (enum site_side side = 0; side < SIDE_COUNT; side++) {
        const struct site *sites = painter->set->sides[side].sites.items;
        const size_t count = painter->set->sides[side].sites.count;
        uint32_t *parts = painter->parts[side] = calloc(count + 1, sizeof *parts);
        if (!parts)
            return false;
        for (size_t i = 0; i < count; i++) {
            parts[i] = (side == SIDE_CODE ? part_of_code : part_of_owner)(painter, &sites[i]);
            painter->matters[side] |= parts[i] != 0;
        }
    }
    if (painter->request->through == ID_IDLE)
        return true;
    painter->matters[SIDE_CODE] = true;
    return hide_stacks_without(painter, painter->request->through);
}

static inline uint32_t part_of(const struct painter *painter, enum site_side side, size_t sample)
{
    return painter->parts[side][painter->set->sides[side].ids.items[sample]];
}

static inline uint32_t cell_of(const struct painter *painter, size_t sample)
{
    return part_of(painter, SIDE_OWNER, sample) + part_of(painter, SIDE_CODE, sample);
}

static void add_load(const struct painter *painter, uint32_t cell, size_t column, double load)
{
    const struct timeline *timeline = painter->timeline;
    const size_t lane = cell / timeline->layers;
    const size_t layer = cell % timeline->layers;

    timeline->loads[(lane * timeline->columns + column) * timeline->layers + layer] += (float)load;
}

/* The load that one nanosecond of a recording's samples adds to a column. */
static double load_per_ns(const struct painter *painter, const struct recording *recording)
{
    const bool shared = painter->measure == MEASURE_CPU && !painter->request->per_cpu;

    return 1 / painter->column_ns / (shared ? recording->header.cpus : 1);
}

/* Each sample lasts for its weight. */
static void paint_lasting(struct painter *painter, const struct recording *recording)
{
    const struct sample_set *set = painter->set;
    const struct timeline_request *request = painter->request;
    const bool weighted = set->weights.count > 0;
    const uint64_t reach_ns = weighted ? set->heaviest : recording->header.period_ns;
    const uint64_t from_ns = request->from_ns - MIN_OF(request->from_ns, reach_ns);
    const size_t end = sample_set_find(set, MIN_OF(request->to_ns, recording->to_ns));
    const double scale = load_per_ns(painter, recording);

    for (size_t i = sample_set_find(set, MAX_OF(from_ns, recording->from_ns)); i < end; i++) {
        const uint64_t time_ns = set->times.items[i];
        const struct span span = { time_ns,
                                   time_ns + (weighted ? set->weights.items[i] : reach_ns) };
        const uint32_t cell = cell_of(painter, i);
        if (span.to_ns <= request->from_ns || cell >= painter->hidden)
            continue;
        const size_t last = column_at(painter, span.to_ns);
        for (size_t column = column_at(painter, time_ns); column <= last; column++) {
            const struct span room = { column_start(painter, column),
                                       column_start(painter, column + 1) };
            add_load(painter, cell, column, (double)span_overlap(span, room) * scale);
        }
    }
}

/* The side to read where no more than one matters. */
static enum site_side telling_side(const struct painter *painter)
{
    return painter->matters[SIDE_CODE] ? SIDE_CODE : SIDE_OWNER;
}

/* Adds the samples to `sums`, which has COUNTER_BANKS for each cell. A side that says nothing is
 * not read: the speed of this loop is that of many keys in a long recording. */
static void count_cells(const struct painter *painter, size_t first, size_t end, uint64_t *sums)
{
    const uint64_t *weights = painter->set->weights.items;
    const enum site_side side = telling_side(painter);

    if (weights) {
        for (size_t i = first; i < end; i++)
            sums[(size_t)cell_of(painter, i) * COUNTER_BANKS] += weights[i];
    } else if (painter->matters[SIDE_OWNER] && painter->matters[SIDE_CODE]) {
        for (size_t i = first; i < end; i++)
            sums[(size_t)cell_of(painter, i) * COUNTER_BANKS + i % COUNTER_BANKS]++;
    } else if (painter->matters[side]) {
        for (size_t i = first; i < end; i++)
            sums[(size_t)part_of(painter, side, i) * COUNTER_BANKS + i % COUNTER_BANKS]++;
    } else if (first < end) {
        sums[0] += end - first;
    }
}

/* The columns of one recording, to be counted in parts. */
struct counting {
    const struct painter *painter;
    const struct recording *recording;
    size_t first_column, columns, parts;
    size_t *edges;               /* the first sample of each column, and the end of the last */
    const uint32_t *site_counts; /* of the telling side by column, or NULL to read the samples */
    size_t counters;             /* in each part's `sums` */
    uint64_t *sums[PARALLEL_MAX_PARTS];
};

static void count_sites(const struct counting *job, size_t column, uint64_t *sums)
{
    const enum site_side side = telling_side(job->painter);
    const size_t sites = job->painter->set->sides[side].sites.count;
    const uint32_t *counts = job->site_counts + column * sites;
    const uint32_t *cells = job->painter->parts[side];

    for (size_t i = 0; i < sites; i++)
        sums[(size_t)cells[i] * COUNTER_BANKS + i % COUNTER_BANKS] += counts[i];
}

static void count_columns(void *context, size_t part)
{
    const struct counting *job = context;
    const struct painter *painter = job->painter;
    const struct recording *recording = job->recording;
    const bool weighted = painter->set->weights.count > 0;
    const double scale = load_per_ns(painter, recording) *
                         (double)(weighted ? NS_PER_S : recording->header.period_ns);
    const size_t end = parallel_edge(0, job->columns, part + 1, job->parts);
    uint64_t *sums = job->sums[part];

    for (size_t column = parallel_edge(0, job->columns, part, job->parts); column < end; column++) {
        memset(sums, 0, job->counters * sizeof *sums);
        if (job->site_counts)
            count_sites(job, column, sums);
        else
            count_cells(painter, job->edges[column], job->edges[column + 1], sums);
        for (uint32_t i = 0; i < painter->hidden * COUNTER_BANKS; i++)
            add_load(painter, i / COUNTER_BANKS, job->first_column + column,
                     (double)sums[i] * scale);
    }
}

static void count_recording(struct counting *job)
{
    const struct painter *painter = job->painter;
    struct sample_set *set = painter->set;

    for (size_t i = 0; i <= job->columns; i++) {
        const uint64_t time_ns = column_start(painter, job->first_column + i);
        job->edges[i] = sample_set_find(
            set, MIN_OF(MAX_OF(time_ns, job->recording->from_ns), job->recording->to_ns));
    }
    if (set->weights.count == 0 && painter->matters[SIDE_OWNER] != painter->matters[SIDE_CODE])
        job->site_counts =
            sample_side_count_columns(&set->sides[telling_side(painter)], job->edges, job->columns);
    parallel_run(job->parts, count_columns, job);
}

/* Each sample counts in the column of its time. */
static bool paint_counted(const struct painter *painter, const struct recording *recording)
{
    const size_t first_column = column_at(painter, recording->from_ns);
    struct counting job = {
        .painter = painter,
        .recording = recording,
        .first_column = first_column,
        .columns = column_at(painter, recording->to_ns) + 1 - first_column,
        .parts = parallel_parts(recording->samples),
        .counters = (2 * (size_t)painter->hidden + 1) * COUNTER_BANKS,
    };

    job.edges = calloc(job.columns + 1, sizeof *job.edges);
    bool good = job.edges != NULL;
    for (size_t i = 0; i < job.parts; i++) {
        job.sums[i] = calloc(job.counters, sizeof *job.sums[i]);
        good = good && job.sums[i];
    }
    if (good)
        count_recording(&job);
    for (size_t i = 0; i < job.parts; i++)
        free(job.sums[i]);
    free(job.edges);
    return good;
}

static bool paint(struct painter *painter)
{
    for (size_t i = 0; i < profile_recording_count(painter->profile); i++) {
        const struct recording *recording = profile_recording(painter->profile, i);
        const bool close_up =
            painter->column_ns < SMOOTH_INTERVALS * (double)recording->header.period_ns;
        if (painter->measure == MEASURE_OFF_CPU || (painter->measure == MEASURE_CPU && close_up))
            paint_lasting(painter, recording);
        else if (!paint_counted(painter, recording))
            return false;
    }
    return !painter->profile->failed;
}

static void flag_columns(const struct painter *painter)
{
    const struct profile *profile = painter->profile;
    const struct sample_set *set = &profile->samples[MEASURE_CPU];
    const struct timeline_request *request = painter->request;
    uint8_t *flags = painter->timeline->flags;

    for (size_t column = 0; column < request->columns; column++) {
        const uint64_t from_ns = column_start(painter, column);
        const uint64_t to_ns = MAX_OF(column_start(painter, column + 1), from_ns + 1);
        if (!time_account_covers(profile, (struct span){ from_ns, to_ns }) &&
            sample_set_find(set, from_ns) == sample_set_find(set, to_ns))
            flags[column] |= TIMELINE_GAP;
    }
    for (size_t i = 0; i < profile->losses.count; i++) {
        const struct loss *loss = &profile->losses.items[i];
        const uint64_t to_ns = loss->time_ns + loss->duration_ns;
        if (!loss_is_of_samples(loss) || to_ns < request->from_ns ||
            loss->time_ns >= request->to_ns)
            continue;
        for (size_t column = column_at(painter, loss->time_ns); column <= column_at(painter, to_ns);
             column++)
            flags[column] |= TIMELINE_LOSS;
    }
}

/* Samples jitter, so close up those of a full CPU overlap a little. */
static void level(struct timeline *timeline, bool capped)
{
    for (size_t stack = 0; stack < timeline->lanes * timeline->columns; stack++) {
        float *loads = &timeline->loads[stack * timeline->layers];
        double sum = 0;
        for (size_t layer = 0; layer < timeline->layers; layer++)
            sum += loads[layer];
        for (size_t layer = 0; capped && sum > 1 && layer < timeline->layers; layer++)
            loads[layer] = (float)(loads[layer] / sum);
        timeline->peak = MAX_OF(timeline->peak, capped ? MIN_OF(sum, 1) : sum);
    }
}

static bool number_layers(struct painter *painter)
{
    const struct timeline_request *request = painter->request;

    for (size_t i = 0; i < request->id_count; i++) {
        const bool idle = request->ids[i] == ID_IDLE && request->key != BY_CPU;
        if (!idle && !hash_map_put(&painter->layer_numbers, request->ids[i], 0, (uint32_t)i + 1))
            return false;
    }
    return true;
}

bool timeline_init(struct timeline *timeline, struct profile *profile, const struct filter *filter,
                   const struct timeline_request *request)
{
    *timeline = (struct timeline){
        .lanes = request->per_cpu ? MAX_OF(profile->totals.cpus, 1) : 1,
        .columns = request->columns,
        .layers = request->id_count + 1,
    };
    timeline->loads =
        calloc(timeline->lanes * timeline->columns + 1, timeline->layers * sizeof(float));
    timeline->flags = calloc(timeline->columns + 1, sizeof *timeline->flags);

    struct painter painter = {
        .timeline = timeline,
        .request = request,
        .profile = profile,
        .set = &profile->samples[filter->measure],
        .measure = filter->measure,
        .tree = path_tree_acquire(profile, filter, false),
        .matcher = { .profile = profile, .filter = filter },
        .hidden = (uint32_t)(timeline->lanes * timeline->layers),
    };
    bool good = timeline->loads && timeline->flags && painter.tree && number_layers(&painter) &&
                judge_sides(&painter);
    if (good && request->columns > 0 && request->to_ns > request->from_ns) {
        painter.column_ns = (double)(request->to_ns - request->from_ns) / (double)request->columns;
        good = paint(&painter);
        flag_columns(&painter);
        level(timeline, filter->measure == MEASURE_CPU);
    }
    for (enum site_side side = 0; side < SIDE_COUNT; side++)
        free(painter.parts[side]);
    hash_map_deinit(&painter.layer_numbers);
    matcher_deinit(&painter.matcher);
    path_tree_release(painter.tree);
    if (!good)
        timeline_deinit(timeline);
    return good;
}

void timeline_deinit(struct timeline *timeline)
{
    free(timeline->loads);
    free(timeline->flags);
    *timeline = (struct timeline){ 0 };
}

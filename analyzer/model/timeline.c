#include "analyzer/model/timeline.h"

#include <stdlib.h>
#include <string.h>

#include "analyzer/model/matcher.h"
#include "analyzer/model/paths.h"
#include "analyzer/model/time_account.h"
#include "base/clock.h"

enum {
    /* With fewer intervals than this in a column, whole samples would make the graph flicker, so
     * each is shared out among the columns that it touches. */
    SMOOTH_INTERVALS = 64,
    CELL_UNSEEN = 0,
    CELL_HIDDEN = 1,
    CELL_FIRST = 2,
};

struct painter {
    struct timeline *timeline;
    const struct timeline_request *request;
    struct profile *profile;
    const struct sample_set *set;
    enum measure measure;
    struct path_tree *tree;
    struct matcher matcher;
    struct hash_map layer_numbers;
    uint32_t *cell_of_site; /* CELL_FIRST + lane * layers + layer */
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

static uint32_t judge_site(struct painter *painter, const struct site *site)
{
    const struct timeline *timeline = painter->timeline;
    const size_t lane = painter->request->per_cpu ? site->cpu : 0;

    if (lane >= timeline->lanes || !matcher_passes_owner(&painter->matcher, site))
        return CELL_HIDDEN;
    const uint32_t function = path_function_of_site(painter->tree, site);
    if (function == ID_IDLE || !matcher_passes_code(&painter->matcher, function))
        return CELL_HIDDEN;

    const uint32_t ids[BY_COUNT] = {
        [BY_PROCESS] = painter->profile->threads.items[site->thread].process,
        [BY_THREAD] = site->thread,
        [BY_BINARY] = painter->profile->functions.items[function].binary,
        [BY_FUNCTION] = function,
        [BY_CPU] = site_cpu(site),
    };
    const uint32_t listed = hash_map_get(&painter->layer_numbers, ids[painter->request->key], 0);
    const size_t layer = listed != 0 ? listed - 1 : timeline->layers - 1;
    return (uint32_t)(CELL_FIRST + lane * timeline->layers + layer);
}

static inline uint32_t cell_of(struct painter *painter, size_t sample)
{
    const uint32_t site = painter->set->site_ids.items[sample];

    if (painter->cell_of_site[site] == CELL_UNSEEN)
        painter->cell_of_site[site] = judge_site(painter, &painter->set->sites.items[site]);
    return painter->cell_of_site[site];
}

static void add_load(const struct painter *painter, uint32_t cell, size_t column, double load)
{
    const struct timeline *timeline = painter->timeline;
    const size_t lane = (cell - CELL_FIRST) / timeline->layers;
    const size_t layer = (cell - CELL_FIRST) % timeline->layers;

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
        const uint32_t cell = span.to_ns > request->from_ns ? cell_of(painter, i) : CELL_HIDDEN;
        if (cell == CELL_HIDDEN)
            continue;
        const size_t last = column_at(painter, span.to_ns);
        for (size_t column = column_at(painter, time_ns); column <= last; column++) {
            const struct span room = { column_start(painter, column),
                                       column_start(painter, column + 1) };
            add_load(painter, cell, column, (double)span_overlap(span, room) * scale);
        }
    }
}

/* Each sample counts in the column of its time. */
static bool paint_counted(struct painter *painter, const struct recording *recording)
{
    const struct sample_set *set = painter->set;
    const size_t cells = CELL_FIRST + painter->timeline->lanes * painter->timeline->layers;
    const double scale = load_per_ns(painter, recording) *
                         (double)(set->weights.count > 0 ? NS_PER_S : recording->header.period_ns);
    uint64_t *sums = calloc(cells, sizeof *sums);
    const size_t last = column_at(painter, recording->to_ns);

    for (size_t column = column_at(painter, recording->from_ns); sums && column <= last; column++) {
        const size_t first =
            sample_set_find(set, MAX_OF(column_start(painter, column), recording->from_ns));
        const size_t end =
            sample_set_find(set, MIN_OF(column_start(painter, column + 1), recording->to_ns));
        const uint64_t *weights = set->weights.items;

        memset(sums, 0, cells * sizeof *sums);
        for (size_t i = first; i < end; i++)
            sums[cell_of(painter, i)] += weights ? weights[i] : 1;
        for (uint32_t cell = CELL_FIRST; cell < cells; cell++)
            add_load(painter, cell, column, (double)sums[cell] * scale);
    }
    const bool painted = sums != NULL;
    free(sums);
    return painted;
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
        .cell_of_site = calloc(profile->samples[filter->measure].sites.count + 1, sizeof(uint32_t)),
    };
    bool good = timeline->loads && timeline->flags && painter.tree && painter.cell_of_site &&
                number_layers(&painter);
    if (good && request->columns > 0 && request->to_ns > request->from_ns) {
        painter.column_ns = (double)(request->to_ns - request->from_ns) / (double)request->columns;
        good = paint(&painter);
        flag_columns(&painter);
        level(timeline, filter->measure == MEASURE_CPU);
    }
    free(painter.cell_of_site);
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

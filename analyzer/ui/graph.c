#include "analyzer/ui/graph.h"

#include <math.h>
#include <string.h>

#include "analyzer/ui/names.h"
#include "analyzer/ui/plot.h"
#include "base/text.h"

enum {
    BASIC_SERIES_COUNT = 6, /* the colours that an 8-colour terminal can tell apart */
    CAPTION_NAME_WIDTH = 40,
};

static size_t slot_of(const uint32_t *ids, size_t count, uint32_t id)
{
    size_t slot = 0;

    while (slot < count && ids[slot] != id)
        slot++;
    return slot;
}

void legend_update(struct legend *legend, const uint32_t *ids, size_t count)
{
    const size_t slots = term_colours() == 256 ? TERM_SERIES_COUNT : BASIC_SERIES_COUNT;

    count = MIN_OF(count, slots);
    for (size_t i = 0; i < count; i++) {
        if (slot_of(legend->ids, legend->count, ids[i]) < legend->count)
            continue;
        size_t slot = legend->count < slots ? legend->count++ : slots;
        if (slot == slots) {
            do
                slot--;
            while (slot_of(ids, count, legend->ids[slot]) < count);
        }
        legend->ids[slot] = ids[i];
    }
}

uint8_t legend_colour(const struct legend *legend, uint32_t id)
{
    const size_t slot = slot_of(legend->ids, legend->count, id);

    return slot < legend->count ? (uint8_t)(TERM_SERIES + slot) : TERM_MUTED;
}

static void drop(struct kept_timeline *kept)
{
    if (kept->valid)
        timeline_deinit(&kept->timeline);
    *kept = (struct kept_timeline){ 0 };
}

void graph_deinit(struct graph *graph)
{
    for (size_t i = 0; i < GRAPH_KEPT_TIMELINES; i++)
        drop(&graph->kept[i]);
}

static bool is_current(const struct kept_timeline *kept, const struct kept_timeline *wanted)
{
    const struct timeline_request *a = &kept->request;
    const struct timeline_request *b = &wanted->request;

    return kept->valid && kept->stamp == wanted->stamp && a->through == b->through &&
           a->from_ns == b->from_ns && a->to_ns == b->to_ns && a->columns == b->columns &&
           a->per_cpu == b->per_cpu && a->key == b->key && a->id_count == b->id_count &&
           memcmp(kept->legend.ids, wanted->legend.ids, a->id_count * sizeof *a->ids) == 0;
}

/* The wanted timeline, or else the one that has gone unused the longest. */
static struct kept_timeline *place_for(struct graph *graph, const struct kept_timeline *wanted)
{
    struct kept_timeline *oldest = graph->kept;

    for (struct kept_timeline *at = graph->kept; at < graph->kept + GRAPH_KEPT_TIMELINES; at++) {
        if (is_current(at, wanted))
            return at;
        if (at->last_use < oldest->last_use)
            oldest = at;
    }
    return oldest;
}

/* The load of the current view, or of its stacks through `focus`. NULL when there is none. */
static const struct timeline *timeline_for(struct ui *ui, enum key key, const struct legend *legend,
                                           uint32_t focus, bool per_cpu)
{
    const struct time_range visible = axis_visible(ui);
    const enum key table_key = view_table_key(ui->current);
    const struct kept_timeline wanted = {
        .stamp = ui_stamp(ui, table_key, false),
        .request = { visible.from_ns, visible.to_ns, (size_t)axis_columns(), per_cpu, key, NULL,
                     legend->count, focus == ID_NONE ? ID_IDLE : focus },
        .legend = *legend,
    };
    struct kept_timeline *kept = place_for(&ui->graph, &wanted);

    if (!is_current(kept, &wanted)) {
        const struct filter filter = scope_filter(&ui->scope, table_key);
        drop(kept);
        *kept = wanted;
        kept->request.ids = kept->legend.ids;
        kept->valid = timeline_init(&kept->timeline, ui->profile, &filter, &kept->request);
    }
    kept->last_use = ++ui->graph.uses;
    return kept->valid ? &kept->timeline : NULL;
}

struct load_plot {
    const struct timeline *all;
    const struct timeline *part; /* drawn in front of `all`, or NULL */
    uint8_t rest_colour;
    double top; /* the load at the graph's full height */
};

static struct stack stack_at(const struct load_plot *plot, size_t lane, size_t column)
{
    const size_t rest = plot->all->layers - 1;
    struct stack stack = { 0 };
    double in_front = 0;

    for (size_t layer = 0; layer < rest; layer++)
        stack_add(&stack, timeline_load(plot->all, lane, column, layer) / plot->top,
                  (uint8_t)(TERM_SERIES + layer));
    if (plot->part && lane < plot->part->lanes)
        in_front = timeline_load(plot->part, lane, column, 0);
    stack_add(&stack, in_front / plot->top, TERM_SERIES + 1);
    stack_add(&stack, (timeline_load(plot->all, lane, column, rest) - in_front) / plot->top,
              plot->rest_colour);
    return stack;
}

static struct quantity_text load_text(enum measure measure, double load)
{
    struct quantity_text out;

    if (measure != MEASURE_CPU)
        return plot_value_text(load, measure == MEASURE_HEAP);
    text_format(out.text, sizeof out.text, "%.3g%%", load * 100);
    return out;
}

static double top_of(const struct ui *ui, const struct timeline *timeline)
{
    const double top = plot_round_up(timeline->peak);

    return ui->scope.base.measure == MEASURE_CPU ? fmin(top, 1) : top;
}

static void draw_lane(struct ui *ui, struct area area, const struct load_plot *plot, size_t lane)
{
    for (size_t column = 0; column < plot->all->columns; column++) {
        const struct stack stack = stack_at(plot, lane, column);
        const int at = AXIS_GUTTER + (int)column;
        plot_column(ui, area, (int)column, &stack);
        if (plot->all->flags[column] & TIMELINE_LOSS)
            term_fill(area.row, at, 1, TERM_STYLE(.colour = TERM_BAD, .bold = true), "!");
        else if (plot->all->flags[column] & TIMELINE_GAP)
            term_fill(area.row + area.height / 2, at, 1, TERM_STYLE(.colour = TERM_MUTED), "/");
    }
}

/* `part`, unless NULL, names what is drawn in front. */
static void draw_load_caption(const struct ui *ui, int row, const struct timeline *timeline,
                              size_t lanes_shown, const char *layers, const char *part)
{
    static const char *const titles[MEASURE_COUNT] = {
        [MEASURE_CPU] = "CPU load",
        [MEASURE_OFF_CPU] = "Waits in progress",
        [MEASURE_HEAP] = "Bytes allocated a second",
    };
    unsigned flags = 0;
    char text[128];

    text_format(text, sizeof text, "%s%s", titles[ui->scope.base.measure], layers);
    if (lanes_shown < timeline->lanes)
        text_append(text, sizeof text, " on %zu of %zu CPUs", lanes_shown, timeline->lanes);
    /* The gutter names the CPUs, and has no room for their scale. */
    if (ui->graph.per_cpu)
        text_append(text, sizeof text, ", 0 to %s",
                    load_text(ui->scope.base.measure, top_of(ui, timeline)).text);
    int column = plot_caption(ui, row, 1, TERM_DEFAULT, text);
    if (part)
        column = plot_caption(ui, row, column, TERM_SERIES + 1,
                              name_shortened(part, CAPTION_NAME_WIDTH).text);
    for (size_t i = 0; i < timeline->columns; i++)
        flags |= timeline->flags[i];
    if (flags & TIMELINE_LOSS)
        column = plot_caption(ui, row, column, TERM_DEFAULT, "! samples lost");
    if (flags & TIMELINE_GAP)
        plot_caption(ui, row, column, TERM_DEFAULT, "/ not recorded");
}

/* Returns how many lanes there was room for. */
static size_t draw_load(struct ui *ui, struct area area, struct load_plot plot, bool per_cpu)
{
    const enum measure measure = ui->scope.base.measure;
    const size_t lanes = MIN_OF(plot.all->lanes, (size_t)MAX_OF(area.height, 0));

    plot.top = top_of(ui, plot.all);
    for (size_t lane = 0; lane < lanes; lane++) {
        const struct area strip = area_take_top(&area, area.height / (int)(lanes - lane));
        struct quantity_text top = load_text(measure, plot.top);
        if (per_cpu)
            text_format(top.text, sizeof top.text, "CPU %zu", lane);
        plot_scale(strip, top.text, per_cpu ? "" : "0");
        draw_lane(ui, strip, &plot, lane);
    }
    return lanes;
}

void graph_draw_rows(struct ui *ui, struct area area, enum key key, const struct legend *legend,
                     uint32_t current)
{
    const struct legend only_current = { .ids = { current }, .count = current != ID_NONE };
    const bool colours = term_colours() > 0;
    const struct load_plot plot = {
        .all = timeline_for(ui, key, colours ? legend : &only_current, ID_NONE, ui->graph.per_cpu),
        .rest_colour = TERM_MUTED,
    };
    const int row = area_take_top(&area, 1).row;
    char layers[64] = ", this row solid";

    if (colours)
        text_format(layers, sizeof layers, " by %s", key == BY_CPU ? "CPU" : key_name(key));
    if (plot.all)
        draw_load_caption(ui, row, plot.all, draw_load(ui, area, plot, ui->graph.per_cpu), layers,
                          NULL);
}

void graph_draw_function(struct ui *ui, struct area area, uint32_t function)
{
    if (function == ID_IDLE) /* it is the room above the load */
        function = ID_NONE;

    const struct legend none = { 0 };
    const bool per_cpu = ui->graph.per_cpu;
    const struct load_plot plot = {
        .all = timeline_for(ui, BY_THREAD, &none, ID_NONE, per_cpu),
        .part = function == ID_NONE ? NULL : timeline_for(ui, BY_THREAD, &none, function, per_cpu),
        .rest_colour = function == ID_NONE ? TERM_SERIES : TERM_MUTED,
    };
    const int row = area_take_top(&area, 1).row;

    if (plot.all)
        draw_load_caption(ui, row, plot.all, draw_load(ui, area, plot, per_cpu), "",
                          plot.part ? name_of(ui->profile, BY_FUNCTION, function) : NULL);
}

void graph_draw_strip(struct ui *ui, struct area area)
{
    const struct legend none = { 0 };
    struct load_plot plot = { .all = timeline_for(ui, BY_THREAD, &none, ID_NONE, false),
                              .rest_colour = TERM_MUTED };

    if (!plot.all || plot.all->lanes == 0 || area.height <= 0)
        return;
    plot.top = plot_round_up(plot.all->peak);
    plot_scale(area, "load", "");
    draw_lane(ui, area, &plot, 0);
}

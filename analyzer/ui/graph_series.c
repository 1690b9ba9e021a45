/* Memory, power and counters over time. */
#include <math.h>
#include <stdlib.h>

#include "analyzer/ui/plot.h"
#include "base/quantity.h"
#include "base/text.h"

struct scale {
    double bottom, top;
};

/* From 0, unless the values lie so close together that their changes would not show. */
static struct scale scale_of(const double *values, size_t count, bool bytes)
{
    double low = INFINITY;
    double high = -INFINITY;

    for (size_t i = 0; i < count; i++) {
        low = fmin(low, values[i]);
        high = fmax(high, values[i]);
    }
    if (low > high)
        return (struct scale){ 0, 1 };
    const double unit = bytes && high >= 1 ? pow(1024, floor(log2(high) / 10)) : 1;
    if (high > low && (low < 0 || high - low < high / 5)) {
        const double step = pow(10, floor(log10((high - low) / unit))) * unit;
        return (struct scale){ (ceil(low / step) - 1) * step, ceil(high / step) * step };
    }
    if (low < 0)
        return (struct scale){ 2 * low, 0 };

    return (struct scale){ 0, plot_round_up(high / unit) * unit };
}

static uint8_t colour_of(const struct series_graph *graph, size_t index)
{
    const bool behind_another = index == 0 && graph->count > 1;

    return behind_another && term_colours() == 0 ? TERM_MUTED : (uint8_t)(TERM_SERIES + index);
}

/* `values` has the column of the first series. The lower a value, the further in front it is drawn:
 * a process's stacks can be mapped larger than all that is resident. */
static struct stack stack_at(const struct series_graph *graph, const double *values,
                             struct scale scale)
{
    struct stack stack = { 0 };

    for (double covered = 0;;) {
        double lowest = INFINITY;
        size_t next = 0;
        for (size_t i = 0; i < graph->count; i++) {
            const double value = values[i * (size_t)axis_columns()];
            const double height = (value - scale.bottom) / (scale.top - scale.bottom);
            if (height > covered && height < lowest) {
                lowest = height;
                next = i;
            }
        }
        if (isinf(lowest))
            return stack;
        stack_add(&stack, lowest - covered, colour_of(graph, next));
        covered = lowest;
    }
}

static void draw_values(struct ui *ui, struct area area, const struct series_graph *graph,
                        const double *values)
{
    const size_t columns = (size_t)axis_columns();
    const struct scale scale = scale_of(values, graph->count * columns, graph->bytes);

    plot_scale(area, plot_value_text(scale.top, graph->bytes).text,
               plot_value_text(scale.bottom, graph->bytes && scale.bottom != 0).text);
    for (size_t column = 0; column < columns; column++) {
        const struct stack stack = stack_at(graph, values + column, scale);
        plot_column(ui, area, (int)column, &stack);
    }
}

static void append_mean(char *label, size_t size, const struct ui *ui,
                        const struct series_graph *graph)
{
    const struct time_range selected = axis_selected(ui);
    const double mean = series_summarise(graph->series[0], selected.from_ns, selected.to_ns).mean;

    if (!isnan(mean))
        text_append(label, size, "%smean %s", *label ? ", " : "",
                    plot_value_text(mean, graph->bytes).text);
}

void graph_draw_series(struct ui *ui, struct area area, const struct series_graph *graph)
{
    const struct time_range visible = axis_visible(ui);
    const size_t columns = (size_t)axis_columns();
    double *values = calloc(GRAPH_MAX_SERIES * columns, sizeof *values);
    const int row = area_take_top(&area, 1).row;
    const int strip_rows = area.height >= 4 ? 1 + area.height / 10 : 0;
    int column = plot_caption(ui, row, 1, TERM_DEFAULT, graph->title);

    if (!values)
        return;
    for (size_t i = 0; i < graph->count; i++) {
        const int cursor = axis_cursor_column(ui);
        double *own = values + i * columns;
        char label[128];

        series_resample(graph->series[i], visible.from_ns, visible.to_ns, own, columns);
        text_copy(label, sizeof label,
                  graph->labels[i] ? graph->labels[i] : graph->series[i]->unit);
        if (cursor >= 0 && cursor < (int)columns && !isnan(own[cursor]))
            text_append(label, sizeof label, " %s",
                        plot_value_text(own[cursor], graph->bytes).text);
        else if (graph->count == 1 && !graph->is_running_total)
            append_mean(label, sizeof label, ui, graph);
        column = plot_caption(ui, row, column, colour_of(graph, i), label);
    }
    draw_values(ui, area_take_top(&area, area.height - strip_rows), graph, values);
    graph_draw_strip(ui, area);
    free(values);
}

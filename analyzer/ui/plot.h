/* The drawing that graphs share: columns of stacked blocks, their scale and their caption. */
#ifndef ANALYZER_UI_PLOT_H
#define ANALYZER_UI_PLOT_H

#include "analyzer/ui/screen.h"
#include "base/quantity.h"

enum {
    PLOT_MAX_LAYERS = TERM_SERIES_COUNT + 1
};

/* One column, from the bottom up. Heights are shares of the graph's. */
struct stack {
    double heights[PLOT_MAX_LAYERS];
    uint8_t colours[PLOT_MAX_LAYERS];
    size_t count;
};

void stack_add(struct stack *stack, double height, uint8_t colour);

/* `column` counts from the gutter. One outside the selection is drawn faint. */
void plot_column(const struct ui *ui, struct area area, int column, const struct stack *stack);
/* The gutter's line and labels. `bottom` may be "". */
void plot_scale(struct area area, const char *top, const char *bottom);
/* Writes into the caption from `column`, with a swatch unless the colour is TERM_DEFAULT. Returns
 * the column for the next words. */
int plot_caption(const struct ui *ui, int row, int column, uint8_t colour, const char *text);
/* Short enough for the gutter: "12.5K", "381.5MB". */
struct quantity_text plot_value_text(double value, bool bytes);
/* The smallest round number that is no less than `value`. */
double plot_round_up(double value);

#endif

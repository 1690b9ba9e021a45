#include "analyzer/ui/plot.h"

#include <math.h>

#include "base/text.h"

void stack_add(struct stack *stack, double height, uint8_t colour)
{
    if (stack->count == PLOT_MAX_LAYERS || !(height > 0))
        return;
    stack->heights[stack->count] = fmin(height, 1);
    stack->colours[stack->count++] = colour;
}

/* What a cell can show: one colour from the bottom, and another above it. */
struct blend {
    double filled; /* 0..1 */
    uint8_t lower, upper;
    double lower_share;
};

/* Picks the two layers that have most of the cell `level`, counted from the bottom. */
static struct blend blend_at(const struct stack *stack, int height, int level)
{
    double shares[PLOT_MAX_LAYERS + 1] = { 0 };
    size_t most = PLOT_MAX_LAYERS;
    size_t next = PLOT_MAX_LAYERS;
    struct blend blend = { 0 };
    double bottom = 0;

    for (size_t i = 0; i < stack->count; i++) {
        const double top = bottom + stack->heights[i] * height;
        shares[i] = fmax(fmin(top, level + 1) - fmax(bottom, level), 0);
        blend.filled += shares[i];
        bottom = top;
        if (shares[i] > shares[most]) {
            next = most;
            most = i;
        } else if (shares[i] > shares[next]) {
            next = i;
        }
    }
    if (most == PLOT_MAX_LAYERS)
        return blend;
    if (next == PLOT_MAX_LAYERS)
        next = most;
    blend.lower = stack->colours[MIN_OF(most, next)];
    blend.upper = stack->colours[MAX_OF(most, next)];
    blend.lower_share = shares[MIN_OF(most, next)] / (shares[most] + shares[next]);
    if (next == most)
        blend.lower_share = 1;
    return blend;
}

static const char *faint_block(void)
{
    return term_is_utf8() ? "░" : ".";
}

/* The pattern that stands for a colour that the terminal cannot show, or NULL to draw it solid. */
static const char *pattern_of(uint8_t colour)
{
    if (colour == TERM_MUTED && term_colours() < 256)
        return term_is_utf8() ? "▒" : ":";
    if (colour == TERM_SERIES + 2 && term_colours() == 0)
        return term_is_utf8() ? "═" : "=";
    return NULL;
}

/* Without colours, a swatch is a piece of the graph. */
static const char *swatch_of(uint8_t colour)
{
    if (term_colours() > 0)
        return term_glyph(TERM_GLYPH_SWATCH);
    return pattern_of(colour) ? pattern_of(colour) : term_bar_up(TERM_BAR_STEPS);
}

static void draw_cell(int row, int column, struct blend blend, bool selected, bool lowest)
{
    /* Anything at all shows in the lowest row. */
    const int steps =
        MAX_OF((int)lround(blend.filled * TERM_BAR_STEPS), lowest && blend.filled > 0);
    const int lower_steps = (int)lround(blend.lower_share * TERM_BAR_STEPS);
    struct term_style style = { .colour = blend.lower_share >= 0.5 ? blend.lower : blend.upper };
    const char *glyph = term_bar_up(steps);
    const bool can_split = term_is_utf8() && term_colours() > 0 &&
                           (term_colours() == 256 || blend.upper != TERM_MUTED);
    /* Dimming keeps the graph's shape, which the faint block rounds to whole cells. */
    const bool dims = !selected && term_is_utf8() && term_colours() == 256;

    if (steps == 0 || (!selected && !dims && !lowest && steps < TERM_BAR_STEPS / 2))
        return;
    if (dims) {
        style.dim = true;
    } else if (!selected && steps >= TERM_BAR_STEPS / 2) {
        glyph = faint_block();
    } else if (!selected) {
        style.colour = TERM_MUTED;
    } else if (steps == TERM_BAR_STEPS && can_split && lower_steps % TERM_BAR_STEPS != 0) {
        style = TERM_STYLE(.colour = blend.lower, .background = blend.upper);
        glyph = term_bar_up(lower_steps);
    } else if (pattern_of(style.colour) && steps > TERM_BAR_STEPS / 2) {
        glyph = pattern_of(style.colour);
    }
    term_fill(row, column, 1, style, glyph);
}

void plot_column(const struct ui *ui, struct area area, int column, const struct stack *stack)
{
    const bool at_cursor = axis_cursor_column(ui) == column;
    int first = 0;
    int last = 0;

    axis_selected_columns(ui, &first, &last);
    for (int level = 0; level < area.height; level++) {
        const int row = area.row + area.height - 1 - level;
        if (at_cursor)
            term_fill(row, AXIS_GUTTER + column, 1, TERM_STYLE(.colour = TERM_MUTED),
                      term_glyph(TERM_GLYPH_VERTICAL));
        draw_cell(row, AXIS_GUTTER + column, blend_at(stack, area.height, level),
                  column >= first && column <= last, level == 0);
    }
}

void plot_scale(struct area area, const char *top, const char *bottom)
{
    const struct term_style muted = { .colour = TERM_MUTED };

    for (int i = 0; i < area.height; i++)
        term_fill(area.row + i, AXIS_GUTTER - 1, 1, muted, term_glyph(TERM_GLYPH_VERTICAL));
    if (area.height > 0)
        term_text_right(area.row, 0, AXIS_GUTTER - 1, muted, top);
    if (area.height > 1)
        term_text_right(area.row + area.height - 1, 0, AXIS_GUTTER - 1, muted, bottom);
}

int plot_caption(const struct ui *ui, int row, int column, uint8_t colour, const char *text)
{
    char times[128];

    axis_describe(ui, times, sizeof times);
    const int end = term_columns() - term_text_width(times) - 3;
    if (end - column < 6)
        return column;
    if (colour != TERM_DEFAULT)
        column += 1 + term_text(row, column, 1, TERM_STYLE(.colour = colour), swatch_of(colour));
    return column + 2 +
           term_text(row, column, end - column, TERM_STYLE(.colour = TERM_MUTED), text);
}

double plot_round_up(double value)
{
    static const double steps[] = { 1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10 };

    if (!(value > 0))
        return 1;

    const double unit = pow(10, floor(log10(value)));
    size_t i = 0;
    while (i + 1 < COUNT_OF(steps) && steps[i] * unit < value * 0.999)
        i++;
    return steps[i] * unit;
}

struct quantity_text plot_value_text(double value, bool bytes)
{
    static const char *const suffixes[] = { "", "K", "M", "G", "T", "P", "E" };
    const double unit = bytes ? 1024 : 1000;
    const double too_long = bytes ? unit : 9999.5; /* %.4g would round that to 1e+04 */
    struct quantity_text out;
    size_t i = 0;

    while (fabs(value) >= too_long && i + 1 < COUNT_OF(suffixes)) {
        value /= unit;
        i++;
    }
    text_format(out.text, sizeof out.text, "%.4g%s%s", value, suffixes[i], bytes ? "B" : "");
    return out;
}

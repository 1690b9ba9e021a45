/* Fits a grid's columns to the screen and draws it. */
#include <math.h>
#include <string.h>

#include "analyzer/ui/grid.h"
#include "analyzer/ui/names.h"
#include "base/term/term.h"
#include "base/text.h"

enum {
    GAP = 2,
    MEASURED_ROWS = 200,
    CHECK_BOX_WIDTH = 4,
    SWATCH_WIDTH = 2,
    BAR_WIDTH = 10,
    /* What text columns are owed before details get room, and what they can shrink to. */
    NAME_FAIR_WIDTH = 44,
    NAME_LEAST_WIDTH = 16,
    TEXT_FAIR_WIDTH = 20,
    TEXT_LEAST_WIDTH = 10,
};

static const struct column *column_at(const struct grid *grid, size_t index)
{
    return &grid->table.columns.items[index];
}

static struct row_look look_of(const struct grid *grid, size_t position)
{
    if (!grid->style.look)
        return (struct row_look){ 0 };
    return grid->style.look(grid->style.context, grid_tag_at(grid, position));
}

static bool is_sorted_by(const struct grid *grid, size_t column)
{
    return strcmp(grid->sort_column, column_at(grid, column)->name) == 0;
}

static struct short_name title_of(const struct grid *grid, size_t column)
{
    struct short_name title;

    text_copy(title.text, sizeof title.text, column_at(grid, column)->title);
    if (is_sorted_by(grid, column))
        text_append(title.text, sizeof title.text, "%s%s", term_is_utf8() ? "" : " ",
                    term_glyph(grid->falling ? TERM_GLYPH_DOWN : TERM_GLYPH_UP));
    return title;
}

static void scroll_to_cursor(struct grid *grid)
{
    const size_t height = (size_t)MAX_OF(grid->body.height, 1);

    if (grid->centre)
        grid->top = grid->cursor - MIN_OF(grid->cursor, height / 2);
    grid->centre = false;
    grid->top = MIN_OF(grid->top, grid->shown.count - MIN_OF(grid->shown.count, height));
    grid->top = MIN_OF(grid->top, grid->cursor);
    if (grid->cursor >= grid->top + height)
        grid->top = grid->cursor - height + 1;
}

/* Widths only grow while the table lasts, so that scrolling seldom moves the columns. */
static void measure_rows(struct grid *grid, size_t first, size_t count)
{
    const size_t name = grid_name_column(grid);

    for (size_t at = first; at < MIN_OF(first + count, grid->shown.count); at++) {
        const struct row_look look = look_of(grid, at);
        for (size_t i = 0; i < grid_column_count(grid); i++) {
            struct cell_text room;
            int width =
                term_text_width(table_display(&grid->table, grid->shown.items[at], i, &room));
            if (i == name)
                width += look.indent + (look.marker ? term_text_width(look.marker) + 1 : 0);
            grid->natural_widths[i] = MAX_OF(grid->natural_widths[i], width);
        }
    }
}

/* 0 for a column with nothing in it. */
static int wanted_width(const struct grid *grid, size_t column, int name_limit, int text_limit)
{
    const int title = term_text_width(title_of(grid, column).text);
    int width = grid->natural_widths[column];

    if (width == 0 && column != grid_name_column(grid))
        return 0;
    if (column_is_text(column_at(grid, column)))
        width = MIN_OF(width, column == grid_name_column(grid) ? name_limit : text_limit);
    return MAX_OF(width, grid->style.no_header ? 1 : title);
}

/* Shows or widens a column, if `room` allows. Only a column already shown grows part of the way. */
static void grant(struct grid *grid, size_t column, int width, int *room)
{
    const int had = grid->widths[column];
    const int cost = had > 0 ? MIN_OF(width - had, *room) : width + GAP;

    if (width <= had || cost <= 0 || cost > *room)
        return;
    grid->widths[column] = had > 0 ? had + cost : width;
    *room -= cost;
}

static void grant_all(struct grid *grid, bool details, int name_limit, int text_limit, int *room)
{
    for (size_t i = 0; i < grid_column_count(grid); i++) {
        if (details || !column_at(grid, i)->detail || is_sorted_by(grid, i))
            grant(grid, i, wanted_width(grid, i, name_limit, text_limit), room);
    }
}

/* Returns the width of the bar. */
static int fit_columns(struct grid *grid, int column, int width)
{
    const size_t name = grid_name_column(grid);
    int room = width + GAP;
    int bar = 0;

    memset(grid->widths, 0, sizeof grid->widths);
    grant(grid, name, MIN_OF(wanted_width(grid, name, NAME_LEAST_WIDTH, 0), width), &room);
    grant_all(grid, false, NAME_LEAST_WIDTH, TEXT_LEAST_WIDTH, &room);
    grant_all(grid, false, NAME_FAIR_WIDTH * 2 / 3, TEXT_FAIR_WIDTH * 3 / 4, &room);
    grant_all(grid, false, NAME_FAIR_WIDTH, TEXT_FAIR_WIDTH, &room);
    if (grid->style.bars && room > BAR_WIDTH) {
        bar = BAR_WIDTH;
        room -= BAR_WIDTH + 1;
    }
    /* Half of what is left stays with a long name. */
    grant(grid, name, wanted_width(grid, name, grid->widths[name] + room / 2, 0), &room);
    grant_all(grid, true, 0, TEXT_FAIR_WIDTH, &room);
    grant(grid, name, wanted_width(grid, name, width, 0), &room);
    grant_all(grid, true, width, width, &room);

    for (size_t i = 0; i < grid_column_count(grid); i++) {
        if (i == name && bar > 0)
            column += bar + 1;
        grid->starts[i] = column;
        if (grid->widths[i] > 0)
            column += grid->widths[i] + GAP;
    }
    return bar;
}

static void draw_aligned(const struct grid *grid, int row, size_t column, struct term_style style,
                         const char *text)
{
    if (column_is_text(column_at(grid, column)))
        term_text(row, grid->starts[column], grid->widths[column], style, text);
    else
        term_text_right(row, grid->starts[column], grid->widths[column], style, text);
}

static void draw_header(const struct grid *grid, struct area area)
{
    for (size_t i = 0; i < grid_column_count(grid); i++) {
        const uint8_t colour = is_sorted_by(grid, i) ? TERM_ACCENT : TERM_DEFAULT;
        draw_aligned(grid, area.row, i, TERM_STYLE(.bold = true, .colour = colour),
                     title_of(grid, i).text);
    }
}

/* The row's colour, on the row's background. */
static struct term_style ink_of(const struct row_look *look)
{
    if (look->style.reverse)
        return TERM_STYLE(.background = look->colour, .reverse = true);
    return TERM_STYLE(.colour = look->colour);
}

static void draw_bar(int row, int column, int width, const struct row_look *look)
{
    const int steps = (int)lround(fmin(look->bar, 1) * width * TERM_BAR_STEPS);

    for (int i = 0; i < width; i++)
        term_fill(row, column + i, 1, ink_of(look), term_bar_right(steps - i * TERM_BAR_STEPS));
}

static void draw_name(const struct grid *grid, int row, const struct row_look *look,
                      struct term_style style, const char *text)
{
    const size_t name = grid_name_column(grid);
    const int end = grid->starts[name] + grid->widths[name];
    int column = grid->starts[name] + clamp_int(look->indent, 0, grid->widths[name] - 8);

    if (look->marker)
        column += term_text(row, column, end - column, style, look->marker) + 1;
    if (grid->style.shortens_names)
        term_text(row, column, end - column, style, name_shortened(text, end - column).text);
    else
        term_text(row, column, end - column, style, text);
}

struct row_drawing {
    int row;
    int bar_width;
    const char *highlight;
    bool current;
    bool focused;
};

static void draw_cells(const struct grid *grid, size_t position, const struct row_drawing *drawing,
                       const struct row_look *look)
{
    const size_t name = grid_name_column(grid);

    for (size_t i = 0; i < grid_column_count(grid); i++) {
        struct cell_text room;
        const char *text = table_display(&grid->table, grid->shown.items[position], i, &room);
        const bool is_text = column_is_text(column_at(grid, i));
        struct term_style style = look->style;

        if (column_at(grid, i)->detail && !style.reverse)
            style.colour = TERM_MUTED;
        if (is_text && !column_at(grid, i)->detail && *drawing->highlight &&
            strcasestr(text, drawing->highlight)) {
            style.underline = true;
            style.colour = style.reverse ? TERM_DEFAULT : TERM_WARNING;
        }
        if (i == name && is_text)
            draw_name(grid, drawing->row, look, style, text);
        else
            draw_aligned(grid, drawing->row, i, style, text);
    }
}

static void draw_row(const struct grid *grid, size_t position, const struct row_drawing *drawing)
{
    const bool is_rest = grid_tag_at(grid, position) == GRID_TAG_REST;
    struct row_look look = look_of(grid, position);
    int column = grid->body.column + 1;

    if (drawing->current && drawing->focused) {
        look.style = TERM_STYLE(.reverse = true, .bold = look.style.bold);
        term_fill(drawing->row, grid->body.column, grid->body.width, look.style, " ");
    }
    if (drawing->current)
        term_text(drawing->row, grid->body.column, 1, look.style, ">");
    if (grid->style.check_boxes) {
        if (!is_rest && !look.no_check_box)
            term_text(drawing->row, column, 3, look.style, look.checked ? "[x]" : "[ ]");
        column += CHECK_BOX_WIDTH;
    }
    if (grid->style.swatches && look.colour != TERM_DEFAULT && term_colours() > 0)
        term_text(drawing->row, column, 1, ink_of(&look), term_glyph(TERM_GLYPH_SWATCH));
    if (drawing->bar_width > 0)
        draw_bar(drawing->row, grid->starts[grid_name_column(grid)] - drawing->bar_width - 1,
                 drawing->bar_width, &look);
    draw_cells(grid, position, drawing, &look);
}

static void draw_scroll_bar(const struct grid *grid)
{
    const double scale = grid->body.height / (double)grid->shown.count;
    const int length = MAX_OF((int)(grid->body.height * scale), 1);
    const size_t hidden = grid->shown.count - (size_t)grid->body.height;
    const int first =
        (int)lround((double)grid->top / (double)hidden * (grid->body.height - length));

    for (int i = first; i < first + length; i++)
        term_fill(grid->body.row + i, grid->body.column + grid->body.width - 1, 1,
                  TERM_STYLE(.colour = TERM_MUTED), term_glyph(TERM_GLYPH_VERTICAL));
}

void grid_draw(struct grid *grid, struct area area, const char *highlight, bool focused)
{
    const int lead = 1 + (grid->style.check_boxes ? CHECK_BOX_WIDTH : 0) +
                     (grid->style.swatches ? SWATCH_WIDTH : 0);
    const struct area header = area_take_top(&area, grid->style.no_header ? 0 : 1);
    struct row_drawing drawing = { .highlight = highlight, .focused = focused };

    grid->body = area;
    if (area.height <= 0 || grid_column_count(grid) == 0)
        return;
    scroll_to_cursor(grid);
    measure_rows(grid, 0, MEASURED_ROWS);
    measure_rows(grid, grid->top, (size_t)area.height);
    drawing.bar_width = fit_columns(grid, area.column + lead, area.width - lead - 1);

    if (header.height > 0)
        draw_header(grid, header);
    for (size_t i = 0; i < (size_t)area.height && grid->top + i < grid->shown.count; i++) {
        drawing.row = area.row + (int)i;
        drawing.current = !grid->style.no_cursor && grid->top + i == grid->cursor;
        draw_row(grid, grid->top + i, &drawing);
    }
    if (grid->shown.count > (size_t)area.height)
        draw_scroll_bar(grid);
}

void grid_describe_hidden(const struct grid *grid, char *out, size_t size)
{
    out[0] = '\0';
    if (grid->cursor >= grid->shown.count)
        return;
    for (size_t i = 0; i < grid_column_count(grid); i++) {
        struct cell_text room;
        const char *text = table_display(&grid->table, grid->shown.items[grid->cursor], i, &room);
        if (term_text_width(text) <= grid->widths[i])
            continue;
        if (i == grid_name_column(grid))
            text_append(out, size, "%s   ", text);
        else
            text_append(out, size, "%s %s   ", column_at(grid, i)->title, text);
    }
    text_trim(out);
}

#include "base/term/draw.h"

#include <stdarg.h>
#include <string.h>
#include <wchar.h>

#include "base/array.h"
#include "base/term/internal.h"
#include "base/text.h"

/* Each colour on a terminal with 256, and with 8; -1 is the terminal's own. */
static const struct {
    short rich;
    short basic;
} palette[TERM_COLOUR_COUNT] = {
    [TERM_DEFAULT] = { -1, -1 },
    [TERM_MUTED] = { 244, -1 },
    [TERM_ACCENT] = { 32, COLOR_CYAN },
    [TERM_GOOD] = { 34, COLOR_GREEN },
    [TERM_WARNING] = { 166, COLOR_YELLOW },
    [TERM_BAD] = { 160, COLOR_RED },
    [TERM_BLACK] = { 16, COLOR_BLACK },
    [TERM_WHITE] = { 231, COLOR_WHITE },
    [TERM_SERIES] = { 32, COLOR_CYAN },
    { 208, COLOR_YELLOW },
    { 71, COLOR_GREEN },
    { 167, COLOR_RED },
    { 134, COLOR_MAGENTA },
    { 37, COLOR_BLUE },
    { 178, COLOR_CYAN },
    { 205, COLOR_YELLOW },
    { 63, COLOR_GREEN },
    { 106, COLOR_RED },
    { 130, COLOR_MAGENTA },
    { 110, COLOR_BLUE },
    [TERM_WARM] = { 222, COLOR_YELLOW },
    { 215, COLOR_RED },
    { 221, COLOR_YELLOW },
    { 209, COLOR_RED },
    { 214, COLOR_YELLOW },
    { 216, COLOR_RED },
    [TERM_COOL] = { 117, COLOR_CYAN },
    { 75, COLOR_GREEN },
    { 153, COLOR_CYAN },
    [TERM_PALE_GREY] = { 250, COLOR_WHITE },
    [TERM_PALE_PINK] = { 213, COLOR_MAGENTA },
    [TERM_DEEP_BLUE] = { 26, COLOR_BLUE },
};

static const char *const glyphs[][2] = {
    [TERM_GLYPH_HORIZONTAL] = { "-", "─" },
    [TERM_GLYPH_VERTICAL] = { "|", "│" },
    [TERM_GLYPH_TOP_LEFT] = { "+", "┌" },
    [TERM_GLYPH_TOP_RIGHT] = { "+", "┐" },
    [TERM_GLYPH_BOTTOM_LEFT] = { "+", "└" },
    [TERM_GLYPH_BOTTOM_RIGHT] = { "+", "┘" },
    [TERM_GLYPH_HEAVY_HORIZONTAL] = { "=", "━" },
    [TERM_GLYPH_TICK] = { "+", "┬" },
    [TERM_GLYPH_ELLIPSIS] = { "~", "…" },
    [TERM_GLYPH_UP] = { "^", "▲" },
    [TERM_GLYPH_DOWN] = { "v", "▼" },
    [TERM_GLYPH_FOLDED] = { "+", "▸" },
    [TERM_GLYPH_UNFOLDED] = { "-", "▾" },
    [TERM_GLYPH_SWATCH] = { "#", "■" },
    [TERM_GLYPH_DIAMOND] = { "*", "◆" },
};

static struct {
    short pairs[TERM_COLOUR_COUNT][TERM_COLOUR_COUNT]; /* 0: not made yet */
    short pair_count;
    bool cursor_shown;
    int cursor_row;
    int cursor_column;
} picture;

void term_draw_reset(void)
{
    memset(&picture, 0, sizeof picture);
}

static short colour_number(size_t colour)
{
    if (term_colours() == 256)
        return palette[colour].rich;
    return palette[colour].basic;
}

/* An 8-colour terminal has only 64 pairs, so colours that look the same there share them. */
static size_t first_alike(size_t colour)
{
    size_t first = 0;

    while (colour_number(first) != colour_number(colour))
        first++;
    return first;
}

static short pair_of(struct term_style style)
{
    if (term_colours() == 0 || (style.colour == TERM_DEFAULT && style.background == TERM_DEFAULT))
        return 0;

    short *pair = &picture.pairs[first_alike(style.colour)][first_alike(style.background)];
    if (*pair == 0 && picture.pair_count + 1 < COLOR_PAIRS) {
        *pair = ++picture.pair_count;
        init_pair(*pair, colour_number(style.colour), colour_number(style.background));
    }
    return *pair;
}

static void use_style(struct term_style style)
{
    const attr_t attributes = (style.bold ? A_BOLD : 0) | (style.reverse ? A_REVERSE : 0) |
                              (style.underline ? A_UNDERLINE : 0) | (style.dim ? A_DIM : 0);

    wattr_set(stdscr, attributes, pair_of(style), NULL);
}

/* One character as it will be shown. */
struct shown {
    char bytes[5];
    size_t taken; /* from the text */
    int width;
};

static struct shown show_character(const char *text)
{
    struct shown shown = { .bytes = "?", .taken = 1, .width = 1 };
    uint32_t code_point = 0;
    const size_t length = text_decode_utf8(text, &code_point);

    if (code_point >= ' ' && code_point <= '~')
        shown.bytes[0] = *text;
    if (length <= 1)
        return shown;
    shown.taken = length;
    const int width = term_is_utf8() ? wcwidth((wchar_t)code_point) : -1;
    if (width >= 0) {
        memcpy(shown.bytes, text, length);
        text_clean(shown.bytes);
        shown.width = shown.bytes[0] == '?' ? 1 : width;
    }
    return shown;
}

int term_text_width(const char *text)
{
    int width = 0;

    while (*text) {
        const struct shown shown = show_character(text);
        width += shown.width;
        text += shown.taken;
    }
    return width;
}

size_t term_text_fit(const char *text, int width)
{
    size_t length = 0;

    while (text[length]) {
        const struct shown shown = show_character(text + length);
        width -= shown.width;
        if (width < 0)
            break;
        length += shown.taken;
    }
    return length;
}

size_t term_text_wrap(const char *text, int width)
{
    const size_t length = term_text_fit(text, width);

    if (!text[length])
        return length;
    if (length == 0)
        return show_character(text).taken;
    for (size_t end = length; end > 0; end--) {
        if (text[end] == ' ')
            return end;
    }
    return length;
}

static int put_bytes(int row, int column, const char *text, size_t length)
{
    int used = 0;

    for (size_t at = 0; at < length;) {
        const struct shown shown = show_character(text + at);
        /* A combining mark joins the cell before it, which must be ours. */
        if (shown.width > 0 && column + used >= 0)
            mvwaddstr(stdscr, row, column + used, shown.bytes);
        else if (column + used > 0 && used > 0 && column + used < term_columns())
            waddstr(stdscr, shown.bytes);
        used += shown.width;
        at += shown.taken;
    }
    return used;
}

int term_text(int row, int column, int width, struct term_style style, const char *text)
{
    width = MIN_OF(width, term_columns() - column);
    if (row < 0 || row >= term_rows() || width <= 0)
        return 0;

    use_style(style);
    const size_t length = term_text_fit(text, width);
    if (!text[length])
        return put_bytes(row, column, text, length);
    const char *ellipsis = term_glyph(TERM_GLYPH_ELLIPSIS);
    const int used = put_bytes(row, column, text, term_text_fit(text, width - 1));
    return used + put_bytes(row, column + used, ellipsis, strlen(ellipsis));
}

int term_format(int row, int column, int width, struct term_style style, const char *format, ...)
{
    char text[4096];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return term_text(row, column, width, style, text);
}

int term_text_right(int row, int column, int width, struct term_style style, const char *text)
{
    const int text_width = term_text_width(text);
    const int gap = MAX_OF(width - text_width, 0);

    return term_text(row, column + gap, width - gap, style, text);
}

void term_fill(int row, int column, int width, struct term_style style, const char *glyph)
{
    const int end = MIN_OF(column + width, term_columns());

    use_style(style);
    for (int at = MAX_OF(column, 0); at < end; at++)
        mvwaddstr(stdscr, row, at, glyph);
}

void term_box(int row, int column, int height, int width, const char *title)
{
    const struct term_style frame = { .colour = TERM_ACCENT };
    const int bottom = row + height - 1;
    const int right = column + width - 1;

    for (int at = row + 1; at < bottom; at++) {
        term_fill(at, column, width, TERM_PLAIN, " ");
        term_fill(at, column, 1, frame, term_glyph(TERM_GLYPH_VERTICAL));
        term_fill(at, right, 1, frame, term_glyph(TERM_GLYPH_VERTICAL));
    }
    term_fill(row, column, width, frame, term_glyph(TERM_GLYPH_HORIZONTAL));
    term_fill(bottom, column, width, frame, term_glyph(TERM_GLYPH_HORIZONTAL));
    term_fill(row, column, 1, frame, term_glyph(TERM_GLYPH_TOP_LEFT));
    term_fill(row, right, 1, frame, term_glyph(TERM_GLYPH_TOP_RIGHT));
    term_fill(bottom, column, 1, frame, term_glyph(TERM_GLYPH_BOTTOM_LEFT));
    term_fill(bottom, right, 1, frame, term_glyph(TERM_GLYPH_BOTTOM_RIGHT));
    if (*title)
        term_format(row, column + 2, width - 4, TERM_STYLE(.bold = true), " %s ", title);
}

const char *term_glyph(enum term_glyph glyph)
{
    return glyphs[glyph][term_is_utf8()];
}

static int whole_steps(int steps)
{
    return MIN_OF(MAX_OF(steps, 0), TERM_BAR_STEPS);
}

const char *term_bar_up(int steps)
{
    static const char *const bars[2][TERM_BAR_STEPS + 1] = {
        { " ", "_", "_", ".", ".", ":", ":", "#", "#" },
        { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" },
    };

    return bars[term_is_utf8()][whole_steps(steps)];
}

const char *term_bar_right(int steps)
{
    static const char *const bars[2][TERM_BAR_STEPS + 1] = {
        { " ", " ", " ", " ", "#", "#", "#", "#", "#" },
        { " ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" },
    };

    return bars[term_is_utf8()][whole_steps(steps)];
}

void term_clear(void)
{
    use_style(TERM_PLAIN);
    werase(stdscr);
    picture.cursor_shown = false;
}

void term_place_cursor(int row, int column)
{
    picture.cursor_shown = true;
    picture.cursor_row = row;
    picture.cursor_column = column;
}

void term_show(void)
{
    /* A vt100 cannot hide its cursor, so it rests in the corner. */
    if (picture.cursor_shown)
        wmove(stdscr, picture.cursor_row, picture.cursor_column);
    else
        wmove(stdscr, term_rows() - 1, term_columns() - 1);
    curs_set(picture.cursor_shown);
    wrefresh(stdscr);
}

/* Drawing on the terminal. Rows and columns count from 0, widths are in screen cells, and whatever
 * falls off the screen is dropped. Text is UTF-8 from anywhere: what could act on the terminal, or
 * cannot be shown on it, is drawn as '?'. */
#ifndef BASE_TERM_DRAW_H
#define BASE_TERM_DRAW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum {
    TERM_SERIES_COUNT = 12,
    TERM_WARM_COUNT = 6,
    TERM_COOL_COUNT = 3,
    TERM_BAR_STEPS = 8,
};

/* Every text colour can be read on both a light and a dark background. */
enum term_colour {
    TERM_DEFAULT,
    TERM_MUTED,
    TERM_ACCENT,
    TERM_GOOD,
    TERM_WARNING,
    TERM_BAD,
    TERM_BLACK,                                   /* for text on a coloured background */
    TERM_WHITE,                                   /* likewise */
    TERM_SERIES,                                  /* the first of the colours for graphs */
    TERM_WARM = TERM_SERIES + TERM_SERIES_COUNT,  /* pale backgrounds, yellow to red */
    TERM_COOL = TERM_WARM + TERM_WARM_COUNT,      /* pale backgrounds, blue */
    TERM_PALE_GREY = TERM_COOL + TERM_COOL_COUNT, /* a background */
    TERM_PALE_PINK,                               /* a background */
    TERM_DEEP_BLUE,                               /* a background */
    TERM_COLOUR_COUNT,
};

/* A zeroed style is plain text. */
struct term_style {
    uint8_t colour; /* enum term_colour */
    uint8_t background;
    bool bold;
    bool reverse;
    bool underline;
    bool dim; /* not every terminal shows it */
};

#define TERM_PLAIN ((struct term_style){ 0 })
#define TERM_STYLE(...) ((struct term_style){ __VA_ARGS__ })

enum term_glyph {
    TERM_GLYPH_HORIZONTAL,
    TERM_GLYPH_VERTICAL,
    TERM_GLYPH_TOP_LEFT,
    TERM_GLYPH_TOP_RIGHT,
    TERM_GLYPH_BOTTOM_LEFT,
    TERM_GLYPH_BOTTOM_RIGHT,
    TERM_GLYPH_HEAVY_HORIZONTAL,
    TERM_GLYPH_TICK, /* on a horizontal axis */
    TERM_GLYPH_ELLIPSIS,
    TERM_GLYPH_UP,
    TERM_GLYPH_DOWN,
    TERM_GLYPH_FOLDED,
    TERM_GLYPH_UNFOLDED,
    TERM_GLYPH_SWATCH,
    TERM_GLYPH_DIAMOND,
};

/* Starts a new picture, with the cursor hidden. */
void term_clear(void);
/* Sends what changed since the last picture. */
void term_show(void);
void term_place_cursor(int row, int column);

/* Draws at most `width` cells, ending in an ellipsis when cut, and returns how many it drew. */
int term_text(int row, int column, int width, struct term_style style, const char *text);
int term_format(int row, int column, int width, struct term_style style, const char *format, ...)
    PRINTF_LIKE(5);
/* The same, against the right end of the `width` cells. */
int term_text_right(int row, int column, int width, struct term_style style, const char *text);
/* Repeats a glyph that is one cell wide, such as " ". */
void term_fill(int row, int column, int width, struct term_style style, const char *glyph);
/* A frame with a blank inside. `title` may be "". */
void term_box(int row, int column, int height, int width, const char *title);

int term_text_width(const char *text);
/* How many bytes of `text` fit in `width` cells. */
size_t term_text_fit(const char *text, int width);
/* The same, but ending after a word where it can; at least one character unless `text` is "". */
size_t term_text_wrap(const char *text, int width);

/* Each is one cell wide, in UTF-8 or ASCII as the terminal allows. */
const char *term_glyph(enum term_glyph glyph);
/* A cell filled from the bottom, or from the left, by 0 to TERM_BAR_STEPS steps. */
const char *term_bar_up(int steps);
const char *term_bar_right(int steps);

#endif

/* Draws the top page: its title and the engine's state, its panel and rows, and the key bar. */
#ifndef DEVICE_UI_FRAME_H
#define DEVICE_UI_FRAME_H

#include "device/ui/page.h"

/* Also brings the page's selection and scrolling within its rows and the screen. */
void frame_show(struct menu *menu);

/* The width of the area that panels get. */
int frame_width(void);
/* Copies the first line of `*text`, wrapped to `width`, and moves past it. False at the end. */
bool frame_next_line(const char **text, int width, char *line, size_t size);
/* Draws wrapped text at the top of `area`, and returns how many lines it took. */
int frame_paragraph(struct area area, struct term_style style, const char *text);
/* What is left of `area` below its first `lines`. */
struct area frame_below(struct area area, int lines);

#endif

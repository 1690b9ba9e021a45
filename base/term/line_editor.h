/* One line of text being typed at a prompt, with the keys of a shell. A zeroed editor is empty. */
#ifndef BASE_TERM_LINE_EDITOR_H
#define BASE_TERM_LINE_EDITOR_H

#include "base/term/draw.h"

struct line_editor {
    char text[4096];
    size_t cursor; /* a byte offset */
};

enum line_editor_result {
    LINE_EDITOR_EDITING,
    LINE_EDITOR_ACCEPTED,  /* Enter */
    LINE_EDITOR_CANCELLED, /* Esc */
};

/* Replaces the text and puts the cursor after it. */
void line_editor_set(struct line_editor *editor, const char *text);
/* Applies a key from term_wait; keys that mean nothing here are ignored. */
enum line_editor_result line_editor_press(struct line_editor *editor, uint32_t key);
/* Draws the part around the cursor in `width` cells, and places the terminal's cursor. */
void line_editor_draw(const struct line_editor *editor, int row, int column, int width,
                      struct term_style style);

#endif

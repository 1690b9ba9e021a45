/* Headings and labelled lines in a view's grid, wrapped to the terminal. */
#ifndef ANALYZER_UI_DOCUMENT_H
#define ANALYZER_UI_DOCUMENT_H

#include "analyzer/ui/view.h"

/* The state of a view that shows a document. */
struct document {
    int columns; /* of the terminal that it was wrapped for */
    int label_width;
};

/* grid_end ends it. */
void document_begin(struct view *view, int label_width);
void document_heading(struct view *view, const char *text);
/* Both texts are copied. With a label of NULL, the text takes the whole width. */
void document_line(struct view *view, enum term_colour colour, const char *label, const char *text);

/* For the view's ops. The page scrolls, and shows no cursor. */
void document_draw(struct view *view, struct area area);
bool document_act(struct view *view, enum action action);

#endif

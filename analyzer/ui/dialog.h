/* Questions over the current view. Each returns once it is answered. A live stream goes on
 * meanwhile, so pointers into a view's data or the profile do not outlast a call. */
#ifndef ANALYZER_UI_DIALOG_H
#define ANALYZER_UI_DIALOG_H

#include "analyzer/ui/screen.h"
#include "base/term/line_editor.h"

struct prompt {
    const char *label;
    const char *hint; /* shown above it, or NULL */
    bool is_path;     /* Tab completes, and "~/" is the home folder */
    /* Where not NULL: told of the text after every key. */
    void (*changed)(struct ui *ui, const char *text);
    /* Where not NULL: a failure is shown, and the text stays for mending. */
    int (*accept)(struct ui *ui, const char *text, const void *context, struct error *err);
    const void *context;
    struct line_editor editor; /* the text to start from, and the answer */
};

/* False when cancelled. */
bool dialog_prompt(struct ui *ui, struct prompt *prompt);

struct menu_item {
    const char *label;
    const char *note; /* or NULL */
};

/* The index of the chosen item, or -1 when cancelled. */
int dialog_menu(struct ui *ui, const char *title, const struct menu_item *items, size_t count,
                size_t first);
/* Shows lines that end in '\n', wrapped, until a key other than an arrow is pressed. */
void dialog_text(struct ui *ui, const char *title, const char *text);

/* Draws `text`, wrapped, and returns the number of rows that all of it needs. */
int draw_wrapped(struct area area, int skipped_rows, struct term_style style, const char *text);

#endif

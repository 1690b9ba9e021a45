#include "analyzer/ui/document.h"

#include <string.h>

#include "analyzer/ui/screen.h"
#include "base/text.h"

/* A row's tag is its number, then its colour, then whether it is a heading. */
enum {
    TAG_HEADING = 1,
    TAG_COLOUR_SHIFT = 1,
    TAG_NUMBER_SHIFT = 9,
    INDENT = 2,
    MARGINS = 3,
};

static struct row_look look(const void *context, uint64_t tag)
{
    (void)context;
    return (struct row_look){ .style = { .colour = (uint8_t)(tag >> TAG_COLOUR_SHIFT),
                                         .bold = tag & TAG_HEADING } };
}

static struct table *add_row(struct view *view, enum term_colour colour, bool heading)
{
    struct table *table = &view->grid.table;

    table_add_row(table, (uint64_t)table_rows(table) << TAG_NUMBER_SHIFT |
                             (uint64_t)colour << TAG_COLOUR_SHIFT | heading);
    return table;
}

void document_begin(struct view *view, int label_width)
{
    static const struct column column = { "text", "Text", COLUMN_TEXT, false };
    struct document *document = view->state;

    *document = (struct document){ term_columns(), MIN_OF(label_width, term_columns() / 3) };
    view->grid.style = (struct grid_style){ .no_header = true, .no_cursor = true, .look = look };
    table_add_columns(grid_begin(&view->grid), &column, 1);
}

void document_heading(struct view *view, const char *text)
{
    if (table_rows(&view->grid.table) > 0)
        add_row(view, TERM_DEFAULT, false);
    table_put_format(add_row(view, TERM_ACCENT, true), "%s", text);
}

void document_line(struct view *view, enum term_colour colour, const char *label, const char *text)
{
    const struct document *document = view->state;
    const int start = INDENT + (label ? document->label_width + 1 : 0);

    if (label && term_text_width(label) > document->label_width) {
        document_line(view, colour, NULL, label);
        label = "";
    }
    do {
        char line[2048];
        text_copy(line, MIN_OF(strcspn(text, "\n") + 1, sizeof line), text);
        const size_t length = term_text_wrap(line, document->columns - start - MARGINS);
        label = label ? label : "";
        table_put_format(add_row(view, colour, false), "%*s%s%*s%.*s", INDENT, "", label,
                         start - INDENT - term_text_width(label), "", (int)length, line);
        text += length + (text[length] == ' ' || text[length] == '\n');
        label = "";
    } while (*text);
}

void document_draw(struct view *view, struct area area)
{
    const struct document *document = view->state;

    if (document->columns != term_columns()) {
        view->stamp = 0;
        view_update(view);
    }
    grid_draw(&view->grid, area, view->ui->search, false);
}

bool document_act(struct view *view, enum action action)
{
    struct grid *grid = &view->grid;

    /* The hidden cursor goes to the edge of the page, so that its next step scrolls. */
    if (action == ACTION_UP || action == ACTION_PAGE_UP)
        grid_go_to(grid, MIN_OF(grid->cursor, grid->top));
    else if (action == ACTION_DOWN || action == ACTION_PAGE_DOWN)
        grid_go_to(grid,
                   MAX_OF(grid->cursor, grid->top + (size_t)MAX_OF(grid->body.height - 1, 0)));
    return false;
}

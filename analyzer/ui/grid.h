/* A model table on the screen, with a cursor, sorting, a row filter and columns fitted to the
 * width. A zeroed grid is empty. */
#ifndef ANALYZER_UI_GRID_H
#define ANALYZER_UI_GRID_H

#include "analyzer/model/table.h"
#include "analyzer/ui/actions.h"
#include "analyzer/ui/area.h"
#include "base/term/draw.h"

/* The tag of a row that sums up others, and stays last in every order. */
#define GRID_TAG_REST UINT64_MAX

enum {
    GRID_MAX_COLUMNS = 24
};

/* What a view adds to one row. A zeroed look is a plain row. */
struct row_look {
    struct term_style style;
    bool checked;
    bool no_check_box;
    uint8_t colour;     /* of the swatch and the bar */
    double bar;         /* 0..1 */
    int indent;         /* of the name */
    const char *marker; /* before the name, or NULL */
};

struct grid_style {
    const char *name_column; /* the one that gets most room; NULL for the first with text */
    bool shortens_names;
    bool check_boxes;
    bool swatches;
    bool bars; /* before the name, where there is room */
    bool no_header;
    bool no_cursor;
    struct row_look (*look)(const void *context, uint64_t tag);
    const void *context;
};

struct grid {
    struct table table;
    struct grid_style style;
    ARRAY(size_t) shown; /* rows of the table, in their order on the screen */
    size_t cursor, top;  /* indexes into `shown` */
    bool moved;          /* the cursor stays with its row, not at the top, when the table changes */
    bool centre;         /* the next drawing brings the cursor to the middle */
    uint64_t kept_tag;
    char sort_column[48]; /* its name, or "" for the table's own order */
    bool falling;
    char filter[128];

    int natural_widths[GRID_MAX_COLUMNS];
    /* As last drawn. A hidden column's width is 0. */
    struct area body;
    int starts[GRID_MAX_COLUMNS];
    int widths[GRID_MAX_COLUMNS];
};

static inline bool column_is_text(const struct column *column)
{
    return column->type == COLUMN_TEXT || column->type == COLUMN_LIST ||
           column->type == COLUMN_NOTE;
}

void grid_deinit(struct grid *grid);

/* Empties the table, which the caller then fills. grid_end is false when memory ran out. */
struct table *grid_begin(struct grid *grid);
bool grid_end(struct grid *grid);
/* Applies a changed `filter`, `sort_column` or `falling`. */
void grid_arrange(struct grid *grid);
/* Numbers start with the largest, and texts with A; the same column again reverses. */
void grid_sort_by(struct grid *grid, size_t column);

/* The tag of the row under the cursor; false when there is none or it is GRID_TAG_REST. */
bool grid_current(const struct grid *grid, uint64_t *tag);
uint64_t grid_tag_at(const struct grid *grid, size_t position);
void grid_go_to(struct grid *grid, size_t position);
bool grid_go_to_tag(struct grid *grid, uint64_t tag);
/* False when the action is no movement. */
bool grid_move(struct grid *grid, enum action action);
/* Goes to the match that one of the three match actions asks for, wrapping round. */
bool grid_find(struct grid *grid, const char *text, enum action action);

size_t grid_column_count(const struct grid *grid);
size_t grid_name_column(const struct grid *grid);
/* Cells that hold `highlight` are marked, unless that is "". */
void grid_draw(struct grid *grid, struct area area, const char *highlight, bool focused);
/* What the last drawing cut or left out of the current row, or "". */
void grid_describe_hidden(const struct grid *grid, char *out, size_t size);

#endif

/* What the pages of the Heap and Exact tabs share: one of `report`'s tables, a graph of the current
 * row, and under the table that row's stacks. */
#ifndef ANALYZER_UI_EXACT_PAGE_H
#define ANALYZER_UI_EXACT_PAGE_H

#include "analyzer/model/exact_series.h"
#include "analyzer/ui/screen.h"

/* The `config` of such a page. */
struct exact_page {
    const char *view;
    struct grouping grouping;
    const char *name_column;
    enum exact_quantity graph;
    bool tags_are_times;
};

struct kept_series {
    struct series series;
    uint64_t stamp, tag; /* of the data and the row that it was made for */
};

/* Its state starts with this. */
struct exact_page_state {
    struct kept_series kept[GRAPH_MAX_SERIES];
};

#define EXACT_PAGE_FEATURES (FEATURES_OF_TABLE | FEATURE_SAMPLES)
#define EXACT_PAGE_FUNCTIONS                                                                       \
    .state_size = sizeof(struct exact_page_state), .refresh = exact_page_refresh,                  \
    .deinit = exact_page_deinit, .draw = exact_page_draw, .draw_graph = exact_page_draw_graph,     \
    .subject = exact_page_subject

/* Fills a table as the page's view does, and the page's `empty` when it has no rows. */
void exact_page_fill(struct view *view, struct table *table);
bool exact_page_refresh(struct view *view);
void exact_page_deinit(struct view *view);
void exact_page_draw(struct view *view, struct area area);
void exact_page_draw_graph(struct view *view, struct area area);
struct subject exact_page_subject(const struct view *view);
/* For a row's view_exact_tag. */
struct subject exact_page_subject_of(const struct profile *profile, uint64_t tag);

/* The current row's cell in a column, or NULL. */
const struct cell *exact_page_cell(const struct view *view, const char *column);

#endif

/* The graphs above the tables. Each takes an area whose first row is for its caption. */
#ifndef ANALYZER_UI_GRAPH_H
#define ANALYZER_UI_GRAPH_H

#include "analyzer/model/timeline.h"
#include "analyzer/model/traces.h"
#include "analyzer/ui/area.h"
#include "base/term/draw.h"

struct ui;

/* Which rows of a table have which colour. A zeroed legend is empty. */
struct legend {
    uint32_t ids[TERM_SERIES_COUNT];
    size_t count;
};

/* Gives colours to as many of `ids` as it can, from the first. A row that has one keeps it. */
void legend_update(struct legend *legend, const uint32_t *ids, size_t count);
/* TERM_MUTED for a row without a colour of its own. */
uint8_t legend_colour(const struct legend *legend, uint32_t id);

enum graph_size {
    GRAPH_NORMAL,
    GRAPH_TALL,
    GRAPH_HIDDEN,
    GRAPH_SIZE_COUNT
};

enum {
    GRAPH_KEPT_TIMELINES = 8
};

struct kept_timeline {
    struct timeline timeline;
    bool valid;
    uint64_t stamp;
    struct timeline_request request;
    struct legend legend;
    uint64_t last_use;
};

/* A zeroed graph is ready for use. */
struct graph {
    enum graph_size size;
    bool per_cpu;
    struct kept_timeline kept[GRAPH_KEPT_TIMELINES]; /* so that a step back costs nothing */
    uint64_t uses;
};

void graph_deinit(struct graph *graph);

/* The load, stacked by the legend's rows. Without colours, only the row `current` stands out. */
void graph_draw_rows(struct ui *ui, struct area area, enum key key, const struct legend *legend,
                     uint32_t current);
/* The load, with the part of it that is in or under `function`, unless that is ID_NONE. */
void graph_draw_function(struct ui *ui, struct area area, uint32_t function);
/* The load alone, small and with no caption. */
void graph_draw_strip(struct ui *ui, struct area area);

enum {
    GRAPH_MAX_SERIES = 3
};

/* Values over time above a strip of load, with lower values in front of higher ones. */
struct series_graph {
    const char *title;
    const struct series *series[GRAPH_MAX_SERIES];
    const char *labels[GRAPH_MAX_SERIES]; /* or NULL */
    size_t count;
    bool bytes;
    bool is_running_total; /* so that its mean says nothing */
};

void graph_draw_series(struct ui *ui, struct area area, const struct series_graph *graph);

#endif

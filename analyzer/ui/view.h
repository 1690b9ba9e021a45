/* A view is one page of the analyzer. A new one is a file that ends in a view_ops, declared below,
 * and a row in the list of views.c. Tabs, pages, help and the bottom line follow from that. */
#ifndef ANALYZER_UI_VIEW_H
#define ANALYZER_UI_VIEW_H

#include "analyzer/model/query.h"
#include "analyzer/ui/grid.h"
#include "base/term/term.h"

#define FEATURES_OF_TABLE (FEATURE_PROFILE | FEATURE_TIMELINE | FEATURE_ROWS | FEATURE_SORTING)

struct view {
    const struct view_ops *ops;
    struct ui *ui;
    void *state; /* `state_size` bytes, zeroed at first */
    struct grid grid;
    uint64_t stamp;      /* of the data that it last refreshed from; 0 forces a refresh */
    struct view *opener; /* where closing leads, for a view without a tab */
    char empty[512];     /* set by refresh: why there is nothing to show, and the remedy */
};

/* What the cursor is on; ID_NONE where it does not apply. */
struct subject {
    uint32_t thread, binary, function;
};

/* Only `refresh` is required; the other functions fall back to the view's grid. */
struct view_ops {
    const char *tab;   /* neighbours in the list with the same tab are its pages */
    const char *title; /* of the page */
    uint32_t key;      /* that shows the tab; 0 for a view that an action opens over another */
    unsigned features; /* enum feature */
    const struct binding *bindings;
    const void *config;
    size_t state_size;
    int extra_graph_rows;

    /* Asks the model anew. False when memory runs out. */
    bool (*refresh)(struct view *view);
    void (*deinit)(struct view *view);
    /* When the user comes to it from another view. */
    void (*enter)(struct view *view);
    void (*draw)(struct view *view, struct area area);
    /* The area's first row is for a caption. */
    void (*draw_graph)(struct view *view, struct area area);
    /* The line under the view, while there is no message. */
    void (*describe)(const struct view *view, char *out, size_t size);
    /* False leaves the action to the shared handler. */
    bool (*act)(struct view *view, enum action action);
    void (*mouse)(struct view *view, const struct term_event *event);
    struct subject (*subject)(const struct view *view);
    /* For a table of the drill-down, the key of its rows. */
    enum key (*table_key)(const struct view *view);
};

/* In the order of the tabs. NULL past the last. */
const struct view_ops *view_ops_at(size_t index);

/* BY_COUNT for a view that is no table of the drill-down. */
enum key view_table_key(const struct view *view);
struct subject view_subject(const struct view *view);
struct subject subject_of_function(const struct profile *profile, uint32_t function);
/* The samples that the view follows. The caller closes it; NULL when memory runs out. */
struct selection *view_open_selection(const struct view *view);
/* Fills `empty` and returns true when the selection has no samples, or no stacks that are needed.
 */
bool view_explain_no_samples(struct view *view, const struct selection *selection,
                             bool needs_stacks);
/* Fills `empty` for a table without `things`. `remedy` is a clause, or NULL. */
void view_explain_no_rows(struct view *view, const char *things, const char *remedy);
/* Refreshes the view if its data is out of date. */
void view_update(struct view *view);
/* Frees its data and forgets its cursor, as for another recording. */
void view_clear(struct view *view);

extern const struct view_ops threads_view, processes_view, cpus_view, binaries_view, functions_view;
extern const struct view_ops calls_view, top_down_view, bottom_up_view, flame_view;
extern const struct view_ops memory_view, system_memory_view, regions_view, libraries_view;
extern const struct view_ops power_view, energy_view, counters_view;
extern const struct view_ops events_view, priorities_view, losses_view, samples_view;
extern const struct view_ops info_view;
extern const struct view_ops compare_functions_view, compare_binaries_view, compare_threads_view;
extern const struct view_ops heap_view, heap_time_view, live_blocks_view, leaks_view, scans_view,
    bad_frees_view;
extern const struct view_ops exact_view, exact_tree_view, call_sites_view, counts_view,
    thread_counts_view;
extern const struct view_ops coverage_view, file_coverage_view, binary_coverage_view;
extern const struct view_ops source_view, disassembly_view, recordings_view, help_view;

#endif

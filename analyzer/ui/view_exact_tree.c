/* The tree of exact calls. It shows the unfolded rows of `report`'s table, and a row's tag is its
 * index there. */
#include <string.h>

#include "analyzer/ui/exact_page.h"
#include "base/hash_map.h"

enum {
    INDENT = 2
};

struct tree_state {
    struct exact_page_state page;
    struct table all;
    size_t depth_column, path_column;
    bool starts_folded;
    struct hash_map turned; /* the nodes that are not as they started, by thread and path */
};

static size_t depth_of(const struct tree_state *state, size_t row)
{
    return (size_t)cell_number(table_cell(&state->all, row, state->depth_column));
}

static bool has_children(const struct tree_state *state, size_t row)
{
    return row + 1 < table_rows(&state->all) && depth_of(state, row + 1) > depth_of(state, row);
}

/* It outlasts a change of selection. */
static uint64_t key_of(const struct tree_state *state, size_t row)
{
    const char *path = table_cell(&state->all, row, state->path_column)->text;

    return hash_bytes(path, strlen(path)) ^ state->all.tags.items[row];
}

static bool is_folded(const struct tree_state *state, size_t row)
{
    return state->starts_folded != (hash_map_get(&state->turned, key_of(state, row), 0) != 0);
}

static struct row_look look(const void *context, uint64_t tag)
{
    const struct tree_state *state = context;
    const size_t row = (size_t)tag;
    const enum term_glyph marker = is_folded(state, row) ? TERM_GLYPH_FOLDED : TERM_GLYPH_UNFOLDED;

    return (struct row_look){ .indent = (int)(INDENT * depth_of(state, row)),
                              .marker = has_children(state, row) ? term_glyph(marker) : " " };
}

static bool list_rows(struct view *view)
{
    static const char *const names[] = { "count",         "deep_s", "shallow_s", "deep_bytes",
                                         "shallow_bytes", "thread", "tid",       "function",
                                         "call_sites",    "binary" };
    const struct tree_state *state = view->state;
    struct table *table = grid_begin(&view->grid);
    size_t columns[COUNT_OF(names)];
    size_t folded_depth = SIZE_MAX;

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const int index = table_find_column(&state->all, names[i]);
        if (index < 0)
            continue;
        struct column column = state->all.columns.items[index];
        column.detail = strcmp(column.name, "tid") == 0 || strcmp(column.name, "binary") == 0 ||
                        strcmp(column.name, "shallow_bytes") == 0;
        columns[table->columns.count] = (size_t)index;
        table_add_columns(table, &column, 1);
    }
    for (size_t row = 0; row < table_rows(&state->all); row++) {
        if (depth_of(state, row) > folded_depth)
            continue;
        folded_depth = is_folded(state, row) ? depth_of(state, row) : SIZE_MAX;
        table_add_row(table, row);
        for (size_t i = 0; i < table->columns.count; i++)
            table_put_cell(table, *table_cell(&state->all, row, columns[i]));
    }
    return grid_end(&view->grid);
}

static bool refresh(struct view *view)
{
    struct tree_state *state = view->state;

    grid_begin(&view->grid);
    table_deinit(&state->all);
    state->all = (struct table){ 0 };
    exact_page_fill(view, &state->all);
    if (state->all.failed)
        return false;
    state->depth_column = (size_t)table_find_column(&state->all, "depth");
    state->path_column = (size_t)table_find_column(&state->all, "call_path");
    view->grid.style = (struct grid_style){
        .name_column = "function", .shortens_names = true, .look = look, .context = state
    };
    return list_rows(view);
}

static void deinit(struct view *view)
{
    struct tree_state *state = view->state;

    exact_page_deinit(view);
    table_deinit(&state->all);
    hash_map_deinit(&state->turned);
}

static void set_folded(struct view *view, size_t row, bool folded)
{
    struct tree_state *state = view->state;

    if (folded == state->starts_folded)
        hash_map_remove(&state->turned, key_of(state, row), 0);
    else
        hash_map_put(&state->turned, key_of(state, row), 0, 1);
    list_rows(view);
}

static void set_all_folded(struct view *view, bool folded)
{
    struct tree_state *state = view->state;

    state->starts_folded = folded;
    hash_map_clear(&state->turned);
    list_rows(view);
}

static void go_to_parent(struct view *view, size_t row)
{
    const struct tree_state *state = view->state;
    const size_t depth = depth_of(state, row);

    while (depth > 0 && row > 0 && depth_of(state, row) >= depth)
        row--;
    grid_go_to_tag(&view->grid, row);
}

/* A search reaches into what is folded. */
static bool act(struct view *view, enum action action)
{
    const struct tree_state *state = view->state;
    uint64_t tag = 0;

    if (*view->empty || !grid_current(&view->grid, &tag))
        return false;
    const size_t row = (size_t)tag;
    const bool is_open = has_children(state, row) && !is_folded(state, row);
    if (action == ACTION_FOLD && !is_open)
        go_to_parent(view, row);
    else if (action == ACTION_ENTER || action == ACTION_FOLD || action == ACTION_UNFOLD)
        set_folded(view, row, is_open && action != ACTION_UNFOLD);
    else if (action == ACTION_FOLD_ALL || action == ACTION_UNFOLD_ALL ||
             action == ACTION_FIRST_MATCH)
        set_all_folded(view, action == ACTION_FOLD_ALL);
    else
        return false;
    return action != ACTION_FIRST_MATCH;
}

static struct subject subject(const struct view *view)
{
    const struct tree_state *state = view->state;
    uint64_t row = 0;

    if (!grid_current(&view->grid, &row))
        return subject_of_function(view->ui->profile, ID_NONE);
    return exact_page_subject_of(view->ui->profile, state->all.tags.items[row]);
}

static const struct binding bindings[] = {
    { ACTION_ENTER, { TERM_KEY_ENTER, ' ' }, "Fold", "Unfold or fold this node" },
    { ACTION_UNFOLD, { TERM_KEY_RIGHT }, NULL, "Unfold this node" },
    { ACTION_FOLD, { TERM_KEY_LEFT }, NULL, "Fold this node, or go to its parent" },
    { ACTION_UNFOLD_ALL, { 'E' }, "C All", "Unfold the whole tree" },
    { ACTION_FOLD_ALL, { 'C' }, NULL, "Fold the whole tree" },
    { ACTION_FOCUS, { 'f' }, "Focus", "Focus on this function and what it calls" },
    { 0 },
};

const struct view_ops exact_tree_view = {
    .tab = "Exact",
    .key = 'X',
    .title = "Tree",
    .features = FEATURE_PROFILE | FEATURE_TIMELINE | FEATURE_ROWS | FEATURE_SAMPLES,
    .bindings = bindings,
    .config = &(const struct exact_page){ "exact-tree", .graph = EXACT_CALLS_SO_FAR },
    .state_size = sizeof(struct tree_state),
    .refresh = refresh,
    .deinit = deinit,
    .draw_graph = exact_page_draw_graph,
    .act = act,
    .subject = subject,
};

/* The top-down and bottom-up call trees. A row's tag is its node's path. */
#include "analyzer/ui/keyed_tree.h"
#include "analyzer/ui/names.h"
#include "analyzer/ui/screen.h"

enum {
    HOT_PERCENT = 10,   /* heavier nodes of the top-down tree start unfolded */
    DEEPEST_INDENT = 12 /* beyond it the tree slides left, to keep the cursor's name in sight */
};

enum folding {
    FOLDING_HOT,
    FOLDING_OPEN,
    FOLDING_CLOSED
};

struct tree_state {
    struct keyed_tree tree;
    enum folding folding;    /* of the nodes that the user has not touched */
    struct hash_map choices; /* the folding of the others, by path */
    uint64_t busy_weight;    /* of the whole tree, without idle time */
    int first_depth;
};

static enum tree_direction direction_of(const struct view *view)
{
    return view->ops == &top_down_view ? TREE_TOP_DOWN : TREE_BOTTOM_UP;
}

static bool is_open(const struct view *view, uint32_t index)
{
    const struct tree_state *state = view->state;
    const struct tree_node *node = keyed_tree_node(&state->tree, index);
    enum folding folding = hash_map_get(&state->choices, state->tree.paths.items[index], 0);

    if (folding == FOLDING_HOT)
        folding = state->folding;
    if (folding != FOLDING_HOT)
        return folding == FOLDING_OPEN;
    return direction_of(view) == TREE_TOP_DOWN &&
           node->total.weight >= state->busy_weight / 100 * HOT_PERCENT;
}

static struct row_look look(const void *context, uint64_t tag)
{
    const struct view *view = context;
    const struct tree_state *state = view->state;
    const uint32_t index = keyed_tree_find(&state->tree, tag);
    const struct tree_node *node = keyed_tree_node(&state->tree, index);
    const bool idle = node->function == ID_IDLE;
    const enum term_glyph marker = is_open(view, index) ? TERM_GLYPH_UNFOLDED : TERM_GLYPH_FOLDED;

    return (struct row_look){
        .style = { .colour = idle ? TERM_MUTED : TERM_DEFAULT },
        .colour = TERM_SERIES + 1,
        .bar = idle ? 0 : (double)node->total.weight / (double)MAX_OF(state->busy_weight, 1),
        .indent = MAX_OF((int)node->depth - 1 - state->first_depth, 0),
        .marker = tree_node_has_children(node) ? term_glyph(marker) : " ",
    };
}

static void add_row(struct view *view, uint32_t index)
{
    const struct tree_state *state = view->state;
    const struct tree_node *node = keyed_tree_node(&state->tree, index);
    const struct amount all = keyed_tree_node(&state->tree, 0)->total;
    struct table *table = &view->grid.table;

    table_add_row(table, keyed_tree_note(&state->tree, index));
    table_put_real(table, amount_percent(node->total, all));
    if (direction_of(view) == TREE_TOP_DOWN)
        table_put_real(table, amount_percent(node->self, all));
    else
        table_put_empty(table);
    table_put_text(table, name_of(view->ui->profile, BY_FUNCTION, node->function));
    table_put_unsigned(table, node->total.samples);
    table_put_text(table, name_of_binary_of(view->ui->profile, node->function));
    table_put_unsigned(table, node->depth);
}

static bool fill(struct view *view)
{
    const struct column columns[] = {
        { "total_percent", "Total", COLUMN_PERCENT, false },
        { "percent", "Self", COLUMN_PERCENT, false },
        { "function", "Function", COLUMN_TEXT, false },
        { "total_samples", count_title(view->ui->scope.base.measure), COLUMN_NUMBER, false },
        { "binary", "Binary", COLUMN_TEXT, false },
        { "depth", "Depth", COLUMN_NUMBER, true },
    };
    struct tree_state *state = view->state;

    table_add_columns(grid_begin(&view->grid), columns, COUNT_OF(columns));
    for (uint32_t node = *view->empty ? 0 : keyed_tree_next(&state->tree, 0, true); node != 0;
         node = keyed_tree_next(&state->tree, node, is_open(view, node))) {
        add_row(view, node);
        if (is_open(view, node) && !keyed_tree_grow(&state->tree, node))
            view->grid.table.failed = true;
    }
    return grid_end(&view->grid);
}

static bool refresh(struct view *view)
{
    struct tree_state *state = view->state;

    view->grid.style =
        (struct grid_style){ .shortens_names = true, .bars = true, .look = look, .context = view };
    if (!keyed_tree_refresh(&state->tree, view, direction_of(view)))
        return false;
    state->busy_weight = 0;
    for (uint32_t node = *view->empty ? 0 : keyed_tree_next(&state->tree, 0, true); node != 0;
         node = keyed_tree_next(&state->tree, node, false)) {
        if (keyed_tree_node(&state->tree, node)->function != ID_IDLE)
            state->busy_weight += keyed_tree_node(&state->tree, node)->total.weight;
    }
    return fill(view);
}

static void deinit(struct view *view)
{
    struct tree_state *state = view->state;

    keyed_tree_deinit(&state->tree);
    hash_map_deinit(&state->choices);
}

/* 0 when there is no row. */
static uint32_t current_node(const struct view *view)
{
    const struct tree_state *state = view->state;
    uint64_t tag = 0;

    return grid_current(&view->grid, &tag) ? keyed_tree_find(&state->tree, tag) : 0;
}

static struct subject subject(const struct view *view)
{
    const struct tree_state *state = view->state;

    return subject_of_function(view->ui->profile,
                               keyed_tree_node(&state->tree, current_node(view))->function);
}

static void draw(struct view *view, struct area area)
{
    struct tree_state *state = view->state;
    const int depth = (int)keyed_tree_node(&state->tree, current_node(view))->depth - 1;
    const int deepest = MAX_OF(DEEPEST_INDENT, area.width / 5);

    state->first_depth =
        clamp_int(state->first_depth, MAX_OF(depth - deepest, 0), MAX_OF(depth - deepest / 2, 0));
    ui_draw_grid(view, area);
}

static void draw_graph(struct view *view, struct area area)
{
    graph_draw_function(view->ui, area, view_subject(view).function);
}

static void choose(struct view *view, uint32_t node, enum folding folding)
{
    struct tree_state *state = view->state;

    hash_map_put(&state->choices, state->tree.paths.items[node], 0, folding);
}

/* Lists the rows anew, with the cursor on `node`. */
static void show_node(struct view *view, uint32_t node)
{
    const struct tree_state *state = view->state;

    if (!fill(view))
        view->stamp = 0;
    grid_go_to_tag(&view->grid, state->tree.paths.items[node]);
}

/* A chain of single calls opens all at once. */
static void unfold(struct view *view, uint32_t node)
{
    struct tree_state *state = view->state;

    for (uint32_t at = node; at != 0 && keyed_tree_grow(&state->tree, at);) {
        const uint32_t child = keyed_tree_node(&state->tree, at)->first_child;
        choose(view, at, FOLDING_OPEN);
        at = child && !keyed_tree_node(&state->tree, child)->next_sibling ? child : 0;
    }
    show_node(view, node);
}

static void fold(struct view *view, uint32_t node)
{
    const struct tree_state *state = view->state;
    const struct tree_node *at = keyed_tree_node(&state->tree, node);

    if (tree_node_has_children(at) && is_open(view, node))
        choose(view, node, FOLDING_CLOSED);
    else if (at->parent != 0)
        node = at->parent;
    show_node(view, node);
}

static void set_all(struct view *view, uint32_t node, enum folding folding)
{
    struct tree_state *state = view->state;

    hash_map_clear(&state->choices);
    state->folding = folding;
    while (folding == FOLDING_CLOSED && keyed_tree_node(&state->tree, node)->parent != 0)
        node = keyed_tree_node(&state->tree, node)->parent;
    show_node(view, node);
}

/* Searches folded nodes too, and unfolds the way to the match. */
static bool find_match(struct view *view, uint32_t from, enum action action)
{
    struct tree_state *state = view->state;
    struct keyed_tree *tree = &state->tree;
    uint32_t found = 0;

    if (action == ACTION_FIRST_MATCH &&
        keyed_tree_matches(tree, view->ui->profile, from, view->ui->search))
        return true;
    if (!keyed_tree_grow_all(tree))
        return false;
    for (uint32_t node = from;;) {
        node = keyed_tree_next(tree, node, true);
        const bool matches = keyed_tree_matches(tree, view->ui->profile, node, view->ui->search);
        if (matches && (node != from || found == 0))
            found = node;
        if (node == from || (found != 0 && action != ACTION_PREVIOUS_MATCH))
            break;
    }
    if (found == 0)
        return false;
    for (uint32_t node = keyed_tree_node(tree, found)->parent; node != 0;
         node = keyed_tree_node(tree, node)->parent)
        choose(view, node, FOLDING_OPEN);
    show_node(view, found);
    view->grid.centre = true;
    return true;
}

static bool act(struct view *view, enum action action)
{
    const uint32_t node = current_node(view);

    if (node == 0)
        return false;
    switch (action) {
    case ACTION_ENTER:
        if (is_open(view, node)) {
            choose(view, node, FOLDING_CLOSED);
            show_node(view, node);
        } else {
            unfold(view, node);
        }
        return true;
    case ACTION_UNFOLD:
        unfold(view, node);
        return true;
    case ACTION_FOLD:
        fold(view, node);
        return true;
    case ACTION_UNFOLD_ALL:
    case ACTION_FOLD_ALL:
        set_all(view, node, action == ACTION_FOLD_ALL ? FOLDING_CLOSED : FOLDING_OPEN);
        return true;
    case ACTION_FIRST_MATCH:
    case ACTION_NEXT_MATCH:
    case ACTION_PREVIOUS_MATCH:
        return find_match(view, node, action);
    default:
        return false;
    }
}

static const struct binding bindings[] = {
    { ACTION_ENTER, { TERM_KEY_ENTER, ' ' }, "Unfold", "Unfold or fold this node" },
    { ACTION_UNFOLD, { TERM_KEY_RIGHT, '+' }, NULL, "Unfold this node" },
    { ACTION_FOLD, { TERM_KEY_LEFT, '-' }, NULL, "Fold this node, or go to its parent" },
    { ACTION_UNFOLD_ALL, { 'E' }, "C All", "Unfold the whole tree" },
    { ACTION_FOLD_ALL, { 'C' }, NULL, "Fold the whole tree" },
    { ACTION_SOURCE, { 'a' }, "Source", "Show this function's source and disassembly" },
    { ACTION_FOCUS, { 'f' }, "Focus", "Focus on this function and what it calls" },
    { ACTION_CHARGE_FUNCTION, { 'p' }, "Charge", "Charge this function to its callers" },
    { 0 },
};

#define TREE_VIEW(page)                                                                            \
    {                                                                                              \
        .tab = "Calls", .title = (page), .key = '4',                                               \
        .features = FEATURE_PROFILE | FEATURE_TIMELINE | FEATURE_ROWS | FEATURE_SAMPLES,           \
        .bindings = bindings, .state_size = sizeof(struct tree_state), .refresh = refresh,         \
        .deinit = deinit, .draw = draw, .draw_graph = draw_graph, .act = act, .subject = subject,  \
    }

const struct view_ops top_down_view = TREE_VIEW("Top-down");
const struct view_ops bottom_up_view = TREE_VIEW("Bottom-up");

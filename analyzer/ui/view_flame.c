/* The flame graph, hanging from its root so that it scrolls like a table. */
#include <limits.h>
#include <math.h>
#include <string.h>

#include "analyzer/ui/dialog.h"
#include "analyzer/ui/keyed_tree.h"
#include "analyzer/ui/names.h"
#include "base/text.h"

/* A node that is wide enough to be seen. */
struct box {
    uint32_t node;
    int column, width;
};

struct flame_state {
    struct keyed_tree tree;
    ARRAY(uint64_t) offsets; /* of each node: the weight to its left */
    uint64_t busy_weight;    /* the root's, without idle time, which would dwarf the rest */
    bool inverted;
    uint64_t cursor_path, zoom_path;
    struct hash_map ways;    /* the paths above where the cursor has been, to find it again */
    ARRAY(struct box) boxes; /* parents first, and each row from the left */
    int top_depth;
    struct area area;
};

static const struct tree_node *node_at(const struct flame_state *state, uint32_t index)
{
    return keyed_tree_node(&state->tree, index);
}

static uint32_t cursor_of(const struct flame_state *state)
{
    return keyed_tree_find(&state->tree, state->cursor_path);
}

static uint32_t zoom_of(const struct flame_state *state)
{
    return keyed_tree_find(&state->tree, state->zoom_path);
}

static uint64_t weight_of(const struct flame_state *state, uint32_t index)
{
    const struct tree_node *node = node_at(state, index);

    if (index == 0)
        return state->busy_weight;
    return node->function == ID_IDLE && node->parent == 0 ? 0 : node->total.weight;
}

/* Gives the nodes that are new their offsets. Siblings are made together, so they are neighbours.
 */
static bool place_nodes(struct flame_state *state)
{
    const size_t count = state->tree.calls.nodes.count;

    if (!ARRAY_RESERVE(&state->offsets, count))
        return false;
    uint64_t *offsets = state->offsets.items;
    offsets[0] = 0;
    for (uint32_t i = (uint32_t)MAX_OF(state->offsets.count, 1); i < count; i++) {
        const uint32_t parent = node_at(state, i)->parent;
        const bool is_first = node_at(state, parent)->first_child == i;
        offsets[i] = is_first ? offsets[parent] : offsets[i - 1] + weight_of(state, i - 1);
    }
    state->offsets.count = count;
    return true;
}

/* Makes and places the node's children. False when memory runs out. */
static bool grow(struct flame_state *state, uint32_t node)
{
    return keyed_tree_grow(&state->tree, node) && place_nodes(state);
}

static bool grow_all(struct flame_state *state)
{
    return keyed_tree_grow_all(&state->tree) && place_nodes(state);
}

static bool refresh(struct view *view)
{
    struct flame_state *state = view->state;

    state->boxes.count = 0;
    state->offsets.count = 0;
    state->busy_weight = 0;
    if (!keyed_tree_refresh(&state->tree, view, state->inverted ? TREE_BOTTOM_UP : TREE_TOP_DOWN))
        return false;
    if (*view->empty)
        return true;
    for (uint32_t i = 1; i < state->tree.calls.nodes.count; i++) {
        if (node_at(state, i)->parent == 0)
            state->busy_weight += weight_of(state, i);
        if (hash_map_get(&state->ways, state->tree.paths.items[i], 0) != 0 && !grow(state, i))
            return false;
    }
    return place_nodes(state);
}

static void deinit(struct view *view)
{
    struct flame_state *state = view->state;

    keyed_tree_deinit(&state->tree);
    ARRAY_DEINIT(&state->offsets);
    ARRAY_DEINIT(&state->boxes);
    hash_map_deinit(&state->ways);
}

static struct box box_of(const struct flame_state *state, uint32_t node)
{
    const uint32_t zoom = zoom_of(state);
    const double scale = term_columns() / (double)MAX_OF(weight_of(state, zoom), 1);
    const double start = (double)state->offsets.items[node] - (double)state->offsets.items[zoom];
    const double left = fmax(round(start * scale), 0);
    const double right =
        fmin(round((start + (double)weight_of(state, node)) * scale), term_columns());

    if (node == 0)
        return (struct box){ 0, 0, term_columns() };
    return right > left ? (struct box){ node, (int)left, (int)(right - left) }
                        : (struct box){ node, 0, 0 };
}

static void lay_out(struct flame_state *state)
{
    uint32_t node = 0;

    state->boxes.count = 0;
    do {
        const struct box box = box_of(state, node);
        struct box *kept = box.width > 0 ? ARRAY_PUSH(&state->boxes) : NULL;
        if (kept)
            *kept = box;
        node = keyed_tree_next(&state->tree, node, kept && grow(state, node));
    } while (node != 0);
}

static const char *name_at(const struct view *view, uint32_t node)
{
    const struct flame_state *state = view->state;

    if (node != 0)
        return name_of(view->ui->profile, BY_FUNCTION, node_at(state, node)->function);
    return state->busy_weight < node_at(state, 0)->total.weight ? "all (idle time is not drawn)"
                                                                : "all";
}

/* Warm for programs, blue for the kernel, grey for what has no name. The name picks the shade. */
static uint8_t shade_of(const struct view *view, uint32_t node)
{
    const struct flame_state *state = view->state;
    const struct profile *profile = view->ui->profile;

    if (node == 0 || node_at(state, node)->depth < node_at(state, zoom_of(state))->depth)
        return TERM_PALE_GREY;

    const struct function *function = profile_function(profile, node_at(state, node)->function);
    const uint64_t hash = hash_bytes(function->name, strlen(function->name));
    if (profile_binary(profile, function->binary)->kernel)
        return (uint8_t)(TERM_COOL + hash % TERM_COOL_COUNT);
    return function->named ? (uint8_t)(TERM_WARM + hash % TERM_WARM_COUNT) : TERM_PALE_GREY;
}

static void draw_box(const struct view *view, const struct box *box, int row)
{
    const struct flame_state *state = view->state;
    const bool current = box->node == cursor_of(state);
    const bool matches =
        keyed_tree_matches(&state->tree, view->ui->profile, box->node, view->ui->search);
    struct term_style style = { .colour = TERM_BLACK,
                                .background = matches ? TERM_PALE_PINK : shade_of(view, box->node),
                                .underline = matches };
    const char *edge = term_is_utf8() ? "▏" : "|";

    if (current)
        style = TERM_STYLE(.colour = TERM_WHITE, .background = TERM_DEEP_BLUE, .bold = true,
                           .reverse = term_colours() == 0, .underline = matches);
    /* Without colours, only a line shows where a frame ends. */
    term_fill(row, box->column, box->width, style,
              term_colours() > 0 || current ? " " : term_glyph(TERM_GLYPH_HORIZONTAL));
    term_fill(row, box->column, 1, style, current ? ">" : edge);
    if (box->width >= 3)
        term_text(row, box->column + 1, box->width - 1, style,
                  name_shortened(name_at(view, box->node), box->width - 1).text);
}

static bool is_under(const struct flame_state *state, uint32_t node, uint32_t ancestor)
{
    while (node != ancestor && node != 0)
        node = node_at(state, node)->parent;
    return node == ancestor;
}

/* Zooms as little as it takes for the cursor to be seen. */
static void reveal_cursor(struct flame_state *state)
{
    const uint32_t cursor = cursor_of(state);

    if (box_of(state, cursor).width > 0)
        return;
    if (!is_under(state, cursor, zoom_of(state)))
        state->zoom_path = 0;
    while (box_of(state, cursor).width == 0 && zoom_of(state) != cursor) {
        uint32_t below = cursor;
        while (node_at(state, below)->parent != zoom_of(state))
            below = node_at(state, below)->parent;
        state->zoom_path = state->tree.paths.items[below];
    }
}

static void draw(struct view *view, struct area area)
{
    struct flame_state *state = view->state;
    int deepest = 0;

    reveal_cursor(state);
    lay_out(state);
    state->area = area;
    for (size_t i = 0; i < state->boxes.count; i++)
        deepest = MAX_OF(deepest, (int)node_at(state, state->boxes.items[i].node)->depth);

    /* The cursor keeps a third of the rows below it, where there is more to see. */
    const int depth = (int)node_at(state, cursor_of(state))->depth;
    const int lowest_top = MIN_OF(depth + area.height / 3, deepest) - area.height + 1;
    state->top_depth = MIN_OF(state->top_depth, deepest - area.height + 1);
    state->top_depth = clamp_int(state->top_depth, MAX_OF(lowest_top, 0), MAX_OF(depth - 1, 0));
    for (size_t i = 0; i < state->boxes.count; i++) {
        const struct box *box = &state->boxes.items[i];
        const int level = (int)node_at(state, box->node)->depth - state->top_depth;
        if (level >= 0 && level < area.height)
            draw_box(view, box, area.row + level);
    }
    if (deepest - state->top_depth >= area.height)
        term_text(area.row + area.height - 1, area.width - 1, 1, TERM_STYLE(.bold = true),
                  term_glyph(TERM_GLYPH_DOWN));
}

/* Each stack counts once, however many of its frames match. */
static struct amount matched_amount(const struct view *view)
{
    struct flame_state *state = view->state;
    struct amount sum = { 0 };
    uint32_t node = 0;

    do {
        const bool matches =
            keyed_tree_matches(&state->tree, view->ui->profile, node, view->ui->search);
        if (matches)
            amount_add(&sum, node_at(state, node)->total);
        node = keyed_tree_next(&state->tree, node, !matches && grow(state, node));
    } while (node != 0);
    return sum;
}

static void describe(const struct view *view, char *out, size_t size)
{
    const struct flame_state *state = view->state;
    const struct amount all = node_at(state, 0)->total;
    const uint32_t cursor = cursor_of(state);
    const struct tree_node node = *node_at(state, cursor); /* matching moves the nodes */
    const enum measure measure = view->ui->scope.base.measure;

    if (*view->ui->search)
        text_append(out, size, "%.1f%% match   ", amount_percent(matched_amount(view), all));
    text_append(out, size, "%.1f%%", amount_percent(node.total, all));
    if (!state->inverted && cursor != 0)
        text_append(out, size, " (%.1f%% self)", amount_percent(node.self, all));
    if (measure == MEASURE_CPU)
        text_append(out, size, "  %s samples", quantity_count(node.total.samples).text);
    else
        text_append(out, size, "  %s", weight_text(measure, node.total.weight).text);
    text_append(out, size, "  %s", name_at(view, cursor));
    if (cursor != 0)
        text_append(out, size, "  in %s", name_of_binary_of(view->ui->profile, node.function));
    else if (state->inverted)
        text_append(out, size, ", bottom-up: callers are below");
}

static struct subject subject(const struct view *view)
{
    const struct flame_state *state = view->state;

    return subject_of_function(view->ui->profile, node_at(state, cursor_of(state))->function);
}

static void draw_graph(struct view *view, struct area area)
{
    graph_draw_function(view->ui, area, view_subject(view).function);
}

static void point_at(struct flame_state *state, uint32_t node)
{
    state->cursor_path = keyed_tree_note(&state->tree, node);
    while ((node = node_at(state, node)->parent) != 0)
        hash_map_put(&state->ways, state->tree.paths.items[node], 0, 1);
}

static void move_sideways(struct flame_state *state, bool rightwards)
{
    const uint32_t cursor = cursor_of(state);
    const int column = box_of(state, cursor).column;

    lay_out(state);
    for (size_t i = 0; i < state->boxes.count; i++) {
        const struct box *box = &state->boxes.items[rightwards ? i : state->boxes.count - 1 - i];
        if (node_at(state, box->node)->depth == node_at(state, cursor)->depth &&
            (rightwards ? box->column > column : box->column < column)) {
            point_at(state, box->node);
            return;
        }
    }
}

static void move_up(struct flame_state *state, int rows)
{
    for (int i = 0; i < rows && cursor_of(state) != 0; i++)
        point_at(state, node_at(state, cursor_of(state))->parent);
}

static void move_down(struct flame_state *state, int rows)
{
    for (int i = 0; i < rows && grow(state, cursor_of(state)); i++) {
        uint32_t child = node_at(state, cursor_of(state))->first_child;
        while (child != 0 && box_of(state, child).width == 0)
            child = node_at(state, child)->next_sibling;
        if (child == 0)
            return;
        point_at(state, child);
    }
}

/* Matches run from the heaviest down. */
static bool is_before(const struct flame_state *state, uint32_t a, uint32_t b)
{
    return weight_of(state, a) != weight_of(state, b) ? weight_of(state, a) > weight_of(state, b)
                                                      : a < b;
}

static bool find_match(struct view *view, enum action action)
{
    struct flame_state *state = view->state;
    const struct ui *ui = view->ui;
    const bool back = action == ACTION_PREVIOUS_MATCH;
    const uint32_t from = action == ACTION_FIRST_MATCH ? 0 : cursor_of(state);
    uint32_t next = 0;
    uint32_t first = 0;

    if (!grow_all(state))
        return false;
    for (uint32_t node = 1; node < state->tree.calls.nodes.count; node++) {
        if (weight_of(state, node) == 0 ||
            !keyed_tree_matches(&state->tree, ui->profile, node, ui->search))
            continue;
        if (first == 0 || is_before(state, node, first) != back)
            first = node;
        if (node != from && is_before(state, from, node) != back &&
            (next == 0 || is_before(state, node, next) != back))
            next = node;
    }
    if (first != 0)
        point_at(state, next != 0 ? next : first);
    return first != 0;
}

static bool move(struct flame_state *state, enum action action)
{
    const int page = MAX_OF(state->area.height - 1, 1);

    if (action == ACTION_LEFT || action == ACTION_RIGHT)
        move_sideways(state, action == ACTION_RIGHT);
    else if (action == ACTION_UP || action == ACTION_PAGE_UP)
        move_up(state, action == ACTION_UP ? 1 : page);
    else if (action == ACTION_DOWN || action == ACTION_PAGE_DOWN)
        move_down(state, action == ACTION_DOWN ? 1 : page);
    else if (action == ACTION_FIRST)
        point_at(state, 0);
    else if (action == ACTION_LAST)
        move_down(state, INT_MAX);
    else
        return false;
    return true;
}

static bool unzoom(struct flame_state *state)
{
    if (zoom_of(state) == 0)
        return false;
    state->zoom_path = 0;
    while (box_of(state, cursor_of(state)).width == 0)
        move_up(state, 1);
    return true;
}

static bool act(struct view *view, enum action action)
{
    struct flame_state *state = view->state;
    char text[4096] = "";

    if (*view->empty)
        return false;
    switch (action) {
    case ACTION_ENTER:
        state->zoom_path = state->cursor_path;
        return true;
    case ACTION_BACK:
        return !*view->ui->search && unzoom(state);
    case ACTION_REVERSE:
        state->inverted = !state->inverted;
        state->cursor_path = 0;
        state->zoom_path = 0;
        view->stamp = 0;
        return true;
    case ACTION_DETAILS:
        describe(view, text, sizeof text);
        dialog_text(view->ui, "This frame", text);
        return true;
    case ACTION_FIRST_MATCH:
    case ACTION_NEXT_MATCH:
    case ACTION_PREVIOUS_MATCH:
        return find_match(view, action);
    default:
        return move(state, action);
    }
}

static void mouse(struct view *view, const struct term_event *event)
{
    struct flame_state *state = view->state;
    const int depth = event->row - state->area.row + state->top_depth;

    if (!area_holds(state->area, event->row, event->column))
        return;
    for (size_t i = 0; i < state->boxes.count; i++) {
        const struct box *box = &state->boxes.items[i];
        if ((int)node_at(state, box->node)->depth != depth || event->column < box->column ||
            event->column >= box->column + box->width)
            continue;
        if (box->node == cursor_of(state))
            state->zoom_path = state->cursor_path;
        point_at(state, box->node);
    }
}

static const struct binding bindings[] = {
    { ACTION_ENTER, { TERM_KEY_ENTER }, "Zoom", "Zoom to this frame; Esc zooms out" },
    { ACTION_LEFT, { TERM_KEY_LEFT }, NULL, "Go to the frame on the left" },
    { ACTION_RIGHT, { TERM_KEY_RIGHT, 'l' }, NULL, "Go to the frame on the right" },
    { ACTION_SEARCH, { '/' }, "Search", "Mark the frames that hold a text, and sum them" },
    { ACTION_SOURCE, { 'a' }, "Source", "Show this function's source and disassembly" },
    { ACTION_FOCUS, { 'f' }, "Focus", "Focus on this function and what it calls" },
    { ACTION_REVERSE, { 'I' }, "Invert", "Start from the innermost functions, or from the roots" },
    { 0 },
};

const struct view_ops flame_view = {
    .tab = "Flame",
    .title = "Flame graph",
    .key = '5',
    .features = FEATURE_PROFILE | FEATURE_TIMELINE | FEATURE_ROWS | FEATURE_SAMPLES,
    .bindings = bindings,
    .state_size = sizeof(struct flame_state),
    .extra_graph_rows = -2,
    .refresh = refresh,
    .deinit = deinit,
    .draw = draw,
    .draw_graph = draw_graph,
    .describe = describe,
    .act = act,
    .mouse = mouse,
    .subject = subject,
};

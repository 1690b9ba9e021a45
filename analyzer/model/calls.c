#include "analyzer/model/calls.h"

#include <stdlib.h>

#include "analyzer/model/selection.h"

static bool sum_paths(struct path_sums *sums, const struct selection *selection)
{
    if (!path_sums_init(sums, selection->tree))
        return false;
    for (size_t i = 0; i < selection->stacks.list.count; i++)
        path_sums_add(sums, selection->stacks.list.items[i].path,
                      selection->stacks.list.items[i].amount);
    return true;
}

static bool add_call(struct calls *calls, struct hash_map *numbers, struct call call)
{
    const uint32_t known = hash_map_get(numbers, call.caller, call.callee);

    if (known != 0) {
        amount_add(&calls->rows.items[known - 1].amount, call.amount);
        return true;
    }
    struct call *added = ARRAY_PUSH(&calls->rows);
    if (!added)
        return false;
    *added = call;
    return hash_map_put(numbers, call.caller, call.callee, (uint32_t)calls->rows.count);
}

static int compare_calls(const void *left, const void *right)
{
    const struct call *a = left;
    const struct call *b = right;

    if (a->amount.weight != b->amount.weight)
        return a->amount.weight > b->amount.weight ? -1 : 1;
    if (a->caller != b->caller)
        return a->caller < b->caller ? -1 : 1;
    return a->callee < b->callee ? -1 : a->callee > b->callee;
}

bool calls_init(struct calls *calls, struct selection *selection)
{
    const struct path *paths = selection->tree->paths.items;
    struct hash_map numbers = { 0 };
    struct path_sums sums;
    bool good = sum_paths(&sums, selection);

    *calls = (struct calls){ 0 };
    path_sums_spread(&sums);
    for (size_t i = 0; good && i < sums.used.count; i++) {
        const struct path *path = &paths[sums.used.items[i]];
        const struct call call = { paths[path->parent].function, path->function,
                                   sums.totals[sums.used.items[i]] };
        if (path->parent != PATH_ROOT && call.caller != ID_CUT && !(path->repeats & REPEATS_CALL))
            good = add_call(calls, &numbers, call);
    }
    hash_map_deinit(&numbers);
    path_sums_deinit(&sums);
    if (!good)
        calls_deinit(calls);
    ARRAY_SORT(&calls->rows, compare_calls);
    return good;
}

void calls_deinit(struct calls *calls)
{
    ARRAY_DEINIT(&calls->rows);
}

/* The new node's index, or 0 when memory runs out. */
static uint32_t add_node(struct call_tree *tree, uint32_t parent, uint32_t function)
{
    struct tree_node *node = ARRAY_PUSH(&tree->nodes);

    if (!node)
        return 0;
    node->function = function;
    node->parent = parent;
    node->depth = tree->nodes.items[parent].depth + 1;
    tree->max_depth = MAX_OF(tree->max_depth, node->depth);
    return (uint32_t)tree->nodes.count - 1;
}

static bool grow_top_down(struct call_tree *tree, const struct path_sums *sums)
{
    const struct path *paths = sums->tree->paths.items;
    uint32_t *node_of_path = calloc(sums->tree->paths.count, sizeof *node_of_path);
    bool good = node_of_path != NULL;

    for (uint32_t path = 1; good && path < sums->tree->paths.count; path++) {
        if (sums->waiting[path] == 0)
            continue;
        node_of_path[path] = add_node(tree, node_of_path[paths[path].parent], paths[path].function);
        good = node_of_path[path] != 0;
        if (good)
            tree->nodes.items[node_of_path[path]].self = sums->totals[path];
    }
    free(node_of_path);
    return good;
}

/* 0 when memory runs out. Most nodes are only children that directly follow their parents, and
 * stay out of the map. */
static uint32_t child_of(struct call_tree *tree, struct hash_map *numbers, uint32_t parent,
                         uint32_t function)
{
    const uint32_t next = parent + 1;

    if (next == tree->nodes.count)
        return add_node(tree, parent, function);
    if (tree->nodes.items[next].parent == parent && tree->nodes.items[next].function == function)
        return next;

    uint32_t child = hash_map_get(numbers, parent, function);
    if (child != 0)
        return child;
    child = add_node(tree, parent, function);
    return child != 0 && hash_map_put(numbers, parent, function, child) ? child : 0;
}

/* The node at which the path, read from its innermost function, ends; 0 when memory runs out. */
static uint32_t add_reversed(struct call_tree *tree, struct hash_map *numbers,
                             const struct path *paths, uint32_t path)
{
    uint32_t node = 0;

    for (; path != PATH_ROOT; path = paths[path].parent) {
        node = child_of(tree, numbers, node, paths[path].function);
        if (node == 0)
            break;
    }
    return node;
}

static bool grow_bottom_up(struct call_tree *tree, const struct path_sums *sums)
{
    struct hash_map numbers = { 0 };
    bool good = true;

    for (size_t i = 0; good && i < sums->used.count; i++) {
        const uint32_t path = sums->used.items[i];
        if (sums->totals[path].samples == 0)
            continue;
        const uint32_t node = add_reversed(tree, &numbers, sums->tree->paths.items, path);
        good = node != 0;
        amount_add(&tree->nodes.items[node].self, sums->totals[path]);
    }
    hash_map_deinit(&numbers);
    return good;
}

static int compare_nodes(const void *left, const void *right, void *context)
{
    const struct tree_node *nodes = context;
    const struct tree_node *a = &nodes[*(const uint32_t *)left];
    const struct tree_node *b = &nodes[*(const uint32_t *)right];

    if (a->total.weight != b->total.weight)
        return a->total.weight > b->total.weight ? -1 : 1;
    return a->function < b->function ? -1 : a->function > b->function;
}

/* `order` has room for every node. */
static void sort_children(struct tree_node *nodes, struct tree_node *parent, uint32_t *order)
{
    size_t count = 0;

    for (uint32_t child = parent->first_child; child != 0; child = nodes[child].next_sibling)
        order[count++] = child;
    if (count < 2)
        return;
    qsort_r(order, count, sizeof *order, compare_nodes, nodes);
    parent->first_child = order[0];
    for (size_t i = 0; i < count; i++)
        nodes[order[i]].next_sibling = i + 1 < count ? order[i + 1] : 0;
}

static bool sum_and_link(struct call_tree *tree)
{
    struct tree_node *nodes = tree->nodes.items;
    uint32_t *order = calloc(tree->nodes.count, sizeof *order);

    if (!order)
        return false;
    for (uint32_t index = (uint32_t)tree->nodes.count - 1; index > 0; index--) {
        struct tree_node *node = &nodes[index];
        struct tree_node *parent = &nodes[node->parent];
        sort_children(nodes, node, order);
        amount_add(&node->total, node->self);
        amount_add(&parent->total, node->total);
        node->next_sibling = parent->first_child;
        parent->first_child = index;
    }
    sort_children(nodes, &nodes[0], order);
    free(order);
    return true;
}

bool call_tree_init(struct call_tree *tree, struct selection *selection,
                    enum tree_direction direction)
{
    struct path_sums sums;

    *tree = (struct call_tree){ 0 };
    bool good = sum_paths(&sums, selection) && ARRAY_PUSH(&tree->nodes);
    if (good) {
        tree->nodes.items[0].function = ID_NONE;
        good =
            direction == TREE_TOP_DOWN ? grow_top_down(tree, &sums) : grow_bottom_up(tree, &sums);
    }
    path_sums_deinit(&sums);
    if (good && sum_and_link(tree))
        return true;
    call_tree_deinit(tree);
    return false;
}

void call_tree_deinit(struct call_tree *tree)
{
    ARRAY_DEINIT(&tree->nodes);
    tree->max_depth = 0;
}

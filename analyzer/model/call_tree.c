#include "analyzer/model/call_tree.h"

#include <stdlib.h>
#include <string.h>

#include "analyzer/model/selection.h"

static bool lay_top_down(struct call_tree *tree, const struct entries *stacks)
{
    const struct path *paths = tree->paths->paths.items;
    const size_t count = tree->paths->paths.count;

    if (!ARRAY_RESERVE(&tree->strands, count))
        return false;
    /* With calloc, each new page would fault twice: as it is read, and as it is written. */
    struct strand *strands = memset(tree->strands.items, 0, count * sizeof *strands);
    for (size_t i = 0; i < stacks->list.count; i++)
        amount_add(&strands[stacks->list.items[i].path].amount, stacks->list.items[i].amount);
    for (uint32_t path = (uint32_t)count - 1; path != PATH_ROOT; path--) {
        struct strand *parent = &strands[paths[path].parent];
        if (strands[path].amount.samples == 0)
            continue;
        amount_add(&parent->amount, strands[path].amount);
        strands[path].next = parent->first_child;
        parent->first_child = path;
    }
    tree->nodes.items[0].pending = strands[PATH_ROOT].first_child;
    return true;
}

static bool lay_bottom_up(struct call_tree *tree, const struct entries *stacks)
{
    tree->newest_nodes = calloc(tree->paths->profile->functions.count, sizeof *tree->newest_nodes);
    if (!tree->newest_nodes || !ARRAY_RESERVE(&tree->strands, stacks->list.count + 1))
        return false;
    for (uint32_t i = 0; i < stacks->list.count; i++) {
        const struct entry *stack = &stacks->list.items[i];
        tree->strands.items[i + 1] =
            (struct strand){ stack->amount, .next = i, .path = stack->path };
    }
    tree->nodes.items[0].pending = (uint32_t)stacks->list.count;
    return true;
}

bool call_tree_init(struct call_tree *tree, struct selection *selection,
                    enum tree_direction direction)
{
    *tree = (struct call_tree){ .direction = direction, .paths = path_tree_share(selection->tree) };

    struct tree_node *root = ARRAY_PUSH(&tree->nodes);
    if (root) {
        *root = (struct tree_node){ .function = ID_NONE, .total = selection->total };
        if ((direction == TREE_TOP_DOWN ? lay_top_down : lay_bottom_up)(tree, &selection->stacks))
            return true;
    }
    call_tree_deinit(tree);
    return false;
}

void call_tree_deinit(struct call_tree *tree)
{
    ARRAY_DEINIT(&tree->nodes);
    path_tree_release(tree->paths);
    ARRAY_DEINIT(&tree->strands);
    free(tree->newest_nodes);
    *tree = (struct call_tree){ 0 };
}

/* There is room for it. */
static struct tree_node *add_node(struct call_tree *tree, uint32_t parent, uint32_t function)
{
    struct tree_node *node = &tree->nodes.items[tree->nodes.count++];

    *node = (struct tree_node){ function, parent, .depth = tree->nodes.items[parent].depth + 1 };
    return node;
}

static void add_callees(struct call_tree *tree, uint32_t parent)
{
    const struct strand *strands = tree->strands.items;

    for (uint32_t path = tree->nodes.items[parent].pending; path != 0; path = strands[path].next) {
        struct tree_node *node = add_node(tree, parent, tree->paths->paths.items[path].function);
        node->pending = strands[path].first_child;
        node->total = strands[path].amount;
        node->self = node->total;
        for (uint32_t child = node->pending; child != 0; child = strands[child].next) {
            node->self.weight -= strands[child].amount.weight;
            node->self.samples -= strands[child].amount.samples;
        }
    }
}

static void add_callers(struct call_tree *tree, uint32_t parent)
{
    const size_t first = tree->nodes.count;

    for (uint32_t at = tree->nodes.items[parent].pending, next = 0; at != 0; at = next) {
        struct strand *strand = &tree->strands.items[at];
        const struct path *path = &tree->paths->paths.items[strand->path];
        uint32_t *newest = &tree->newest_nodes[path->function];
        if (*newest < first) {
            *newest = (uint32_t)tree->nodes.count;
            add_node(tree, parent, path->function);
        }

        struct tree_node *node = &tree->nodes.items[*newest];
        amount_add(&node->total, strand->amount);
        next = strand->next;
        strand->path = path->parent;
        if (strand->path == PATH_ROOT) {
            amount_add(&node->self, strand->amount);
        } else {
            strand->next = node->pending;
            node->pending = at;
        }
    }
}

static int compare_nodes(const void *left, const void *right)
{
    const struct tree_node *a = left;
    const struct tree_node *b = right;

    if (a->total.weight != b->total.weight)
        return a->total.weight > b->total.weight ? -1 : 1;
    return a->function < b->function ? -1 : a->function > b->function;
}

bool call_tree_grow(struct call_tree *tree, uint32_t node)
{
    const size_t first = tree->nodes.count;
    size_t most = first;

    for (uint32_t at = tree->nodes.items[node].pending; at != 0; at = tree->strands.items[at].next)
        most++;
    if (most == first)
        return true;
    if (most >= UINT32_MAX || !ARRAY_RESERVE(&tree->nodes, most))
        return false;
    (tree->direction == TREE_TOP_DOWN ? add_callees : add_callers)(tree, node);

    struct tree_node *nodes = tree->nodes.items;
    array_sort(nodes + first, tree->nodes.count - first, sizeof *nodes, compare_nodes);
    for (size_t i = first; i + 1 < tree->nodes.count; i++)
        nodes[i].next_sibling = (uint32_t)i + 1;
    nodes[node].first_child = (uint32_t)first;
    nodes[node].pending = 0;
    return true;
}

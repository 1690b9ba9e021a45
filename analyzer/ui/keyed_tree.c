#include "analyzer/ui/keyed_tree.h"

#include <stdlib.h>
#include <string.h>

#include "analyzer/ui/names.h"

void keyed_tree_deinit(struct keyed_tree *tree)
{
    call_tree_deinit(&tree->calls);
    ARRAY_DEINIT(&tree->paths);
    if (tree->found)
        hash_map_deinit(tree->found);
    free(tree->found);
    *tree = (struct keyed_tree){ 0 };
}

/* Hashes the paths of the nodes that are new. */
static bool hash_paths(struct keyed_tree *tree)
{
    const size_t count = tree->calls.nodes.count;

    if (!ARRAY_RESERVE(&tree->paths, count))
        return false;
    for (size_t i = tree->paths.count; i < count; i++) {
        const struct tree_node *node = keyed_tree_node(tree, (uint32_t)i);
        const uint64_t link[] = { tree->paths.items[node->parent], node->function };
        tree->paths.items[i] = hash_bytes(link, sizeof link);
    }
    tree->paths.count = count;
    return true;
}

bool keyed_tree_grow(struct keyed_tree *tree, uint32_t node)
{
    const size_t had = tree->calls.nodes.count;

    if (!call_tree_grow(&tree->calls, node))
        return false;
    if (hash_paths(tree))
        return true;
    /* No node may be without its path. */
    tree->calls.nodes.count = had;
    tree->calls.nodes.items[node].first_child = 0;
    return false;
}

bool keyed_tree_grow_all(struct keyed_tree *tree)
{
    for (uint32_t i = 0; i < tree->calls.nodes.count; i++) {
        if (keyed_tree_node(tree, i)->pending != 0 && !keyed_tree_grow(tree, i))
            return false;
    }
    return true;
}

static bool plant(struct keyed_tree *tree, struct selection *selection,
                  enum tree_direction direction)
{
    tree->found = calloc(1, sizeof *tree->found);
    return tree->found && ARRAY_PUSH(&tree->paths) &&
           call_tree_init(&tree->calls, selection, direction) && keyed_tree_grow(tree, 0);
}

bool keyed_tree_refresh(struct keyed_tree *tree, struct view *view, enum tree_direction direction)
{
    struct selection *selection = view_open_selection(view);

    keyed_tree_deinit(tree);
    if (!selection)
        return false;
    const bool made =
        view_explain_no_samples(view, selection, true) || plant(tree, selection, direction);
    selection_close(selection);
    return made;
}

/* Few of a large tree's nodes are ever on the screen, so only those are put in the map. */
uint32_t keyed_tree_find(const struct keyed_tree *tree, uint64_t path)
{
    const uint32_t known = tree->found ? hash_map_get(tree->found, path, 0) : 1;
    uint32_t node = 0;

    if (known != 0)
        return known - 1;
    while (node < tree->paths.count && tree->paths.items[node] != path)
        node++;
    node = node < tree->paths.count ? node : 0;
    hash_map_put(tree->found, path, 0, node + 1);
    return node;
}

uint64_t keyed_tree_note(const struct keyed_tree *tree, uint32_t node)
{
    hash_map_put(tree->found, tree->paths.items[node], 0, node + 1);
    return tree->paths.items[node];
}

bool keyed_tree_matches(const struct keyed_tree *tree, const struct profile *profile, uint32_t node,
                        const char *text)
{
    return node != 0 && *text &&
           strcasestr(name_of(profile, BY_FUNCTION, keyed_tree_node(tree, node)->function), text);
}

uint32_t keyed_tree_next(const struct keyed_tree *tree, uint32_t node, bool into_children)
{
    if (into_children && keyed_tree_node(tree, node)->first_child)
        return keyed_tree_node(tree, node)->first_child;
    while (node != 0 && !keyed_tree_node(tree, node)->next_sibling)
        node = keyed_tree_node(tree, node)->parent;
    return node == 0 ? 0 : keyed_tree_node(tree, node)->next_sibling;
}

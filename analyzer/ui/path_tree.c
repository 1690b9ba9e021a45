#include "analyzer/ui/path_tree.h"

#include <stdlib.h>
#include <string.h>

#include "analyzer/ui/names.h"

void path_tree_deinit(struct path_tree *tree)
{
    call_tree_deinit(&tree->calls);
    ARRAY_DEINIT(&tree->paths);
    if (tree->found)
        hash_map_deinit(tree->found);
    free(tree->found);
    *tree = (struct path_tree){ 0 };
}

static bool hash_paths(struct path_tree *tree)
{
    const size_t count = tree->calls.nodes.count;

    tree->found = calloc(1, sizeof *tree->found);
    if (!tree->found || !ARRAY_RESERVE(&tree->paths, count))
        return false;
    tree->paths.count = count;
    tree->paths.items[0] = 0;
    for (uint32_t i = 1; i < count; i++) {
        const struct tree_node *node = path_tree_node(tree, i);
        const uint64_t link[] = { tree->paths.items[node->parent], node->function };
        tree->paths.items[i] = hash_bytes(link, sizeof link);
    }
    return true;
}

bool path_tree_refresh(struct path_tree *tree, struct view *view, enum tree_direction direction)
{
    struct selection *selection = view_open_selection(view);

    path_tree_deinit(tree);
    if (!selection)
        return false;
    const bool made = view_explain_no_samples(view, selection, true) ||
                      (call_tree_init(&tree->calls, selection, direction) && hash_paths(tree));
    selection_close(selection);
    return made;
}

/* Few of a large tree's nodes are ever on the screen, so only those are put in the map. */
uint32_t path_tree_find(const struct path_tree *tree, uint64_t path)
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

uint64_t path_tree_note(const struct path_tree *tree, uint32_t node)
{
    hash_map_put(tree->found, tree->paths.items[node], 0, node + 1);
    return tree->paths.items[node];
}

bool path_tree_matches(const struct path_tree *tree, const struct profile *profile, uint32_t node,
                       const char *text)
{
    return node != 0 && *text &&
           strcasestr(name_of(profile, BY_FUNCTION, path_tree_node(tree, node)->function), text);
}

uint32_t path_tree_next(const struct path_tree *tree, uint32_t node, bool into_children)
{
    if (into_children && path_tree_node(tree, node)->first_child)
        return path_tree_node(tree, node)->first_child;
    while (node != 0 && !path_tree_node(tree, node)->next_sibling)
        node = path_tree_node(tree, node)->parent;
    return node == 0 ? 0 : path_tree_node(tree, node)->next_sibling;
}

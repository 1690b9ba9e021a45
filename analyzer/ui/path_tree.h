/* A call tree whose nodes can be found again after it is made anew, by their path from the root. */
#ifndef ANALYZER_UI_PATH_TREE_H
#define ANALYZER_UI_PATH_TREE_H

#include "analyzer/model/calls.h"
#include "analyzer/ui/view.h"
#include "base/hash_map.h"

/* A zeroed tree is empty. */
struct path_tree {
    struct call_tree calls;
    ARRAY(uint64_t) paths; /* a hash for each node; the root's is 0 */
    struct hash_map node_of_path;
};

void path_tree_deinit(struct path_tree *tree);
/* Makes the tree of the view's samples, or fills the view's `empty`. False when memory runs out. */
bool path_tree_refresh(struct path_tree *tree, struct view *view, enum tree_direction direction);
/* The root, 0, for a path that is not in the tree. */
uint32_t path_tree_find(const struct path_tree *tree, uint64_t path);
/* Whether the node's name holds `text`, which is not "", in any letter case. */
bool path_tree_matches(const struct path_tree *tree, const struct profile *profile, uint32_t node,
                       const char *text);
/* The next node of a walk that visits parents first, or 0 at its end. */
uint32_t path_tree_next(const struct path_tree *tree, uint32_t node, bool into_children);

static inline const struct tree_node *path_tree_node(const struct path_tree *tree, uint32_t node)
{
    return &tree->calls.nodes.items[node];
}

#endif

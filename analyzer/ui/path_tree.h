/* A call tree whose nodes can be found again after it is made anew, by their path from the root. */
#ifndef ANALYZER_UI_PATH_TREE_H
#define ANALYZER_UI_PATH_TREE_H

#include "analyzer/model/calls.h"
#include "analyzer/ui/view.h"
#include "base/hash_map.h"

/* A zeroed tree is empty. */
struct path_tree {
    struct call_tree calls;
    ARRAY(uint64_t) paths;  /* a hash for each node; the root's is 0 */
    struct hash_map *found; /* the node plus one of each path that was looked for */
};

void path_tree_deinit(struct path_tree *tree);
/* Makes the tree of the view's samples, or fills the view's `empty`. False when memory runs out. */
bool path_tree_refresh(struct path_tree *tree, struct view *view, enum tree_direction direction);
/* The root, 0, for a path that is not in the tree. */
uint32_t path_tree_find(const struct path_tree *tree, uint64_t path);
/* Spares path_tree_find its search for this node, and gives the path. */
uint64_t path_tree_note(const struct path_tree *tree, uint32_t node);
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

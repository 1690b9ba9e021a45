/* A call tree whose nodes can be found again after it is made anew, by their path from the root. */
#ifndef ANALYZER_UI_KEYED_TREE_H
#define ANALYZER_UI_KEYED_TREE_H

#include "analyzer/model/call_tree.h"
#include "analyzer/ui/view.h"
#include "base/hash_map.h"

/* A zeroed tree is empty. */
struct keyed_tree {
    struct call_tree calls;
    ARRAY(uint64_t) paths;  /* a hash for each node; the root's is 0 */
    struct hash_map *found; /* the node plus one of each path that was looked for */
};

void keyed_tree_deinit(struct keyed_tree *tree);
/* Makes the root and its children from the view's samples, or fills the view's `empty`. False when
 * memory runs out. */
bool keyed_tree_refresh(struct keyed_tree *tree, struct view *view, enum tree_direction direction);
/* These make a node's children, and all nodes. False when memory runs out. */
bool keyed_tree_grow(struct keyed_tree *tree, uint32_t node);
bool keyed_tree_grow_all(struct keyed_tree *tree);
/* The root, 0, for a path that is not among the nodes made so far. */
uint32_t keyed_tree_find(const struct keyed_tree *tree, uint64_t path);
/* Spares keyed_tree_find its search for this node, and gives the path. */
uint64_t keyed_tree_note(const struct keyed_tree *tree, uint32_t node);
/* Whether the node's name holds `text`, which is not "", in any letter case. */
bool keyed_tree_matches(const struct keyed_tree *tree, const struct profile *profile, uint32_t node,
                        const char *text);
/* The next node of a walk that visits parents first, or 0 at its end. */
uint32_t keyed_tree_next(const struct keyed_tree *tree, uint32_t node, bool into_children);

static inline const struct tree_node *keyed_tree_node(const struct keyed_tree *tree, uint32_t node)
{
    return &tree->calls.nodes.items[node];
}

#endif

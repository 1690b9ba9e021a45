/* The tree of a selection's calls. A screen shows few of its nodes, so a node's children are made
 * only when they are asked for. These fail only for lack of memory. */
#ifndef ANALYZER_MODEL_CALL_TREE_H
#define ANALYZER_MODEL_CALL_TREE_H

#include "analyzer/model/query.h"

enum tree_direction {
    TREE_TOP_DOWN, /* children are callees */
    TREE_BOTTOM_UP /* the root's children are innermost functions, and theirs are callers */
};

/* Links are indexes into `nodes`, where 0 means none. Children run from the heaviest down. */
struct tree_node {
    uint32_t function; /* ID_NONE in the root */
    uint32_t parent, first_child, next_sibling;
    uint32_t depth;     /* 0 in the root */
    uint32_t pending;   /* not 0 while it has children that are yet to be made */
    struct amount self; /* of the stacks that end here */
    struct amount total;
};

/* What nodes are made from. A node's `pending` starts a list of these, which 0 ends.
 *
 * Top-down there is one for each path, at the path's own index, and a list holds siblings.
 * Bottom-up there is one for each stack, and it moves to a child's list as the tree grows. */
struct strand {
    struct amount amount;
    uint32_t next;
    union {
        uint32_t first_child; /* top-down */
        uint32_t path;        /* bottom-up: the frames that have no node yet */
    };
};

/* Node 0 is the root, which holds the whole selection. Parents precede their children. */
struct call_tree {
    ARRAY(struct tree_node) nodes;
    enum tree_direction direction;
    struct path_tree *paths;
    ARRAY(struct strand) strands;
    uint32_t *newest_nodes; /* by function, in a bottom-up tree */
};

/* Makes the root alone. */
bool call_tree_init(struct call_tree *tree, struct selection *selection,
                    enum tree_direction direction);
void call_tree_deinit(struct call_tree *tree);
/* Appends the node's children, unless they are there. Indexes stay valid, and pointers do not. */
bool call_tree_grow(struct call_tree *tree, uint32_t node);

static inline bool tree_node_has_children(const struct tree_node *node)
{
    return node->first_child != 0 || node->pending != 0;
}

#endif

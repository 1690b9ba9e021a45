/* Who calls whom in a selection. These fail only for lack of memory. */
#ifndef ANALYZER_MODEL_CALLS_H
#define ANALYZER_MODEL_CALLS_H

#include "analyzer/model/query.h"

struct call {
    uint32_t caller, callee; /* functions */
    struct amount amount;    /* of the stacks that hold the call, each counted once */
};

/* Every call, heaviest first. A function's callers are the rows with it as `callee`. */
struct calls {
    ARRAY(struct call) rows;
};

bool calls_init(struct calls *calls, struct selection *selection);
void calls_deinit(struct calls *calls);

enum tree_direction {
    TREE_TOP_DOWN, /* children are callees */
    TREE_BOTTOM_UP /* the root's children are innermost functions, and theirs are callers */
};

/* Links are indexes into `nodes`, where 0 means none. Children run from the heaviest down. */
struct tree_node {
    uint32_t function; /* ID_NONE in the root */
    uint32_t parent, first_child, next_sibling;
    uint32_t depth;     /* 0 in the root */
    struct amount self; /* of the stacks that end here */
    struct amount total;
};

/* Node 0 is the root, which holds the whole selection. Parents precede their children. */
struct call_tree {
    ARRAY(struct tree_node) nodes;
    uint32_t max_depth;
};

bool call_tree_init(struct call_tree *tree, struct selection *selection,
                    enum tree_direction direction);
void call_tree_deinit(struct call_tree *tree);

#endif

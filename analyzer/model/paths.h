/* Stacks of functions: what the stacks of addresses become under a list of transforms. A tree grows
 * as stacks are asked for, and the profile keeps the last few, so each stack is rewritten once. */
#ifndef ANALYZER_MODEL_PATHS_H
#define ANALYZER_MODEL_PATHS_H

#include "analyzer/model/query.h"
#include "analyzer/model/store.h"

enum {
    PATH_ROOT = 0,
    PATH_IDLE = 1,
};

/* What a path shares with one further out, so that recursion is counted once. */
enum path_repeat {
    REPEATS_BINARY = 1,
    REPEATS_FUNCTION = 2,
    REPEATS_LINE = 4,
    REPEATS_CALL = 8, /* the same function, called by the same function */
};

/* Parents precede their children. */
struct path {
    uint32_t parent;
    uint32_t function;
    uint32_t line;   /* 0 in a tree without lines */
    uint8_t repeats; /* known once path_sums_init has seen the path */
};

struct stack_state {
    uint32_t path;   /* plus one; 0 when the stack has not been rewritten yet */
    uint8_t focuses; /* how many of the focus transforms have met their function */
};

struct path_tree {
    struct profile *profile;
    struct transform transforms[FILTER_MAX_TRANSFORMS];
    size_t transform_count;
    bool with_lines;
    uint8_t focus_count;
    bool folds, inlines;
    size_t users;
    ARRAY(struct path) paths;
    size_t judged_paths;              /* those before this one know their repeats */
    struct hash_map numbers;          /* without paths that directly follow their parents */
    ARRAY(struct stack_state) states; /* by stack */
    ARRAY(uint64_t) hits;             /* by function: a bit for each transform that names it */
    ARRAY(uint32_t) chain;
};

/* NULL when memory runs out. */
struct path_tree *path_tree_acquire(struct profile *profile, const struct filter *filter,
                                    bool with_lines);
/* One more use of the tree, which needs a release of its own. */
struct path_tree *path_tree_share(struct path_tree *tree);
void path_tree_release(struct path_tree *tree);
/* For when names change. Trees in use live on until their release. */
void path_trees_forget(struct profile *profile);

/* The path of a site, or ID_NONE when it is outside the focus or memory runs out, which sets the
 * profile's `failed`. */
uint32_t path_of_site(struct path_tree *tree, const struct site *site);
/* The innermost function of that path, without making the path where it can be avoided. */
uint32_t path_function_of_site(struct path_tree *tree, const struct site *site);

/* Sums amounts up a tree in time that follows the paths used, not the tree's size. */
struct path_sums {
    const struct path_tree *tree;
    struct amount *totals; /* by path */
    uint32_t *waiting;     /* by path: 0 when unused, else 1 + its children not yet summed */
    ARRAY(uint32_t) used;  /* every path with a total, without the root */
};

bool path_sums_init(struct path_sums *sums, struct path_tree *tree);
void path_sums_deinit(struct path_sums *sums);
void path_sums_add(struct path_sums *sums, uint32_t path, struct amount amount);
/* After the last add: makes each total include those of the path's children. */
void path_sums_spread(struct path_sums *sums);
/* Ready for the next adds. */
void path_sums_clear(struct path_sums *sums);

#endif

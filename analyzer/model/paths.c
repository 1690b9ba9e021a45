#include "analyzer/model/paths.h"

#include <stdlib.h>
#include <string.h>

#include "analyzer/model/matcher.h"
#include "analyzer/model/names.h"

enum {
    KEPT_TREES = 4
};

#define HITS_KNOWN (UINT64_C(1) << FILTER_MAX_TRANSFORMS)

static uint8_t repeats_of(const struct path_tree *tree, struct path path)
{
    const struct function *functions = tree->profile->functions.items;
    const struct path *paths = tree->paths.items;
    const uint8_t all = REPEATS_BINARY | REPEATS_FUNCTION | REPEATS_LINE | REPEATS_CALL;
    uint8_t repeats = 0;

    for (uint32_t at = path.parent; at != PATH_ROOT && repeats != all; at = paths[at].parent) {
        const struct path *outer = &paths[at];
        if (outer->function == ID_CUT)
            break;
        if (functions[outer->function].binary == functions[path.function].binary)
            repeats |= REPEATS_BINARY;
        if (outer->function != path.function)
            continue;
        repeats |= REPEATS_FUNCTION;
        if (outer->line == path.line)
            repeats |= REPEATS_LINE;
        if (paths[outer->parent].function == paths[path.parent].function)
            repeats |= REPEATS_CALL;
    }
    return repeats;
}

static void judge_repeats(struct path_tree *tree)
{
    for (size_t i = MAX_OF(tree->judged_paths, PATH_ROOT + 1); i < tree->paths.count; i++)
        tree->paths.items[i].repeats = repeats_of(tree, tree->paths.items[i]);
    tree->judged_paths = tree->paths.count;
}

/* Gives `parent` back when memory runs out. As in store_stack, most paths directly follow their
 * parents, and stay out of the map. */
static uint32_t child_of(struct path_tree *tree, uint32_t parent, uint32_t function, uint32_t line)
{
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it overlooks the cast
    const uint64_t key = (uint64_t)parent << 32 | function;
    const uint32_t number = (uint32_t)tree->paths.count;
    const bool follows = parent + 1 == number;

    if (!follows) {
        const struct path *next = &tree->paths.items[parent + 1];
        const bool is_next =
            next->parent == parent && next->function == function && next->line == line;
        const uint32_t known = is_next ? parent + 1 : hash_map_get(&tree->numbers, key, line);
        if (known != 0)
            return known;
    }
    if (!STORE_APPEND(tree->profile, &tree->paths, (struct path){ parent, function, line, 0 }))
        return parent;
    if (!follows)
        store_check(tree->profile, hash_map_put(&tree->numbers, key, line, number));
    /* The plain tree is made as a recording opens. Others are made at a key, often for a view that
     * needs no repeats. */
    if (tree->transform_count == 0)
        judge_repeats(tree);
    return number;
}

static bool transform_names(const struct profile *profile, const struct transform *transform,
                            uint32_t function)
{
    const uint32_t binary = profile->functions.items[function].binary;

    switch (transform->kind) {
    case TRANSFORM_FOCUS:
    case TRANSFORM_CHARGE_FUNCTION:
        return transform->glob ? matcher_glob_fits(profile, BY_FUNCTION, function, transform->glob)
                               : function == transform->id;
    case TRANSFORM_CHARGE_BINARY:
        if (function == ID_CUT)
            return false;
        return transform->glob ? matcher_glob_fits(profile, BY_BINARY, binary, transform->glob)
                               : binary == transform->id;
    default:
        return false;
    }
}

static uint64_t hits_of(struct path_tree *tree, uint32_t function)
{
    while (tree->hits.count <= function) {
        if (!store_check(tree->profile, ARRAY_PUSH(&tree->hits) != NULL))
            return 0;
    }
    uint64_t *hits = &tree->hits.items[function];
    if (*hits == 0) {
        *hits = HITS_KNOWN;
        for (size_t i = 0; i < tree->transform_count; i++)
            *hits |= (uint64_t)transform_names(tree->profile, &tree->transforms[i], function) << i;
    }
    return *hits;
}

/* Sends a frame through the transforms. False when one of them removes it. */
static bool frame_survives(struct path_tree *tree, uint32_t function, bool kernel,
                           uint8_t *focuses_met)
{
    const uint64_t hits = tree->transform_count > 0 ? hits_of(tree, function) : 0;
    uint8_t focuses_seen = 0;

    for (size_t i = 0; i < tree->transform_count; i++) {
        const enum transform_kind kind = tree->transforms[i].kind;
        const bool hit = kind == TRANSFORM_HIDE_KERNEL ? kernel : hits >> i & 1;
        if (kind != TRANSFORM_FOCUS) {
            if (hit)
                return false;
        } else if (focuses_seen++ == *focuses_met) {
            if (!hit)
                return false;
            ++*focuses_met;
        }
    }
    return true;
}

/* Under folding, a function that is on the path already takes the place of that frame. */
static uint32_t parent_for(const struct path_tree *tree, uint32_t path, uint32_t function)
{
    for (uint32_t at = path; tree->folds && at != PATH_ROOT; at = tree->paths.items[at].parent) {
        if (tree->paths.items[at].function == function)
            return tree->paths.items[at].parent;
    }
    return path;
}

static void add_frame(struct path_tree *tree, struct stack_state *state, struct named_frame frame,
                      bool kernel)
{
    if (!frame_survives(tree, frame.function, kernel, &state->focuses))
        return;
    const uint32_t parent = parent_for(tree, state->path - 1, frame.function);
    state->path = child_of(tree, parent, frame.function, tree->with_lines ? frame.line : 0) + 1;
}

static struct named_frame plain_frame(const struct path_tree *tree, uint32_t location)
{
    return (struct named_frame){
        .function = tree->profile->locations.items[location].function,
        .line = tree->with_lines ? names_line(tree->profile, location) : 0,
    };
}

static void add_location(struct path_tree *tree, struct stack_state *state, uint32_t location)
{
    const bool kernel = tree->profile->locations.items[location].kernel;

    if (!tree->inlines) {
        add_frame(tree, state, plain_frame(tree, location), kernel);
        return;
    }
    struct named_frame frames[NAMES_MAX_INLINE_DEPTH];
    for (size_t left = names_frames(tree->profile, location, frames); left > 0; left--)
        add_frame(tree, state, frames[left - 1], kernel);
}

static bool make_room_for_states(struct path_tree *tree)
{
    const size_t had = tree->states.count;
    const size_t wanted = tree->profile->stacks.count;

    if (!store_check(tree->profile, ARRAY_RESERVE(&tree->states, wanted)))
        return false;
    memset(tree->states.items + had, 0, (wanted - had) * sizeof *tree->states.items);
    tree->states.count = wanted;
    return true;
}

static struct stack_state state_of(struct path_tree *tree, uint32_t stack)
{
    struct profile *profile = tree->profile;
    const struct stack_state nothing = { PATH_ROOT + 1, 0 };

    if (stack >= tree->states.count && !make_room_for_states(tree))
        return nothing;
    for (tree->chain.count = 0; tree->states.items[stack].path == 0;
         stack = profile->stacks.items[stack].parent) {
        if (!STORE_APPEND(profile, &tree->chain, stack))
            return nothing;
    }

    struct stack_state state = tree->states.items[stack];
    while (tree->chain.count > 0) {
        stack = tree->chain.items[--tree->chain.count];
        add_location(tree, &state, profile->stacks.items[stack].location);
        tree->states.items[stack] = state;
    }
    return state;
}

static bool is_idle_time(const struct profile *profile, const struct site *site)
{
    return site->thread == ID_IDLE &&
           profile->idle_loop.items[store_location_of(profile, site->stack)->function];
}

uint32_t path_of_site(struct path_tree *tree, const struct site *site)
{
    if (is_idle_time(tree->profile, site))
        return tree->focus_count == 0 ? PATH_IDLE : ID_NONE;

    const struct stack_state state = state_of(tree, site->stack);
    uint32_t path = state.path - 1;
    if (state.focuses < tree->focus_count)
        return ID_NONE;
    if (path == PATH_ROOT || tree->paths.items[path].function == ID_CUT) {
        const struct named_frame innermost =
            plain_frame(tree, tree->profile->stacks.items[site->stack].location);
        path = child_of(tree, path, innermost.function, innermost.line);
    }
    return tree->profile->failed ? ID_NONE : path;
}

uint32_t path_function_of_site(struct path_tree *tree, const struct site *site)
{
    if (tree->transform_count > 0) {
        const uint32_t path = path_of_site(tree, site);
        return path == ID_NONE ? ID_NONE : tree->paths.items[path].function;
    }
    if (is_idle_time(tree->profile, site))
        return ID_IDLE;
    return store_location_of(tree->profile, site->stack)->function;
}

static void plant(struct path_tree *tree)
{
    /* There are about as many paths as stacks, and growing by steps would copy them often. */
    if (!store_check(tree->profile, ARRAY_RESERVE(&tree->paths, tree->profile->stacks.count)) ||
        !STORE_APPEND(tree->profile, &tree->paths, (struct path){ .function = ID_NONE }) ||
        !make_room_for_states(tree))
        return;
    child_of(tree, PATH_ROOT, ID_IDLE, 0);
    for (uint32_t end = 0; end < STACK_ROOT_COUNT; end++) {
        struct stack_state *state = &tree->states.items[end];
        state->path = PATH_ROOT + 1;
        if (end == STACK_CUT || end == STACK_SHED)
            add_frame(tree, state, (struct named_frame){ ID_CUT, 0 }, false);
    }
}

static struct path_tree *open_tree(const struct path_tree *kind)
{
    struct path_tree *tree = malloc(sizeof *tree);

    if (!tree)
        return NULL;
    *tree = *kind;
    tree->users = 1;
    plant(tree);
    if (tree->profile->failed) {
        path_tree_release(tree);
        return NULL;
    }
    return tree;
}

struct path_tree *path_tree_share(struct path_tree *tree)
{
    tree->users++;
    return tree;
}

void path_tree_release(struct path_tree *tree)
{
    if (!tree || --tree->users > 0)
        return;
    ARRAY_DEINIT(&tree->paths);
    ARRAY_DEINIT(&tree->states);
    ARRAY_DEINIT(&tree->hits);
    ARRAY_DEINIT(&tree->chain);
    hash_map_deinit(&tree->numbers);
    free(tree);
}

static bool same_kind(const struct path_tree *a, const struct path_tree *b)
{
    if (a->with_lines != b->with_lines || a->transform_count != b->transform_count)
        return false;
    for (size_t i = 0; i < a->transform_count; i++) {
        const struct transform *left = &a->transforms[i];
        const struct transform *right = &b->transforms[i];
        if (left->kind != right->kind || left->id != right->id || left->glob != right->glob)
            return false;
    }
    return true;
}

static struct path_tree kind_for(struct profile *profile, const struct filter *filter,
                                 bool with_lines)
{
    struct path_tree kind = {
        .profile = profile,
        .transform_count = MIN_OF(filter->transform_count, FILTER_MAX_TRANSFORMS),
        .with_lines = with_lines,
    };

    for (size_t i = 0; i < kind.transform_count; i++) {
        struct transform *transform = &kind.transforms[i];
        *transform = filter->transforms[i];
        if (transform->glob)
            transform->glob = store_raw_text(profile, transform->glob);
        if (transform->kind == TRANSFORM_FOCUS)
            kind.focus_count++;
        kind.folds |= transform->kind == TRANSFORM_FOLD_RECURSION;
        kind.inlines |= transform->kind == TRANSFORM_SHOW_INLINED;
    }
    return kind;
}

struct path_tree *path_tree_acquire(struct profile *profile, const struct filter *filter,
                                    bool with_lines)
{
    const struct path_tree kind = kind_for(profile, filter, with_lines);
    size_t at = 0;

    if (!ARRAY_RESERVE(&profile->path_trees, KEPT_TREES + 1))
        return NULL;
    struct path_tree **kept = profile->path_trees.items;
    while (at < profile->path_trees.count && !same_kind(kept[at], &kind))
        at++;
    if (at == profile->path_trees.count) {
        kept[at] = open_tree(&kind);
        if (!kept[at])
            return NULL;
        profile->path_trees.count++;
    }

    struct path_tree *tree = kept[at];
    for (; at > 0; at--)
        kept[at] = kept[at - 1];
    kept[0] = tree;
    tree->users++;
    if (profile->path_trees.count > KEPT_TREES)
        path_tree_release(kept[--profile->path_trees.count]);
    return tree;
}

void path_trees_forget(struct profile *profile)
{
    for (size_t i = 0; i < profile->path_trees.count; i++)
        path_tree_release(profile->path_trees.items[i]);
    ARRAY_DEINIT(&profile->path_trees);
}

bool path_sums_init(struct path_sums *sums, struct path_tree *tree)
{
    judge_repeats(tree);
    *sums = (struct path_sums){
        .tree = tree,
        .totals = calloc(tree->paths.count, sizeof *sums->totals),
        .waiting = calloc(tree->paths.count, sizeof *sums->waiting),
    };
    if (sums->totals && sums->waiting && ARRAY_RESERVE(&sums->used, tree->paths.count))
        return true;
    path_sums_deinit(sums);
    return false;
}

void path_sums_deinit(struct path_sums *sums)
{
    free(sums->totals);
    free(sums->waiting);
    ARRAY_DEINIT(&sums->used);
    *sums = (struct path_sums){ 0 };
}

void path_sums_add(struct path_sums *sums, uint32_t path, struct amount amount)
{
    amount_add(&sums->totals[path], amount);
    for (uint32_t new_children = 0; path != PATH_ROOT; new_children = 1) {
        if (sums->waiting[path] != 0) {
            sums->waiting[path] += new_children;
            return;
        }
        sums->waiting[path] = 1 + new_children;
        sums->used.items[sums->used.count++] = path;
        path = sums->tree->paths.items[path].parent;
    }
}

void path_sums_spread(struct path_sums *sums)
{
    for (size_t i = 0; i < sums->used.count; i++) {
        uint32_t path = sums->used.items[i];
        while (path != PATH_ROOT && sums->waiting[path] == 1) {
            const uint32_t parent = sums->tree->paths.items[path].parent;
            amount_add(&sums->totals[parent], sums->totals[path]);
            sums->waiting[path] = 0;
            sums->waiting[parent] -= parent != PATH_ROOT;
            path = parent;
        }
    }
}

void path_sums_clear(struct path_sums *sums)
{
    for (size_t i = 0; i < sums->used.count; i++)
        sums->totals[sums->used.items[i]] = (struct amount){ 0 };
    sums->totals[PATH_ROOT] = (struct amount){ 0 };
    sums->used.count = 0;
}

#include "analyzer/model/calls.h"

#include "analyzer/model/selection.h"

static bool sum_paths(struct path_sums *sums, const struct selection *selection)
{
    if (!path_sums_init(sums, selection->tree))
        return false;
    for (size_t i = 0; i < selection->stacks.list.count; i++)
        path_sums_add(sums, selection->stacks.list.items[i].path,
                      selection->stacks.list.items[i].amount);
    return true;
}

static bool add_call(struct calls *calls, struct hash_map *numbers, struct call call)
{
    const uint32_t known = hash_map_get(numbers, call.caller, call.callee);

    if (known != 0) {
        amount_add(&calls->rows.items[known - 1].amount, call.amount);
        return true;
    }
    struct call *added = ARRAY_PUSH(&calls->rows);
    if (!added)
        return false;
    *added = call;
    return hash_map_put(numbers, call.caller, call.callee, (uint32_t)calls->rows.count);
}

static int compare_calls(const void *left, const void *right)
{
    const struct call *a = left;
    const struct call *b = right;

    if (a->amount.weight != b->amount.weight)
        return a->amount.weight > b->amount.weight ? -1 : 1;
    if (a->caller != b->caller)
        return a->caller < b->caller ? -1 : 1;
    return a->callee < b->callee ? -1 : a->callee > b->callee;
}

bool calls_init(struct calls *calls, struct selection *selection)
{
    const struct path *paths = selection->tree->paths.items;
    struct hash_map numbers = { 0 };
    struct path_sums sums;
    bool good = sum_paths(&sums, selection);

    *calls = (struct calls){ 0 };
    path_sums_spread(&sums);
    for (size_t i = 0; good && i < sums.used.count; i++) {
        const struct path *path = &paths[sums.used.items[i]];
        const struct call call = { paths[path->parent].function, path->function,
                                   sums.totals[sums.used.items[i]] };
        if (path->parent != PATH_ROOT && call.caller != ID_CUT && !(path->repeats & REPEATS_CALL))
            good = add_call(calls, &numbers, call);
    }
    hash_map_deinit(&numbers);
    path_sums_deinit(&sums);
    if (!good)
        calls_deinit(calls);
    ARRAY_SORT(&calls->rows, compare_calls);
    return good;
}

void calls_deinit(struct calls *calls)
{
    ARRAY_DEINIT(&calls->rows);
}

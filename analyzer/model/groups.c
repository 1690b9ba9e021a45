/* Groups a selection. A group is an owner (process, thread, CPU) and a piece of code (binary,
 * function, line); totals are summed up the tree of paths, one owner at a time. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "analyzer/model/matcher.h"
#include "analyzer/model/selection.h"

struct grouper {
    struct groups *groups;
    const struct selection *selection;
    const struct entries *entries;
    bool by[BY_COUNT];
    ARRAY(struct group) owners; /* with only the owner's ids filled in */
    struct hash_map owner_numbers;
    struct hash_map row_numbers;
    bool failed;
};

static int parse_key(enum key *key, const char *word, size_t length, struct error *err)
{
    while (length > 0 && word[0] == ' ') {
        word++;
        length--;
    }
    while (length > 0 && word[length - 1] == ' ')
        length--;
    for (*key = 0; *key < BY_COUNT; ++*key) {
        if (strlen(key_name(*key)) == length && strncasecmp(word, key_name(*key), length) == 0)
            return 0;
    }
    return error_set(err, "'%.*s' is not a key; use process, thread, binary, function, line or cpu",
                     (int)MIN_OF(length, 100), word);
}

int grouping_parse(struct grouping *grouping, const char *text, struct error *err)
{
    bool seen[BY_COUNT] = { false };

    *grouping = (struct grouping){ 0 };
    for (;; text++) {
        const size_t length = strcspn(text, ",");
        enum key key = BY_FUNCTION;
        if (parse_key(&key, text, length, err) < 0)
            return -1;
        if (!seen[key])
            grouping->keys[grouping->count++] = key;
        seen[key] = true;
        text += length;
        if (*text == '\0')
            return 0;
    }
}

bool grouping_has(const struct grouping *grouping, enum key key)
{
    for (size_t i = 0; i < grouping->count; i++) {
        const enum key given = grouping->keys[i];
        const bool coarser_code = key >= BY_BINARY && key < given && given <= BY_LINE;
        if (given == key || coarser_code || (given == BY_THREAD && key == BY_PROCESS))
            return true;
    }
    return false;
}

/* The index of the entry's owner; 0 after a failure. */
static uint32_t owner_of(struct grouper *grouper, const struct entry *entry)
{
    const bool *by = grouper->by;
    const uint32_t thread = entry->site.thread;
    const struct thread *threads = grouper->selection->profile->threads.items;
    /* With nothing else in the row to say so, idle time must not pass for a CPU's load. */
    const bool idle = thread == ID_IDLE && (by[BY_PROCESS] || !by[BY_BINARY]);
    const bool has_cpu = by[BY_CPU] && (!idle || by[BY_PROCESS]);
    const struct group owner = {
        .ids = { [BY_PROCESS] = by[BY_PROCESS] ? threads[thread].process : ID_NONE,
                 [BY_THREAD] = by[BY_THREAD] ? thread : ID_NONE,
                 [BY_BINARY] = ID_NONE,
                 [BY_FUNCTION] = ID_NONE,
                 [BY_LINE] = ID_NONE,
                 [BY_CPU] = has_cpu ? site_cpu(&entry->site) : ID_NONE },
        .idle = idle,
    };
    const uint64_t key = (uint64_t)owner.ids[by[BY_THREAD] ? BY_THREAD : BY_PROCESS] << 1 | idle;
    const uint32_t known = hash_map_get(&grouper->owner_numbers, key, owner.ids[BY_CPU]);

    if (known != 0)
        return known - 1;
    struct group *added = ARRAY_PUSH(&grouper->owners);
    const uint32_t count = (uint32_t)grouper->owners.count;
    if (!added || !hash_map_put(&grouper->owner_numbers, key, owner.ids[BY_CPU], count)) {
        grouper->failed = true;
        return 0;
    }
    *added = owner;
    return count - 1;
}

/* NULL after a failure. */
static struct group *row_of(struct grouper *grouper, uint32_t owner, const struct path *path)
{
    const bool *by = grouper->by;
    const uint32_t binary = grouper->selection->profile->functions.items[path->function].binary;
    const uint64_t code = by[BY_FUNCTION] ? (uint64_t)path->line << 32 | path->function : binary;
    const uint32_t known = hash_map_get(&grouper->row_numbers, code, owner);

    if (known != 0)
        return &grouper->groups->rows.items[known - 1];
    struct group *row = ARRAY_PUSH(&grouper->groups->rows);
    if (!row ||
        !hash_map_put(&grouper->row_numbers, code, owner, (uint32_t)grouper->groups->rows.count)) {
        grouper->failed = true;
        return NULL;
    }
    *row = grouper->owners.items[owner];
    row->ids[BY_BINARY] = binary;
    row->ids[BY_FUNCTION] = by[BY_FUNCTION] ? path->function : ID_NONE;
    row->ids[BY_LINE] = by[BY_LINE] ? path->line : ID_NONE;
    row->idle = path->function == ID_IDLE;
    return row;
}

static void group_by_owner(struct grouper *grouper)
{
    const struct entries *entries = grouper->entries;

    for (size_t i = 0; i < entries->list.count; i++) {
        const uint32_t owner = owner_of(grouper, &entries->list.items[i]);
        if (grouper->failed)
            return;
        amount_add(&grouper->owners.items[owner].self, entries->list.items[i].amount);
    }
    for (size_t i = 0; i < grouper->owners.count && !grouper->failed; i++) {
        struct group *row = ARRAY_PUSH(&grouper->groups->rows);
        grouper->failed = !row;
        if (row) {
            *row = grouper->owners.items[i];
            row->total = row->self;
        }
    }
}

/* Adds the sums of one owner's paths to the rows: before they are spread, as self amounts. */
static void add_sums(struct grouper *grouper, uint32_t owner, const struct path_sums *sums,
                     bool spread)
{
    const uint8_t repeat = grouper->by[BY_FUNCTION] ? REPEATS_LINE : REPEATS_BINARY;

    for (size_t i = 0; i < sums->used.count; i++) {
        const struct path *path = &sums->tree->paths.items[sums->used.items[i]];
        const struct amount amount = sums->totals[sums->used.items[i]];
        if (amount.samples == 0 || path->function == ID_CUT || (spread && (path->repeats & repeat)))
            continue;
        struct group *row = row_of(grouper, owner, path);
        if (row)
            amount_add(spread ? &row->total : &row->self, amount);
    }
}

/* Links each owner's entries into a list: `next` by entry and `first` by owner, both plus one. */
static uint32_t *link_entries(struct grouper *grouper, uint32_t *next)
{
    const struct entries *entries = grouper->entries;

    for (size_t i = 0; i < entries->list.count; i++)
        next[i] = owner_of(grouper, &entries->list.items[i]);

    uint32_t *first = calloc(grouper->owners.count + 1, sizeof *first);
    for (size_t i = entries->list.count; first && i > 0; i--) {
        const uint32_t owner = next[i - 1];
        next[i - 1] = first[owner];
        first[owner] = (uint32_t)i;
    }
    return first;
}

static void group_by_code(struct grouper *grouper)
{
    const struct entries *entries = grouper->entries;
    uint32_t *next = calloc(entries->list.count + 1, sizeof *next);
    uint32_t *first = next ? link_entries(grouper, next) : NULL;
    struct path_sums sums = { 0 };

    grouper->failed |= !first || !path_sums_init(&sums, grouper->selection->tree);
    for (uint32_t owner = 0; first && owner < grouper->owners.count && !grouper->failed; owner++) {
        for (uint32_t at = first[owner]; at != 0; at = next[at - 1]) {
            const struct entry *entry = &entries->list.items[at - 1];
            path_sums_add(&sums, entry->path, entry->amount);
        }
        add_sums(grouper, owner, &sums, false);
        path_sums_spread(&sums);
        add_sums(grouper, owner, &sums, true);
        path_sums_clear(&sums);
    }
    path_sums_deinit(&sums);
    free(first);
    free(next);
}

/* Takes the coarsest sums that tell the groups apart. */
static void group(struct grouper *grouper, const struct grouping *grouping)
{
    const bool by_code = grouper->by[BY_BINARY];
    const bool by_owner = grouper->by[BY_PROCESS] || grouper->by[BY_CPU];
    struct entries sums = { 0 };

    grouper->entries = by_code && !by_owner ? &grouper->selection->stacks : &sums;
    if (!by_code)
        grouper->failed = !selection_sum_owners(grouper->selection, &sums);
    else if (by_owner)
        grouper->failed = !selection_sum_pairs(grouper->selection, grouping, &sums);

    if (by_code)
        group_by_code(grouper);
    else
        group_by_owner(grouper);
    ARRAY_DEINIT(&sums.list);
}

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = left;
    const struct group *b = right;

    if (a->self.weight != b->self.weight)
        return a->self.weight > b->self.weight ? -1 : 1;
    if (a->total.weight != b->total.weight)
        return a->total.weight > b->total.weight ? -1 : 1;
    for (size_t key = 0; key < BY_COUNT; key++) {
        if (a->ids[key] != b->ids[key])
            return a->ids[key] < b->ids[key] ? -1 : 1;
    }
    return 0;
}

bool groups_init(struct groups *groups, struct selection *selection,
                 const struct grouping *grouping)
{
    struct grouper grouper = { .groups = groups, .selection = selection };
    struct selection *with_lines = NULL;

    *groups = (struct groups){ 0 };
    for (enum key key = 0; key < BY_COUNT; key++)
        grouper.by[key] = grouping_has(grouping, key);
    if (grouper.by[BY_LINE]) {
        with_lines = selection_open_with_lines(selection);
        if (!with_lines)
            return false;
        grouper.selection = with_lines;
    }

    group(&grouper, grouping);
    selection_close(with_lines);
    ARRAY_DEINIT(&grouper.owners);
    hash_map_deinit(&grouper.owner_numbers);
    hash_map_deinit(&grouper.row_numbers);
    if (grouper.failed)
        groups_deinit(groups);
    ARRAY_SORT(&groups->rows, compare_groups);
    return !grouper.failed;
}

void groups_deinit(struct groups *groups)
{
    ARRAY_DEINIT(&groups->rows);
}

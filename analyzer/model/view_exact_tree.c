/* Exact calls as a tree for each thread, listed depth first with the deepest time first. */
#include <stdlib.h>
#include <string.h>

#include "analyzer/model/exact_sums.h"
#include "analyzer/model/view_exact_parts.h"
#include "base/buffer.h"
#include "base/quantity.h"
#include "base/text.h"

enum {
    MAX_INDENTED_DEPTH = 40,
    MAX_LISTED_SITES = 8,
};

/* One for each row of the breakdown. Links are indexes plus one. */
struct node {
    uint32_t parent, first_child, next;
    size_t first_site, site_count;
    bool shown;
};

struct site_count {
    uint32_t node, line;
    uint64_t count;
};

struct tree {
    struct exact_sums sums;
    struct node *nodes;
    struct hash_map node_numbers; /* by thread and path */
    uint32_t *first_root;         /* by thread */
    ARRAY(struct site_count) sites;
};

static bool link_nodes(struct tree *tree)
{
    struct breakdown *breakdown = &tree->sums.breakdown;
    const struct breakdown_row *rows = breakdown->rows.items;

    for (uint32_t i = 0; i < breakdown->rows.count; i++) {
        if (!hash_map_put(&tree->node_numbers, rows[i].key.ids[BY_THREAD], rows[i].key.path, i + 1))
            return false;
    }
    for (uint32_t number = (uint32_t)breakdown->rows.count; number > 0; number--) {
        const struct row_key *key = &rows[number - 1].key;
        struct node *node = &tree->nodes[number - 1];
        node->parent = hash_map_get(&tree->node_numbers, key->ids[BY_THREAD],
                                    breakdown_path_at(breakdown, key->path)->parent);
        uint32_t *first = node->parent != 0 ? &tree->nodes[node->parent - 1].first_child
                                            : &tree->first_root[key->ids[BY_THREAD]];
        node->next = *first;
        *first = number;
    }
    return true;
}

/* A function that passes the filter is shown with the way to it. */
static void choose_nodes(struct tree *tree)
{
    struct breakdown *breakdown = &tree->sums.breakdown;

    for (uint32_t i = 0; i < breakdown->rows.count; i++) {
        const uint32_t function = breakdown->rows.items[i].key.ids[BY_FUNCTION];
        if (!matcher_passes_code(&breakdown->matcher, function))
            continue;
        for (uint32_t at = i + 1; at != 0 && !tree->nodes[at - 1].shown;
             at = tree->nodes[at - 1].parent)
            tree->nodes[at - 1].shown = true;
    }
}

static int compare_sites(const void *left, const void *right)
{
    const struct site_count *a = left;
    const struct site_count *b = right;

    if (a->node != b->node)
        return a->node < b->node ? -1 : 1;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return (a->line > b->line) - (a->line < b->line);
}

static bool count_site(struct tree *tree, struct hash_map *numbers, struct site_count site)
{
    const uint32_t known = hash_map_get(numbers, site.node, site.line);

    if (known != 0) {
        tree->sites.items[known - 1].count += site.count;
        return true;
    }
    struct site_count *added = ARRAY_PUSH(&tree->sites);
    if (added)
        *added = site;
    return added && hash_map_put(numbers, site.node, site.line, (uint32_t)tree->sites.count);
}

static bool gather_sites(struct tree *tree)
{
    struct breakdown *breakdown = &tree->sums.breakdown;
    const struct exact_store *store = &breakdown->profile->exact;
    uint32_t *lines = exact_sums_site_lines(breakdown->profile);
    struct hash_map numbers = { 0 };
    bool good = lines != NULL;

    for (size_t i = 0; good && i < store->calls.count; i++) {
        const struct exact_call *call = &store->calls.items[i];
        struct call_totals totals;
        const uint32_t path = exact_sums_select(breakdown, call, &totals);
        const uint32_t number = hash_map_get(&tree->node_numbers, call->site.thread, path);
        if (number != 0 && totals.count > 0 && lines[i] != 0)
            good = count_site(tree, &numbers,
                              (struct site_count){ number - 1, lines[i], totals.count });
    }
    ARRAY_SORT(&tree->sites, compare_sites);
    for (size_t i = tree->sites.count; i > 0; i--) {
        struct node *node = &tree->nodes[tree->sites.items[i - 1].node];
        node->first_site = i - 1;
        node->site_count++;
    }
    hash_map_deinit(&numbers);
    free(lines);
    return good;
}

static void put_sites(const struct tree *tree, const struct node *node)
{
    struct table *table = tree->sums.breakdown.table;
    struct profile *profile = tree->sums.breakdown.profile;
    char list[1024] = "";

    for (size_t i = 0; i < MIN_OF(node->site_count, MAX_LISTED_SITES); i++) {
        const struct site_count *site = &tree->sites.items[node->first_site + i];
        const struct source_line *line = profile_line(profile, site->line);
        text_append(list, sizeof list, "%s%s:%u", i > 0 ? ", " : "", text_file_name(line->file),
                    (unsigned)line->line);
        if (node->site_count > 1)
            text_append(list, sizeof list, " (%s)", quantity_count(site->count).text);
    }
    if (node->site_count > MAX_LISTED_SITES)
        text_append(list, sizeof list, " and %zu more", node->site_count - MAX_LISTED_SITES);
    table_put_format(table, "%s", list);
    view_put_key(table, profile, BY_LINE,
                 node->site_count > 0 ? tree->sites.items[node->first_site].line : ID_NONE);
}

/* "main;parse;read" */
static void put_call_path(const struct breakdown *breakdown, uint32_t path)
{
    ARRAY(const char *) names = { 0 };
    struct buffer text = { 0 };

    for (; path != PATH_ROOT && !text.failed; path = breakdown_path_at(breakdown, path)->parent) {
        const char **name = ARRAY_PUSH(&names);
        text.failed = !name;
        if (name)
            *name =
                profile_function(breakdown->profile, breakdown_path_at(breakdown, path)->function)
                    ->name;
    }
    for (size_t i = names.count; i > 0; i--) {
        buffer_put(&text, names.items[i - 1], strlen(names.items[i - 1]));
        buffer_put_u8(&text, i > 1 ? ';' : '\0');
    }
    breakdown->table->failed |= text.failed;
    table_put_format(breakdown->table, "%s", text.failed ? "" : (const char *)text.bytes);
    buffer_deinit(&text);
    ARRAY_DEINIT(&names);
}

static void put_node(const struct tree *tree, uint32_t index, size_t depth)
{
    const struct breakdown *breakdown = &tree->sums.breakdown;
    const struct breakdown_row *row = &breakdown->rows.items[index];

    exact_sums_start_row(&tree->sums, row);
    breakdown_put_names(breakdown, row);
    table_put_unsigned(breakdown->table, depth);
    table_put_format(breakdown->table, "%*s%s", (int)(2 * MIN_OF(depth, MAX_INDENTED_DEPTH)), "",
                     profile_function(breakdown->profile, row->key.ids[BY_FUNCTION])->name);
    put_sites(tree, &tree->nodes[index]);
    put_call_path(breakdown, row->key.path);
}

static void put_thread(const struct tree *tree, uint32_t first_root)
{
    size_t depth = 0;

    for (uint32_t at = first_root; at != 0;) {
        const struct node *node = &tree->nodes[at - 1];
        if (node->shown)
            put_node(tree, at - 1, depth);
        if (node->shown && node->first_child != 0) {
            at = node->first_child;
            depth++;
            continue;
        }
        for (; node->next == 0 && node->parent != 0; depth--)
            node = &tree->nodes[node->parent - 1];
        at = node->next;
    }
}

static void add_columns(const struct tree *tree)
{
    static const struct column columns[] = {
        { "depth", "Depth", COLUMN_ID, true },
        { "tree", "Function", COLUMN_TEXT, false },
        { "call_sites", "Called from", COLUMN_TEXT, false },
    };
    static const struct column path[] = { { "call_path", "Path", COLUMN_TEXT, true } };
    const struct breakdown *breakdown = &tree->sums.breakdown;

    exact_sums_add_columns(&tree->sums);
    breakdown_add_columns(breakdown);
    VIEW_ADD_COLUMNS(breakdown->table, columns);
    view_add_key_columns(breakdown->table, BY_LINE);
    VIEW_ADD_COLUMNS(breakdown->table, path);
    breakdown_make_details(breakdown, "process,pid,binary,function,file,line,inlined");
}

void view_exact_tree(struct table *table, const struct view_request *request)
{
    struct tree tree = { 0 };
    struct breakdown *breakdown = &tree.sums.breakdown;

    exact_sums_init(&tree.sums, table, request, (struct grouping){ { BY_THREAD, BY_FUNCTION }, 2 });
    for (size_t i = 0; i < request->profile->exact.calls.count; i++)
        exact_sums_add(breakdown, i, true);
    breakdown_rank(breakdown);
    add_columns(&tree);

    tree.nodes = calloc(breakdown->rows.count + 1, sizeof *tree.nodes);
    tree.first_root = calloc(profile_count(request->profile, BY_THREAD), sizeof *tree.first_root);
    if (tree.nodes && tree.first_root && link_nodes(&tree) && gather_sites(&tree)) {
        choose_nodes(&tree);
        for (size_t i = 0; i < breakdown->rows.count; i++) {
            uint32_t *first_root = &tree.first_root[breakdown->rows.items[i].key.ids[BY_THREAD]];
            put_thread(&tree, *first_root);
            *first_root = 0;
        }
    } else {
        table->failed = true;
    }
    free(tree.nodes);
    free(tree.first_root);
    hash_map_deinit(&tree.node_numbers);
    ARRAY_DEINIT(&tree.sites);
    breakdown_deinit(breakdown);
}

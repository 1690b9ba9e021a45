#include "analyzer/model/diff.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "analyzer/model/store.h"
#include "analyzer/model/view_parts.h"
#include "base/text.h"

/* A table has hundreds of rows, so at two standard errors some would pass for changes by chance. */
#define NOISE_STANDARD_ERRORS 3.0

enum side {
    BEFORE,
    AFTER,
    SIDES
};

enum {
    MAX_NAMES = 10,
    MAX_KEY_BYTES = 8192,
};

/* How a view is compared. */
struct recipe {
    const char *name;
    const char *view;
    const char *value;       /* the column that is compared; NULL for shares of samples */
    struct column result[3]; /* for `value`: before, after and the change */
};

static const struct recipe recipes[] = {
    { .name = "load", .view = "load" },
    { .name = "calls", .view = "calls" },
    { "memory",
      "memory-summary",
      "peak_rss_bytes",
      { { "before_peak_rss_bytes", "Peak before", COLUMN_BYTES, false },
        { "after_peak_rss_bytes", "Peak after", COLUMN_BYTES, false },
        { "change_bytes", "Change", COLUMN_BYTES, false } } },
    { "power",
      "power-summary",
      "mean_mw",
      { { "before_mean_mw", "mW before", COLUMN_REAL, false },
        { "after_mean_mw", "mW after", COLUMN_REAL, false },
        { "change_mw", "Change", COLUMN_REAL, false } } },
    { "energy",
      "energy",
      "estimated_energy_mj",
      { { "before_estimated_energy_mj", "mJ before", COLUMN_REAL, false },
        { "after_estimated_energy_mj", "mJ after", COLUMN_REAL, false },
        { "change_mj", "Change", COLUMN_REAL, false } } },
    { "counters",
      "counter-summary",
      "mean",
      { { "before_mean", "Mean before", COLUMN_REAL, false },
        { "after_mean", "Mean after", COLUMN_REAL, false },
        { "change", "Change", COLUMN_REAL, false } } },
};

/* A row of the result: the rows of both sides that have the same names. */
struct pair {
    const char *names[MAX_NAMES];
    double values[SIDES];
    double samples[SIDES];
    uint64_t tag;
};

struct comparison {
    const struct recipe *recipe;
    const struct view_request *requests[SIDES];
    struct grouping grouping;
    struct table sides[SIDES];
    double all_samples[SIDES];
    struct column name_columns[MAX_NAMES];
    size_t name_count;
    struct string_pool keys; /* numbered as the pairs are, from 1 */
    struct string_pool names;
    ARRAY(struct pair) pairs;
    struct id_set rebuilt[SIDES]; /* binaries that the other side has in no equal build */
    bool failed;
};

static bool is_name_column(const struct column *column)
{
    static const char *const names[] = {
        "process", "thread", "binary",        "function", "file",          "line",    "cpu",
        "supply",  "caller", "caller_binary", "callee",   "callee_binary", "counter",
    };

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(column->name, names[i]) == 0)
            return true;
    }
    return false;
}

static bool is_function_column(const char *name)
{
    return strcmp(name, "function") == 0 || strcmp(name, "caller") == 0 ||
           strcmp(name, "callee") == 0;
}

/* A rebuilt program may have another file name, and its process and first thread with it. */
static bool tells_rows_apart(const struct comparison *comparison, const char *name)
{
    if (text_ends_with(name, "_binary"))
        return false;
    if (strcmp(name, "binary") == 0)
        return !grouping_has(&comparison->grouping, BY_FUNCTION);
    return true;
}

static bool has_build(const struct profile *profile, const struct image *wanted)
{
    for (size_t i = 0; i < profile->images.count; i++) {
        if (identity_matches(&profile->images.items[i].identity, &wanted->identity))
            return true;
    }
    return false;
}

static void find_rebuilt(struct comparison *comparison, enum side side)
{
    const struct profile *profile = comparison->requests[side]->profile;

    for (size_t i = 0; i < profile->images.count; i++) {
        const struct image *image = &profile->images.items[i];
        const char *name = profile_binary(profile, image->binary)->name;
        if (has_build(comparison->requests[SIDES - 1 - side]->profile, image))
            continue;
        const uint32_t number = string_pool_add(&comparison->names, name);
        comparison->failed |= number == 0 || !id_set_put(&comparison->rebuilt[side], number, true);
    }
}

/* Takes out of a function's name what changes from build to build: the numbered suffixes of the
 * compiler's copies, and the address that stands for the name in a stripped file. */
static void make_lasting(const struct comparison *comparison, enum side side, char *name,
                         size_t size)
{
    static const char *const suffixes[] = { " [clone .",  ".constprop.", ".isra.", ".part.",
                                            ".lto_priv.", ".llvm.",      ".cold" };
    char *address = strstr(name, "+0x");

    if (address) {
        *address = '\0';
        if (id_set_has(&comparison->rebuilt[side], string_pool_find(&comparison->names, name)))
            text_copy(name, size, "[unnamed]");
        else
            *address = '+';
        return;
    }
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        char *suffix = strstr(name, suffixes[i]);
        if (suffix && suffix != name)
            *suffix = '\0';
    }
}

static const char *name_at(struct comparison *comparison, enum side side, size_t row,
                           const char *column)
{
    const struct table *table = &comparison->sides[side];
    struct cell_text room;
    char name[MAX_KEY_BYTES];

    text_copy(name, sizeof name,
              table_display(table, row, (size_t)table_find_column(table, column), &room));
    if (is_function_column(column))
        make_lasting(comparison, side, name, sizeof name);

    const uint32_t number = string_pool_add(
        &comparison->names, strcmp(column, "file") == 0 ? text_file_name(name) : name);
    comparison->failed |= number == 0;
    return string_pool_text(&comparison->names, number);
}

static double number_at(const struct table *table, size_t row, const char *column)
{
    const int index = table_find_column(table, column);

    return index < 0 ? 0 : cell_number(table_cell(table, row, (size_t)index));
}

/* NULL when memory runs out. */
static struct pair *pair_of(struct comparison *comparison, enum side side, size_t row)
{
    struct pair fresh = { .tag = ID_NONE };
    char key[MAX_NAMES * 20] = "";

    for (size_t i = 0; i < comparison->name_count; i++) {
        const char *column = comparison->name_columns[i].name;
        fresh.names[i] = name_at(comparison, side, row, column);
        if (tells_rows_apart(comparison, column))
            text_append(key, sizeof key, "%" PRIu32 " ",
                        string_pool_find(&comparison->names, fresh.names[i]));
    }

    const uint32_t number = string_pool_add(&comparison->keys, key);
    if (number > comparison->pairs.count && ARRAY_PUSH(&comparison->pairs))
        comparison->pairs.items[number - 1] = fresh;
    comparison->failed |= number == 0 || number > comparison->pairs.count;
    return comparison->failed ? NULL : &comparison->pairs.items[number - 1];
}

static void take_rows(struct comparison *comparison, enum side side, const struct groups *groups)
{
    const struct table *table = &comparison->sides[side];
    const char *value = comparison->recipe->value ? comparison->recipe->value : "percent";

    comparison->name_count = 0;
    for (size_t i = 0; i < table->columns.count && comparison->name_count < MAX_NAMES; i++) {
        if (is_name_column(&table->columns.items[i]))
            comparison->name_columns[comparison->name_count++] = table->columns.items[i];
    }
    for (size_t row = 0; row < table_rows(table); row++) {
        const double samples = number_at(table, row, "samples");
        if (!comparison->recipe->value && samples == 0)
            continue;
        struct pair *pair = pair_of(comparison, side, row);
        if (!pair)
            return;
        pair->values[side] += number_at(table, row, value);
        pair->samples[side] += samples;
        if (side == AFTER && pair->tag == ID_NONE && row < groups->rows.count)
            pair->tag = groups->rows.items[row].ids[comparison->grouping.keys[0]];
    }
}

static void take_side(struct comparison *comparison, enum side side)
{
    struct table *table = &comparison->sides[side];
    struct selection *selection = view_select(table, comparison->requests[side]);
    struct groups groups = { 0 };

    if (selection && strcmp(comparison->recipe->view, "load") != 0)
        table_view_find(comparison->recipe->view)->fill(table, comparison->requests[side]);
    else if (selection && groups_init(&groups, selection, &comparison->grouping))
        view_load_of(table, selection, &comparison->grouping, &groups);
    else
        table->failed = true;

    comparison->failed |= table->failed;
    if (!comparison->failed) {
        comparison->all_samples[side] = (double)selection_total(selection).samples;
        find_rebuilt(comparison, side);
        take_rows(comparison, side, &groups);
    }
    groups_deinit(&groups);
    selection_close(selection);
}

static double change_of(const struct pair *pair)
{
    return pair->values[AFTER] - pair->values[BEFORE];
}

static int compare_pairs(const void *left, const void *right)
{
    const double a = fabs(change_of(left));
    const double b = fabs(change_of(right));

    return a > b ? -1 : a < b;
}

/* How far two shares can differ, in points, when both sets of samples come from one program. */
static double noise_of(const struct comparison *comparison, const struct pair *pair)
{
    const double before = comparison->all_samples[BEFORE];
    const double after = comparison->all_samples[AFTER];

    if (before == 0 || after == 0)
        return 100;
    const double pooled =
        (pair->values[BEFORE] * before + pair->values[AFTER] * after) / (before + after);
    return NOISE_STANDARD_ERRORS *
           sqrt(fmax(pooled * (100 - pooled), 0) * (1 / before + 1 / after));
}

static void put_pair(struct table *table, const struct comparison *comparison,
                     const struct pair *pair)
{
    const double change = change_of(pair);

    table_add_row(table, pair->tag);
    table_put_real(table, pair->values[BEFORE]);
    table_put_real(table, pair->values[AFTER]);
    table_put_real(table, change);
    if (!comparison->recipe->value) {
        const double noise = noise_of(comparison, pair);
        const char *direction = change > 0 ? "grew" : "shrank";
        table_put_real(table, noise);
        table_put_text(table, fabs(change) > noise + DIFF_ROUNDING_POINTS ? direction : "noise");
        table_put_real(table, pair->samples[BEFORE]);
        table_put_real(table, pair->samples[AFTER]);
    }
    for (size_t i = 0; i < comparison->name_count; i++) {
        char *end = NULL;
        const long long number = strtoll(pair->names[i], &end, 10);
        if (comparison->name_columns[i].type == COLUMN_ID && end != pair->names[i])
            table_put_integer(table, number);
        else
            table_put_format(table, "%s", pair->names[i]);
    }
}

static void compare(struct table *table, const struct recipe *recipe,
                    const struct view_request *before, const struct view_request *after)
{
    static const struct column share_columns[] = {
        { "before_percent", "Before", COLUMN_PERCENT, false },
        { "after_percent", "After", COLUMN_PERCENT, false },
        { "change_points", "Change", COLUMN_POINTS, false },
        { "noise_points", "Noise", COLUMN_MARGIN, false },
        { "verdict", "Verdict", COLUMN_TEXT, false },
        { "before_samples", "Samples before", COLUMN_NUMBER, true },
        { "after_samples", "Samples after", COLUMN_NUMBER, true },
    };
    struct comparison comparison = { recipe, { before, after }, .grouping = view_grouping(before) };

    /* The later side comes first, so that its binaries are the ones shown. */
    take_side(&comparison, AFTER);
    take_side(&comparison, BEFORE);
    ARRAY_SORT(&comparison.pairs, compare_pairs);

    table->failed |= comparison.failed;
    if (recipe->value)
        VIEW_ADD_COLUMNS(table, recipe->result);
    else
        VIEW_ADD_COLUMNS(table, share_columns);
    table_add_columns(table, comparison.name_columns, comparison.name_count);
    for (size_t i = 0; i < comparison.pairs.count; i++)
        put_pair(table, &comparison, &comparison.pairs.items[i]);

    for (size_t side = 0; side < SIDES; side++) {
        table_deinit(&comparison.sides[side]);
        id_set_deinit(&comparison.rebuilt[side]);
    }
    string_pool_deinit(&comparison.keys);
    string_pool_deinit(&comparison.names);
    ARRAY_DEINIT(&comparison.pairs);
}

void diff_load(struct table *table, const struct view_request *before,
               const struct view_request *after)
{
    compare(table, &recipes[0], before, after);
}

static const struct recipe *find_recipe(const char *view, struct error *err)
{
    char names[256] = "";

    for (size_t i = 0; i < COUNT_OF(recipes); i++) {
        if (strcasecmp(view, recipes[i].name) == 0 || strcasecmp(view, recipes[i].view) == 0)
            return &recipes[i];
        text_append(names, sizeof names, "%s%s", i > 0 ? ", " : "", recipes[i].name);
    }
    error_set(err, "the view '%s' cannot be compared; use one of %s", view, names);
    return NULL;
}

int diff_check_view(const char *view, bool *of_shares, struct error *err)
{
    const struct recipe *recipe = find_recipe(view, err);

    *of_shares = recipe && !recipe->value;
    return recipe ? 0 : -1;
}

int diff_view(struct table *table, const char *view, const struct view_request *before,
              const struct view_request *after, struct error *err)
{
    const struct recipe *recipe = find_recipe(view, err);

    if (!recipe)
        return -1;
    compare(table, recipe, before, after);
    return table->failed ? error_no_memory(err) : 0;
}

static bool is_idle_row(const struct table *table, size_t row)
{
    const struct cell *last = NULL;

    for (size_t i = 0; i < table->columns.count; i++) {
        const struct cell *cell = table_cell(table, row, i);
        if (is_name_column(&table->columns.items[i]) && cell->kind == CELL_TEXT && *cell->text)
            last = cell;
    }
    return last && strcmp(last->text, IDLE_NAME) == 0;
}

ptrdiff_t diff_worst_row(const struct table *table)
{
    ptrdiff_t worst = -1;
    double most = 0;

    for (size_t row = 0; row < table_rows(table); row++) {
        const double change = number_at(table, row, "change_points");
        if (change > most && !is_idle_row(table, row)) {
            most = change;
            worst = (ptrdiff_t)row;
        }
    }
    return worst;
}

#include "analyzer/model/diff.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/model/diff_recipes.h"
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

/* A row of the result: the rows of both sides that have the same names. */
struct pair {
    const char *names[MAX_NAMES];
    double values[RECIPE_MAX_VALUES][SIDES];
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

static bool names_rows(const struct recipe *recipe, const struct column *column)
{
    char listed[64];
    char list[128];

    if (!recipe->names)
        return is_name_column(column);
    text_format(listed, sizeof listed, ",%s,", column->name);
    text_format(list, sizeof list, ",%s", recipe->names);
    return strstr(list, listed) != NULL;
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
        return table_find_column(&comparison->sides[AFTER], "function") < 0;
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
    const char *const *values = comparison->recipe->values;

    comparison->name_count = 0;
    for (size_t i = 0; i < table->columns.count && comparison->name_count < MAX_NAMES; i++) {
        if (names_rows(comparison->recipe, &table->columns.items[i]))
            comparison->name_columns[comparison->name_count++] = table->columns.items[i];
    }
    for (size_t row = 0; row < table_rows(table); row++) {
        const double samples = number_at(table, row, "samples");
        if (!values[0] && samples == 0)
            continue;
        struct pair *pair = pair_of(comparison, side, row);
        if (!pair)
            return;
        if (!values[0])
            pair->values[0][side] += number_at(table, row, "percent");
        for (size_t i = 0; i < RECIPE_MAX_VALUES && values[i]; i++)
            pair->values[i][side] +=
                table_find_column(table, values[i]) < 0 ? 1 : number_at(table, row, values[i]);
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
    struct view_request request = *comparison->requests[side];

    request.grouping = comparison->grouping;
    if (selection && strcmp(comparison->recipe->view, "load") != 0)
        table_view_find(comparison->recipe->view)->fill(table, &request);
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

static double change_of(const struct pair *pair, size_t value)
{
    return pair->values[value][AFTER] - pair->values[value][BEFORE];
}

static int compare_pairs(const void *left, const void *right)
{
    for (size_t i = 0; i < RECIPE_MAX_VALUES; i++) {
        const double a = fabs(change_of(left, i));
        const double b = fabs(change_of(right, i));
        if (a != b)
            return a > b ? -1 : 1;
    }
    return 0;
}

/* How far two shares can differ, in points, when both sets of samples come from one program. */
static double noise_of(const struct comparison *comparison, const struct pair *pair)
{
    const double before = comparison->all_samples[BEFORE];
    const double after = comparison->all_samples[AFTER];

    if (before == 0 || after == 0)
        return 100;
    const double pooled =
        (pair->values[0][BEFORE] * before + pair->values[0][AFTER] * after) / (before + after);
    return NOISE_STANDARD_ERRORS *
           sqrt(fmax(pooled * (100 - pooled), 0) * (1 / before + 1 / after));
}

static void put_pair(struct table *table, const struct comparison *comparison,
                     const struct pair *pair)
{
    const char *const *values = comparison->recipe->values;
    const double change = change_of(pair, 0);

    table_add_row(table, pair->tag);
    for (size_t i = 0; i == 0 || (i < RECIPE_MAX_VALUES && values[i]); i++) {
        table_put_real(table, pair->values[i][BEFORE]);
        table_put_real(table, pair->values[i][AFTER]);
        table_put_real(table, change_of(pair, i));
    }
    if (!values[0]) {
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

static const char *joined(struct table *table, const char *first, const char *second)
{
    char text[128];

    text_format(text, sizeof text, "%s%s", first, second);
    const char *kept = arena_text(&table->texts, text, strlen(text));
    table->failed |= !kept;
    return kept ? kept : "";
}

/* People see all three columns of the first value, and only the change of the others. */
static void add_value_columns(struct table *table, const struct table *side, const char *value,
                              bool is_first)
{
    const int index = table_find_column(side, value);
    const struct column source = index < 0 ? (struct column){ value, "Count", COLUMN_NUMBER, false }
                                           : side->columns.items[index];
    const enum column_type type = source.type == COLUMN_FLAG ? COLUMN_NUMBER : source.type;
    const struct column columns[] = {
        { joined(table, "before_", value), joined(table, source.title, " before"), source.type,
          !is_first },
        { joined(table, "after_", value), joined(table, source.title, " after"), source.type,
          !is_first },
        { joined(table, "change_", value),
          is_first ? "Change" : joined(table, source.title, " +/-"), type, false },
    };

    VIEW_ADD_COLUMNS(table, columns);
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

    if (recipe->by_process)
        comparison.grouping = (struct grouping){ { BY_PROCESS }, 1 };
    /* The later side comes first, so that its binaries are the ones shown. */
    take_side(&comparison, AFTER);
    take_side(&comparison, BEFORE);
    ARRAY_SORT(&comparison.pairs, compare_pairs);

    table->failed |= comparison.failed;
    if (!recipe->values[0])
        VIEW_ADD_COLUMNS(table, share_columns);
    else if (recipe->result[0].name)
        VIEW_ADD_COLUMNS(table, recipe->result);
    for (size_t i = recipe->result[0].name ? 1 : 0; i < RECIPE_MAX_VALUES && recipe->values[i]; i++)
        add_value_columns(table, &comparison.sides[AFTER], recipe->values[i], i == 0);
    for (size_t i = 0; recipe->names && i < comparison.name_count; i++)
        comparison.name_columns[i].detail = false;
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
    struct error unused;

    compare(table, recipe_find("load", &unused), before, after);
}

int diff_check_view(const char *view, bool *of_shares, struct error *err)
{
    const struct recipe *recipe = recipe_find(view, err);

    *of_shares = recipe && !recipe->values[0];
    return recipe ? 0 : -1;
}

/* Set against a run that lacks the trace, everything would seem to have come or gone. */
static int check_recorded(const struct recipe *recipe, const struct view_request *request,
                          struct error *err)
{
    char reason[512];

    if (!recipe->is_recorded || recipe->is_recorded(request->profile))
        return 0;
    table_view_explain_empty(table_view_find(recipe->view), request, reason, sizeof reason);
    return error_set(err, "%s cannot be compared: %s", profile_recording(request->profile, 0)->path,
                     reason);
}

int diff_view(struct table *table, const char *view, const struct view_request *before,
              const struct view_request *after, struct error *err)
{
    const struct recipe *recipe = recipe_find(view, err);

    if (!recipe || check_recorded(recipe, before, err) < 0 ||
        check_recorded(recipe, after, err) < 0)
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

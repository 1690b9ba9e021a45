/* Callgrind's profile format, with each function's own cost by line and the cost of each call.
 * Sampling does not count calls, so a call's count is its number of samples. */
#include <inttypes.h>

#include "analyzer/export/formats.h"
#include "base/version.h"

#define UNKNOWN_FILE "???"

/* A line of a function: its own cost or, with a callee, that of its calls to it. */
struct cost {
    uint32_t function, line, callee;
    struct amount amount;
};

enum name_kind {
    NAME_OBJECT,
    NAME_FILE,
    NAME_FUNCTION,
    NAME_KINDS
};

struct grinder {
    FILE *out;
    const struct selection *selection;
    ARRAY(struct cost) costs;
    struct hash_map cost_numbers;
    struct hash_map own_lines; /* by function: a line of its own file */
    struct string_pool names[NAME_KINDS];
    bool failed;
};

static void add_cost(struct grinder *grinder, const struct path *at, uint32_t callee,
                     struct amount amount)
{
    const uint64_t key = (uint64_t)at->function << 32 | at->line;
    uint32_t number = hash_map_get(&grinder->cost_numbers, key, callee);

    if (number == 0 || number > grinder->costs.count) {
        number = (uint32_t)grinder->costs.count + 1;
        if (!ARRAY_PUSH(&grinder->costs) ||
            !hash_map_put(&grinder->cost_numbers, key, callee, number)) {
            grinder->failed = true;
            return;
        }
        grinder->costs.items[number - 1] =
            (struct cost){ at->function, at->line, callee, { 0, 0 } };
    }
    amount_add(&grinder->costs.items[number - 1].amount, amount);

    const struct source_line *line = profile_line(grinder->selection->profile, at->line);
    if (at->line != 0 &&
        (*line->inlined == '\0' || !hash_map_get(&grinder->own_lines, at->function, 0)))
        grinder->failed |= !hash_map_put(&grinder->own_lines, at->function, 0, at->line);
}

static void sum_costs(struct grinder *grinder)
{
    const struct selection *selection = grinder->selection;
    struct path_sums sums;

    grinder->failed |= !path_sums_init(&sums, selection->tree);
    for (size_t i = 0; i < selection->stacks.list.count && !grinder->failed; i++) {
        const struct entry *entry = &selection->stacks.list.items[i];
        add_cost(grinder, export_path(selection, entry->path), ID_NONE, entry->amount);
        path_sums_add(&sums, entry->path, entry->amount);
    }
    path_sums_spread(&sums);
    for (size_t i = 0; i < sums.used.count; i++) {
        const struct path *path = export_path(selection, sums.used.items[i]);
        struct amount amount = sums.totals[sums.used.items[i]];
        /* Readers add up the calls to a function, and the outermost call has all the cost. */
        if (path->repeats & REPEATS_FUNCTION)
            amount.weight = 0;
        if (path->parent != PATH_ROOT)
            add_cost(grinder, export_path(selection, path->parent), path->function, amount);
    }
    path_sums_deinit(&sums);
}

static int compare_costs(const void *left, const void *right)
{
    const struct cost *a = left;
    const struct cost *b = right;

    if (a->function != b->function)
        return a->function < b->function ? -1 : 1;
    if (a->line != b->line)
        return a->line < b->line ? -1 : 1;
    return a->callee > b->callee ? -1 : a->callee < b->callee;
}

/* A name is spelt out once, and from then on is its number. */
static void write_name(struct grinder *grinder, const char *tag, enum name_kind kind,
                       const char *name)
{
    const size_t known = grinder->names[kind].strings.count;
    const uint32_t number = string_pool_add(&grinder->names[kind], name);
    const bool is_new = grinder->names[kind].strings.count > known;

    grinder->failed |= number == 0;
    fprintf(grinder->out, "%s=(%" PRIu32 ")%s%s\n", tag, number, is_new ? " " : "",
            is_new ? name : "");
}

static const char *file_of(const struct grinder *grinder, uint32_t line)
{
    struct profile *profile = grinder->selection->profile;
    const char *file = profile_line(profile, line)->file;

    return *file ? profile_source_path(profile, file) : UNKNOWN_FILE;
}

static const char *own_file_of(const struct grinder *grinder, uint32_t function)
{
    return file_of(grinder, hash_map_get(&grinder->own_lines, function, 0));
}

static void write_function(struct grinder *grinder, uint32_t id, bool as_callee)
{
    const struct function *function = profile_function(grinder->selection->profile, id);
    const struct binary *binary = profile_binary(grinder->selection->profile, function->binary);

    write_name(grinder, as_callee ? "cob" : "ob", NAME_OBJECT,
               *binary->path ? binary->path : binary->name);
    write_name(grinder, as_callee ? "cfi" : "fl", NAME_FILE, own_file_of(grinder, id));
    write_name(grinder, as_callee ? "cfn" : "fn", NAME_FUNCTION, function->name);
}

static void write_costs(struct grinder *grinder)
{
    const uint64_t unit = export_unit(grinder->selection);
    const char *file = NULL;
    uint64_t total = 0;

    for (size_t i = 0; i < grinder->costs.count; i++) {
        const struct cost *cost = &grinder->costs.items[i];
        const uint64_t count = export_count(cost->amount.weight, unit);
        if (i == 0 || cost[-1].function != cost->function) {
            fputc('\n', grinder->out);
            write_function(grinder, cost->function, false);
            file = own_file_of(grinder, cost->function);
        }
        if (cost->line != 0 && file_of(grinder, cost->line) != file) {
            file = file_of(grinder, cost->line);
            write_name(grinder, "fi", NAME_FILE, file);
        }
        if (cost->callee != ID_NONE) {
            write_function(grinder, cost->callee, true);
            fprintf(grinder->out, "calls=%" PRIu64 " 0\n", cost->amount.samples);
        }
        fprintf(grinder->out, "%" PRIu32 " %" PRIu64 "\n",
                profile_line(grinder->selection->profile, cost->line)->line, count);
        total += cost->callee == ID_NONE ? count : 0;
    }
    fprintf(grinder->out, "\ntotals: %" PRIu64 "\n", total);
}

bool export_callgrind(FILE *out, struct selection *selection)
{
    struct selection *with_lines = selection_open_with_lines(selection);
    struct grinder grinder = { .out = out, .selection = with_lines };

    if (!with_lines)
        return false;
    sum_costs(&grinder);
    if (!grinder.failed) {
        ARRAY_SORT(&grinder.costs, compare_costs);
        fprintf(out,
                "# callgrind format\nversion: 1\ncreator: piview " PI_VERSION "\ncmd: %s\n"
                "positions: line\nevents: %s\n",
                export_title(selection), export_unit_name(selection));
        write_costs(&grinder);
    }
    ARRAY_DEINIT(&grinder.costs);
    hash_map_deinit(&grinder.cost_numbers);
    hash_map_deinit(&grinder.own_lines);
    for (size_t kind = 0; kind < NAME_KINDS; kind++)
        string_pool_deinit(&grinder.names[kind]);
    selection_close(with_lines);
    return !grinder.failed;
}

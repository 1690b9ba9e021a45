/* piview diff: what changed between two recordings. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/model/diff.h"
#include "analyzer/model/view_exact_parts.h"
#include "analyzer/table_options.h"
#include "base/message.h"

static const struct command_option options[] = {
    TABLE_OPTIONS,
    { "fail-above", 0, "POINTS", "exit with 1 when a share has grown by more" },
};

static bool parse_points(const char *text, double *points)
{
    char *end = NULL;

    *points = strtod(text, &end);
    return (isdigit((unsigned char)text[0]) || text[0] == '.') && end != text &&
           (*end == '\0' || strcmp(end, "%") == 0) && *points <= 100;
}

static const char *text_in(const struct table *table, size_t row, const char *column,
                           struct cell_text *room)
{
    const int index = table_find_column(table, column);

    return index < 0 ? NULL : table_display(table, row, (size_t)index, room);
}

static int judge(const struct table *table, double allowed_points)
{
    static const char *const name_columns[] = { "function", "callee",  "binary",
                                                "thread",   "process", "cpu" };
    const ptrdiff_t worst = diff_worst_row(table);
    const char *name = NULL;
    struct cell_text rooms[2];

    if (worst < 0)
        return STATUS_DONE;
    const size_t row = (size_t)worst;
    const double points =
        cell_number(table_cell(table, row, (size_t)table_find_column(table, "change_points")));
    if (points <= allowed_points + DIFF_ROUNDING_POINTS)
        return STATUS_DONE;

    for (size_t i = 0; !name && i < COUNT_OF(name_columns); i++)
        name = text_in(table, row, name_columns[i], &rooms[0]);
    const char *verdict = text_in(table, row, "verdict", &rooms[1]);
    fflush(stdout);
    message_print("%s grew by %.2f points, which is more than %g%s", name ? name : "a share",
                  points, allowed_points,
                  verdict && strcmp(verdict, "noise") == 0
                      ? "; sampling noise can do that, so record for longer to be sure"
                      : "");
    return STATUS_FAILED;
}

static int compare(const struct invocation *invocation, const struct table_options *shape,
                   const double *allowed_points)
{
    struct profile *before = invocation_load(invocation, 0, 1);
    struct profile *after = before ? invocation_load(invocation, 1, 1) : NULL;
    struct table table = { 0 };
    struct error err;

    if (!after) {
        profile_close(before);
        return STATUS_FAILED;
    }
    const struct view_request requests[] = { { before, &invocation->filter, shape->grouping },
                                             { after, &invocation->filter, shape->grouping } };
    int status = diff_view(&table, shape->view, &requests[0], &requests[1], &err) < 0
                     ? message_fail(STATUS_FAILED, &err)
                     : table_options_print(shape, &table);
    if (status == STATUS_DONE && table_rows(&table) == 0) {
        table_view_explain_empty(table_view_find(shape->view), &requests[1], err.message,
                                 sizeof err.message);
        /* A check that saw nothing has not passed. */
        status = message_fail(allowed_points ? STATUS_FAILED : STATUS_DONE, &err);
    }
    if (status == STATUS_DONE && allowed_points)
        status = judge(&table, *allowed_points);
    fflush(stdout);
    for (size_t i = 0; status == STATUS_DONE && i < COUNT_OF(requests); i++) {
        if (view_leaks_caveat(table_view_find(shape->view), requests[i].profile, err.message,
                              sizeof err.message))
            message_warn("%s: %s", profile_recording(requests[i].profile, 0)->path, err.message);
    }
    table_deinit(&table);
    invocation_finish(before);
    invocation_finish(after);
    return status;
}

static int run(const struct invocation *invocation)
{
    const char *limit = invocation_value(invocation, "fail-above");
    struct table_options shape;
    double allowed_points = 0;
    bool of_shares = false;
    struct error err;

    if (table_options_read(&shape, invocation, &err) < 0 ||
        diff_check_view(shape.view, &of_shares, &err) < 0)
        return message_fail(STATUS_USAGE, &err);
    if (limit && !parse_points(limit, &allowed_points))
        return command_misused("--fail-above: '%s' is not a number of points from 0 to 100; write "
                               "such as 2.5",
                               limit);
    if (limit && !of_shares)
        return command_misused("--fail-above judges shares; use it with --view load or calls");
    return compare(invocation, &shape, limit ? &allowed_points : NULL);
}

const struct command command_diff = {
    .name = "diff",
    .operands = "BEFORE AFTER",
    .summary = "compare two recordings",
    .description = "Compares two recordings by name, so that rebuilds and new pids do not matter.\n"
                   "A change within three standard errors of sampling is called noise. The views\n"
                   "are load, calls, memory, power, energy, counters, heap, leaks, bad-frees,\n"
                   "exact, counts, coverage and their variants, such as exact-tree.",
    .least_operands = 2,
    .most_operands = 2,
    .options = options,
    .option_count = COUNT_OF(options),
    .shares = SHARES_SYMBOLS | SHARES_FILTERS,
    .run = run,
};

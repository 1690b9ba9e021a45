/* piview report: any view as text, CSV or JSON. */
#include "analyzer/model/view_exact_parts.h"
#include "analyzer/table_options.h"
#include "base/clock.h"
#include "base/message.h"
#include "base/quantity.h"

static const struct command_option options[] = { TABLE_OPTIONS };

static void list_views(FILE *out)
{
    fputs("\nViews:\n", out);
    for (size_t i = 0; table_view_at(i); i++)
        fprintf(out, "  %-18s %s\n", table_view_at(i)->name, table_view_at(i)->summary);
}

static void print_heading(const struct profile *profile, const struct filter *filter)
{
    uint64_t from_ns = 0;
    uint64_t to_ns = 0;

    for (size_t i = 0; i < profile_recording_count(profile); i++) {
        const struct recording *recording = profile_recording(profile, i);
        const struct record_header *header = &recording->header;
        printf(
            "%s  %s, %u CPU%s, %u ms  %.1f s  %s samples, %s lost\n", recording->path, header->arch,
            (unsigned)header->cpus, header->cpus == 1 ? "" : "s", (unsigned)header->interval_ms,
            (double)(recording->to_ns - recording->from_ns) / NS_PER_S,
            quantity_count(recording->samples).text, quantity_count(recording->lost_samples).text);
    }
    filter_times(filter, profile, &from_ns, &to_ns);
    if (filter->from_ns != 0 || filter->to_ns != 0)
        printf("From %.3f s to %.3f s\n", (double)from_ns / NS_PER_S, (double)to_ns / NS_PER_S);
    putchar('\n');
}

/* Sets `rows` to the number that the view has, and returns the exit status. */
static int print_view(const struct table_view *view, const struct view_request *request,
                      const struct table_options *shape, int64_t *rows)
{
    if (!shape->sort && shape->top == 0) {
        *rows = table_write_view(stdout, view, request, shape->format);
        return *rows < 0 ? command_out_of_memory() : STATUS_DONE;
    }

    struct table table = { 0 };
    view->fill(&table, request);
    *rows = (int64_t)table_rows(&table);
    const int status = table_options_print(shape, &table);
    table_deinit(&table);
    return status;
}

static int run(const struct invocation *invocation)
{
    struct table_options shape;
    struct error err;

    if (table_options_read(&shape, invocation, &err) < 0)
        return message_fail(STATUS_USAGE, &err);
    const struct table_view *view = table_view_find(shape.view);
    if (!view)
        return command_misused("--view: '%s' is not a view; 'piview report --help' lists them",
                               shape.view);
    struct profile *profile = invocation_load(invocation, 0, invocation->operands.count);
    if (!profile)
        return STATUS_FAILED;

    const struct view_request request = { profile, &invocation->filter, shape.grouping };
    int64_t rows = 0;
    if (shape.format == TABLE_TEXT)
        print_heading(profile, &invocation->filter);
    const int status = print_view(view, &request, &shape, &rows);
    if (status == STATUS_DONE && rows == 0) {
        table_view_explain_empty(view, &request, err.message, sizeof err.message);
        fflush(stdout);
        message_print("%s", err.message);
    }
    fflush(stdout);
    if (view_leaks_caveat(view, profile, err.message, sizeof err.message))
        message_warn("%s", err.message);
    invocation_finish(profile);
    return status;
}

const struct command command_report = {
    .name = "report",
    .operands = "FILE..",
    .summary = "print a table as text, CSV or JSON",
    .description = "Prints one view of the recordings. Percentages are of all that passes the\n"
                   "filters. As text, calls and the grouped views show their first 50 rows.",
    .least_operands = 1,
    .most_operands = OPERANDS_UNLIMITED,
    .options = options,
    .option_count = COUNT_OF(options),
    .shares = SHARES_SYMBOLS | SHARES_FILTERS,
    .more_help = list_views,
    .run = run,
};

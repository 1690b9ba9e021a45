/* piview export: a selection in the format of another tool. */
#include <string.h>
#include <unistd.h>

#include "analyzer/command.h"
#include "analyzer/export/export.h"
#include "analyzer/model/views.h"
#include "base/message.h"
#include "base/text.h"

static const struct command_option options[] = {
    { "format", 0, "FORMAT", "one of those above" },
    { "output", 'o', "OUT", "the file to write (default: standard output)" },
};

static void list_formats(FILE *out)
{
    fputs("\nFormats:\n", out);
    for (size_t i = 0; export_format_at(i); i++)
        fprintf(out, "  %-12s %s\n", export_format_at(i)->name, export_format_at(i)->summary);
}

static int refuse_format(const char *name)
{
    char names[256] = "";

    for (size_t i = 0; export_format_at(i); i++)
        text_append(names, sizeof names, "%s%s", i > 0 ? ", " : "", export_format_at(i)->name);
    if (!name)
        return command_misused("--format is missing; give one of %s", names);
    return command_misused("--format: '%s' is not exported; use one of %s, or 'piview report' for "
                           "CSV and JSON",
                           name, names);
}

static int write_selection(const struct export_format *format, struct selection *selection,
                           const char *path)
{
    struct error err;

    if (strcmp(format->name, "lcov") == 0) {
        if (export_lcov_lacks(selection, err.message, sizeof err.message))
            message_warn("%s", err.message);
    } else if (selection_total(selection).samples == 0) {
        const struct view_request request = { selection_profile(selection),
                                              selection_filter(selection),
                                              { { 0 }, 0 } };
        table_view_explain_empty(table_view_find("load"), &request, err.message,
                                 sizeof err.message);
        message_warn("%s", err.message);
    }
    if (!path)
        return format->write(stdout, selection) ? STATUS_DONE : command_out_of_memory();
    if (export_to_file(format, selection, path, &err) < 0)
        return message_fail(STATUS_FAILED, &err);
    return STATUS_DONE;
}

static int run(const struct invocation *invocation)
{
    const char *name = invocation_value(invocation, "format");
    const char *path = invocation_value(invocation, "output");
    const struct export_format *format = name ? export_format_find(name) : NULL;

    if (!format)
        return refuse_format(name);
    if (path && strcmp(path, "-") == 0)
        path = NULL;
    if (!path && format->binary && isatty(STDOUT_FILENO))
        return command_misused("%s is not text; name a file with -o, as in -o profile%s",
                               format->name, format->suffix);
    struct profile *profile = invocation_load(invocation, 0, invocation->operands.count);
    if (!profile)
        return STATUS_FAILED;

    struct selection *selection = selection_open(profile, &invocation->filter);
    const int status =
        selection ? write_selection(format, selection, path) : command_out_of_memory();
    selection_close(selection);
    invocation_finish(profile);
    return status;
}

const struct command command_export = {
    .name = "export",
    .operands = "FILE.. --format FORMAT [-o OUT]",
    .summary = "write a profile for another tool",
    .description = "Writes what passes the filters in the format of another tool.",
    .least_operands = 1,
    .most_operands = OPERANDS_UNLIMITED,
    .options = options,
    .option_count = COUNT_OF(options),
    .shares = SHARES_SYMBOLS | SHARES_FILTERS,
    .more_help = list_formats,
    .run = run,
};

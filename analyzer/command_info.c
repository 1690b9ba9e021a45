/* piview info: the facts of one recording. */
#include "analyzer/command.h"
#include "analyzer/report/table_writer.h"
#include "base/message.h"

static const struct command_option options[] = {
    { "format", 0, "FORMAT", "text (the default), json or csv" },
};

static int run(const struct invocation *invocation)
{
    const char *format_name = invocation_value(invocation, "format");
    enum table_format format = TABLE_TEXT;
    struct table table = { 0 };
    struct error err;

    if (format_name && table_format_parse(&format, format_name, &err) < 0)
        return command_misused("--format: %s", err.message);
    struct profile *profile = invocation_load(invocation, 0, 1);
    if (!profile)
        return STATUS_FAILED;

    view_info_filtered(&table, profile, 0, &invocation->filter);
    const int status = table.failed ? command_out_of_memory() : STATUS_DONE;
    if (!table.failed)
        table_write_facts(stdout, &table, format);
    table_deinit(&table);
    invocation_finish(profile);
    return status;
}

const struct command command_info = {
    .name = "info",
    .operands = "FILE",
    .summary = "say what a recording holds, and whether it is whole",
    .description = "Prints where and how a recording was made, what was lost or damaged, and how\n"
                   "many of its samples have names and whole stacks.",
    .least_operands = 1,
    .most_operands = 1,
    .options = options,
    .option_count = COUNT_OF(options),
    .shares = SHARES_SYMBOLS | SHARES_FILTERS,
    .run = run,
};

/* piview dump: every record, as it is stored. */
#include <string.h>
#include <sys/stat.h>

#include "analyzer/command.h"
#include "analyzer/model/input.h"
#include "analyzer/report/dump.h"
#include "base/message.h"
#include "base/quantity.h"

static bool is_regular_file(const char *path)
{
    struct stat status;

    return strcmp(path, "-") != 0 &&
           (stat(path, &status) < 0 || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
}

/* Names come from a profile, so with them the file is read twice. */
static bool needs_names(const struct invocation *invocation)
{
    static const char *const names[] = { "rom",    "sysroot", "symbols",  "process",
                                         "thread", "binary",  "function", "names" };

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (invocation_value(invocation, names[i]))
            return true;
    }
    return false;
}

static int run(const struct invocation *invocation)
{
    const char *path = invocation->operands.items[0];
    struct dumper dumper = { .out = stdout, .filter = &invocation->filter };
    struct input_result result;
    struct error err;

    if (invocation->filter.transform_count > 0)
        return command_misused("dump shows stacks as they are stored; to change them, use 'piview "
                               "export --format folded'");
    if (needs_names(invocation)) {
        if (!is_regular_file(path))
            return command_misused("names need a file that can be read twice; save %s first", path);
        dumper.profile = invocation_load(invocation, 0, 1);
        if (!dumper.profile)
            return STATUS_FAILED;
    }
    dumper.of_one_measure = invocation_value(invocation, "measure") != NULL;

    const bool read = input_read(path, dumper_sink(&dumper), NULL, &result, &err) == 0;
    fflush(stdout);
    if (read && !dumper.profile && result.totals.damaged_bytes > 0)
        message_warn("%s: %s bytes are damaged or cut, and were passed over", path,
                     quantity_count(result.totals.damaged_bytes).text);
    if (read && !dumper.profile && !(result.totals.has_start && result.totals.has_end))
        message_warn("%s: incomplete: its %s is missing", path,
                     result.totals.has_start ? "end" : "start");
    dumper_deinit(&dumper);
    invocation_finish(dumper.profile);
    return read ? STATUS_DONE : message_fail(STATUS_FAILED, &err);
}

static const struct command_option options[] = {
    { "names", 0, NULL, "add each frame's function" },
};

const struct command command_dump = {
    .name = "dump",
    .operands = "FILE",
    .summary = "print every record",
    .description =
        "Prints each record on a line: its type, then NAME=VALUE for each field. A filter\n"
        "leaves out the records that have its field and do not pass.",
    .least_operands = 1,
    .most_operands = 1,
    .options = options,
    .option_count = COUNT_OF(options),
    .shares = SHARES_SYMBOLS | SHARES_FILTERS,
    .run = run,
};

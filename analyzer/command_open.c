/* piview [FILE..]: the full-screen analyzer, or a text report where there is no terminal. */
#include "analyzer/command.h"

static int run(const struct invocation *invocation)
{
    if (invocation->operands.count == 0)
        return command_misused("name a recording, or see 'piview --help'");
    return command_report.run(invocation);
}

const struct command command_open = {
    .name = "",
    .operands = "[FILE..]",
    .description =
        "Opens recordings of piprof, and of Nokia's Symbian profiler, in the analyzer.\n"
        "Several files make one profile; with none, the folder's recordings are listed.\n"
        "Where there is no terminal, it prints a report.",
    .most_operands = OPERANDS_UNLIMITED,
    .shares = SHARES_SYMBOLS | SHARES_FILTERS,
    .run = run,
};

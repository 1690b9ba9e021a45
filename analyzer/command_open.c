/* piview [FILE..]: the full-screen analyzer, or a text report where there is no terminal. */
#include "analyzer/command.h"
#include "analyzer/ui/ui.h"
#include "base/message.h"
#include "base/term/term.h"

static int run(const struct invocation *invocation)
{
    if (!term_available() && invocation->operands.count == 0)
        return command_misused("the analyzer needs a terminal; without one, name a recording to "
                               "get a report, or see 'piview --help'");
    if (!term_available())
        return command_report.run(invocation);

    const struct ui_options options = {
        .profile = invocation_profile(invocation),
        .paths = invocation->operands.items,
        .path_count = invocation->operands.count,
        .filter = &invocation->filter,
    };
    struct error err;
    if (!options.profile)
        return STATUS_FAILED;
    const int result = ui_run(&options, &err);
    profile_close(options.profile);
    return result < 0 ? message_fail(STATUS_FAILED, &err) : STATUS_DONE;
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

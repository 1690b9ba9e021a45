/* The commands that begin a recording: run and start. */
#include <stdint.h>

#include "base/message.h"
#include "base/version.h"
#include "device/command.h"
#include "device/engine/control.h"
#include "device/engine/engine.h"
#include "device/engine/snapshot_wishes.h"
#include "device/repeat.h"
#include "device/summary.h"

struct progress {
    bool announces_start;
    uint64_t state;
    size_t notices_told;
    uint64_t snapshots_told;
};

static void tell(void *context, const struct status *status)
{
    struct progress *progress = context;

    summary_warn(status, &progress->notices_told);
    if (status->state == STATE_FINISHED)
        summary_finished(status);
    else if (status->snapshot.count != progress->snapshots_told)
        summary_snapshot(status);
    else if (status->state != progress->state && progress->announces_start)
        summary_begun(status, "end it with Ctrl-C or 'piprof stop'");
    progress->state = status->state;
    progress->snapshots_told = status->snapshot.count;
}

static int record_here(const struct settings *settings, char *const *command)
{
    struct progress progress = { .announces_start = command == NULL };
    const struct engine_job job = { settings, command, tell, &progress };
    struct error err;
    const int status = engine_run(&job, &err);

    return status < 0 ? message_fail(STATUS_FAILED, &err) : status;
}

static int run(struct invocation *invocation)
{
    struct error err;

    if (snapshot_wishes_settle(&invocation->settings, &err) < 0)
        return message_fail(STATUS_USAGE, &err);
    if (invocation->target_given) {
        message_print(
            "run records its command; for --pid, --process or --launch, use 'piprof start'");
        return STATUS_USAGE;
    }
    invocation->settings.pids[0] = '\0';
    invocation->settings.process[0] = '\0';
    invocation->settings.launch[0] = '\0';
    if (invocation->settings.repeat > 1)
        return repeat_command(&invocation->settings, invocation->words);
    return record_here(&invocation->settings, invocation->words);
}

static int start(struct invocation *invocation)
{
    struct status status;
    struct error err;
    size_t notices_told = 0;

    if (snapshot_wishes_settle(&invocation->settings, &err) < 0)
        return message_fail(STATUS_USAGE, &err);
    if (invocation->settings.repeat > 1)
        message_warn("this records once; only 'piprof run' repeats");
    if (invocation->flag_given)
        return record_here(&invocation->settings, NULL);
    if (control_start(&invocation->settings, &status, &err) < 0)
        return message_fail(STATUS_FAILED, &err);
    summary_warn(&status, &notices_told);
    summary_begun(&status, "end it with 'piprof stop'");
    return STATUS_DONE;
}

const struct command command_run = {
    .name = "run",
    .usage = "[OPTIONS] -- COMMAND [ARG..]",
    .summary = "Record a command and its descendants; exit with its status",
    .fewest_words = 1,
    .most_words = SIZE_MAX,
    .takes_settings = true,
    .words_end_options = true,
    .run = run,
};

const struct command command_start = {
    .name = "start",
    .usage = "[OPTIONS]",
    .summary = "Record in the background; return once sampling has begun",
    .flag = "foreground",
    .flag_help = "Stay until the recording ends, as init systems want",
    .takes_settings = true,
    .run = start,
};

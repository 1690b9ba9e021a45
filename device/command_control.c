/* The commands that speak to a running recording: stop, status, mark and snapshot. */
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/message.h"
#include "base/quantity.h"
#include "base/text.h"
#include "base/version.h"
#include "device/command.h"
#include "device/engine/control.h"
#include "device/engine/control_request.h"
#include "device/summary.h"

static int stop(struct invocation *invocation)
{
    struct status status;
    struct error err;
    size_t notices_told = 0;

    (void)invocation;
    if (control_stop(&status, &err) < 0)
        return message_fail(STATUS_FAILED, &err);
    summary_warn(&status, &notices_told);
    summary_finished(&status);
    return status.failure[0] ? STATUS_FAILED : STATUS_DONE;
}

static void print_json_text(const char *key, const char *text)
{
    printf(", \"%s\": ", key);
    if (*text)
        text_write_json(stdout, text);
    else
        printf("null");
}

static void print_json(struct status *status)
{
    char *rest = NULL;
    const char *separator = "";

    printf("{\"state\": \"%s\"", status_state_name(status->state));
    print_json_text("file", status->file);
    printf(", \"samples\": %" PRIu64 ", \"lost_samples\": %" PRIu64 ", \"bytes\": %" PRIu64,
           status->samples, status->lost_samples, status->bytes);
    printf(", \"elapsed_s\": %.3f, \"recorder_cpu_s\": %.3f", (double)status->elapsed_ns / NS_PER_S,
           (double)status->recorder_cpu_ns / NS_PER_S);
    if (status_is_active(status))
        printf(", \"recorder_pid\": %" PRIu64, status->engine_pid);
    else
        printf(", \"recorder_pid\": null");
    print_json_text("port", status->port);
    printf(", \"snapshots\": %" PRIu64, status->snapshot.count);
    print_json_text("target", status->target);
    print_json_text("sampler", status->sampler);
    print_json_text("reason", status->reason);
    print_json_text("error", status->failure);

    printf(", \"warnings\": [");
    for (const char *line = strtok_r(status->notices, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest)) {
        printf("%s", separator);
        text_write_json(stdout, line);
        separator = ", ";
    }
    printf("]}\n");
}

static void print_line(const char *label, char *text)
{
    text_clean(text);
    if (*text)
        printf("%-9s %s\n", label, text);
}

static void print_text(struct status *status)
{
    char *rest = NULL;

    printf("%-9s %s\n", "state:", status_state_name(status->state));
    print_line("reason:", status->reason);
    print_line("target:", status->target);
    print_line("file:", status->file);
    print_line("port:", status->port);
    if (status->keep_ns > 0)
        printf("%-9s the last %g s; snapshots so far: %" PRIu64 "\n",
               "keeping:", (double)status->keep_ns / NS_PER_S, status->snapshot.count);
    if (status->elapsed_ns > 0) {
        printf("%-9s %s\n", "time:", quantity_clock(status->elapsed_ns).text);
        printf("%-9s %s (%s lost)\n", "samples:", quantity_count(status->samples).text,
               quantity_count(status->lost_samples).text);
        printf("%-9s %s\n", "size:", quantity_size(status->bytes).text);
    }
    for (char *line = strtok_r(status->notices, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest))
        print_line("warning:", line);
    print_line("error:", status->failure);
}

static int show_status(struct invocation *invocation)
{
    struct status status;
    struct error err;

    if (control_status(&status, &err) < 0)
        return message_fail(STATUS_FAILED, &err);
    if (invocation->flag_given)
        print_json(&status);
    else
        print_text(&status);
    return STATUS_DONE;
}

static int mark(struct invocation *invocation)
{
    /* One byte over the limit is enough to be refused. */
    char text[CONTROL_MARK_BYTES + 1] = "";
    struct error err;

    for (size_t i = 0; i < invocation->word_count; i++)
        text_append(text, sizeof text, "%s%s", i > 0 ? " " : "", invocation->words[i]);
    return control_mark(text, &err) < 0 ? message_fail(STATUS_FAILED, &err) : STATUS_DONE;
}

static int snapshot(struct invocation *invocation)
{
    struct error err;

    (void)invocation;
    if (control_snapshot_all(summary_snapshot, &err) < 0)
        return message_fail(STATUS_FAILED, &err);
    return STATUS_DONE;
}

const struct command command_stop = {
    .name = "stop",
    .usage = "",
    .summary = "End the background recording; return once its file is whole",
    .run = stop,
};

const struct command command_status = {
    .name = "status",
    .usage = "[--json]",
    .summary = "Show the background recording, or how the last one ended",
    .flag = "json",
    .flag_help = "Print one JSON object",
    .run = show_status,
};

const struct command command_mark = {
    .name = "mark",
    .usage = "TEXT",
    .summary = "Put a line of text on the timeline of your running recordings",
    .fewest_words = 1,
    .most_words = SIZE_MAX,
    .words_end_options = true,
    .run = mark,
};

const struct command command_snapshot = {
    .name = "snapshot",
    .usage = "",
    .summary = "Write what the flight recorder (--keep) holds; it goes on recording",
    .run = snapshot,
};

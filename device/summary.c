#include "device/summary.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/message.h"
#include "base/quantity.h"
#include "base/text.h"

static double seconds(uint64_t time_ns)
{
    return (double)time_ns / NS_PER_S;
}

const char *summary_short_path(const char *path)
{
    const char *name = text_file_name(path);
    char folder[PATH_MAX];

    if (!getcwd(folder, sizeof folder - 1) || name[0] == '-')
        return path;
    if (folder[1])
        text_append(folder, sizeof folder, "/");
    return path + strlen(folder) == name && text_starts_with(path, folder) ? name : path;
}

void summary_warn(const struct status *status, size_t *told)
{
    while (*told < strlen(status->notices)) {
        const char *line = status->notices + *told;
        const size_t length = strcspn(line, "\n");
        message_warn("%.*s", (int)length, line);
        *told += length + 1;
    }
}

static const char *destination(const struct status *status)
{
    return status->port[0] ? status->port : summary_short_path(status->file);
}

void summary_begun(const struct status *status, const char *how_to_stop)
{
    if (status->state == STATE_INITIALIZING)
        message_print("%s; %s", status->reason, how_to_stop);
    else if (status->keep_ns > 0)
        message_print("keeping the last %g s of %s; 'piprof snapshot' writes them; %s",
                      seconds(status->keep_ns), status->target, how_to_stop);
    else
        message_print("recording %s to %s; %s", status->target, destination(status), how_to_stop);
}

static void print_figures(const struct status *status, const struct snapshot_facts *facts)
{
    message_print("%s%s: %s samples in %.1f s, %s, %s lost", status->port[0] ? "sent to " : "",
                  destination(status), quantity_count(facts->samples).text,
                  seconds(facts->duration_ns), quantity_size(facts->bytes).text,
                  quantity_count(facts->lost_samples).text);
}

void summary_snapshot(const struct status *status)
{
    print_figures(status, &status->snapshot);
}

void summary_finished(const struct status *status)
{
    const bool is_flight = status->keep_ns > 0;
    const struct snapshot_facts whole = { .samples = status->samples,
                                          .lost_samples = status->lost_samples,
                                          .bytes = status->bytes,
                                          .duration_ns = status->elapsed_ns };
    char command[2 * PATH_MAX] = "piview ";

    if (is_flight ? status->snapshot.count == 0 : !destination(status)[0]) {
        message_print("nothing was recorded: %s",
                      status->failure[0] ? status->failure : "it ended before sampling began");
        return;
    }
    print_figures(status, is_flight ? &status->snapshot : &whole);
    if (status->target_cpu_ns > 0 && !is_flight)
        message_print("CPU time: %.2f s used, %.2f s sampled", seconds(status->target_cpu_ns),
                      seconds(status->sampled_cpu_ns));
    if (status->file[0] && text_append_shell_word(command, sizeof command, destination(status)))
        message_print("open it with: %s", command);
    if (status->failure[0])
        message_print("%s", status->failure);
}

void summary_one_of(const struct status *status, uint32_t run, uint32_t count)
{
    message_print("run %" PRIu32 " of %" PRIu32 ": %s: %.1f ms, %s samples, %s lost", run, count,
                  destination(status), (double)status->elapsed_ns / NS_PER_MS,
                  quantity_count(status->samples).text, quantity_count(status->lost_samples).text);
    if (status->failure[0])
        message_print("%s", status->failure);
}

#include "device/summary.h"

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

/* A file in the current folder goes by its name alone. */
static const char *short_path(const char *path)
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

void summary_begun(const struct status *status, const char *how_to_stop)
{
    if (status->state == STATE_INITIALIZING)
        message_print("%s; %s", status->reason, how_to_stop);
    else
        message_print("recording %s to %s; %s", status->target, short_path(status->file),
                      how_to_stop);
}

void summary_finished(const struct status *status)
{
    const char *path = short_path(status->file);
    char command[2 * PATH_MAX] = "piview ";

    if (!status->file[0]) {
        message_print("nothing was recorded: %s",
                      status->failure[0] ? status->failure : "it ended before sampling began");
        return;
    }
    message_print("%s: %s samples in %.1f s, %s, %s lost", path,
                  quantity_count(status->samples).text, seconds(status->elapsed_ns),
                  quantity_size(status->bytes).text, quantity_count(status->lost_samples).text);
    if (status->target_cpu_ns > 0)
        message_print("CPU time: %.2f s used, %.2f s sampled", seconds(status->target_cpu_ns),
                      seconds(status->sampled_cpu_ns));
    text_append_shell_word(command, sizeof command, path);
    message_print("open it with: %s", command);
    if (status->failure[0])
        message_print("%s", status->failure);
}

#include "analyzer/receive/saver.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/prefix.h"
#include "base/quantity.h"
#include "base/text.h"
#include "format/recording_file.h"

int saver_check(const struct saver *saver, struct error *err)
{
    const char *folder = *saver->dir ? saver->dir : ".";
    char name[NAME_MAX + 1];

    if (recording_file_next_name(saver->dir, saver->prefix, name, err) < 0)
        return -1;
    if (access(folder, W_OK) < 0)
        return error_set(err, "cannot write in the folder %s: %s; choose another with --dir",
                         folder, strerror(errno));
    return 0;
}

bool saver_is_done(const struct saver *saver)
{
    return saver->only_one && saver->ended > 0;
}

static int create_file(const struct saver *saver, struct recording_file *file, struct error *err)
{
    /* Without a number, each would replace the one that has just come. */
    const bool needs_number = saver->begun > 0 && !strchr(saver->prefix, '#');
    char prefix[PREFIX_MAX_BYTES + sizeof "#_"];

    text_format(prefix, sizeof prefix, "%s%s", saver->prefix, needs_number ? "#_" : "");
    if (recording_file_create(file, saver->dir, prefix, err) < 0)
        return -1;
    if (recording_file_commit(file, err) == 0)
        return 0;
    recording_file_discard(file);
    return -1;
}

static void *begin_file(void *context, struct error *err)
{
    struct saver *saver = context;
    const struct receive_watcher *watcher = &saver->watcher;
    char message[2 * PATH_MAX];

    if (saver_is_done(saver)) {
        error_set(err, "only one recording was wanted");
        return NULL;
    }

    struct recording_file *file = malloc(sizeof *file);
    int result = file ? create_file(saver, file, err) : error_no_memory(err);
    if (result == 0 && watcher->begin && !saver->watched) {
        result = watcher->begin(watcher->context, file->path, err);
        if (result == 0)
            saver->watched = file;
        else
            recording_file_discard(file);
    }
    if (result != 0) {
        saver->has_failed = true;
        free(file);
        return NULL;
    }
    saver->begun++;
    text_format(message, sizeof message, "receiving %s", file->path);
    watcher->tell(watcher->context, message);
    return file;
}

static int write_file(void *context, void *recording, const uint8_t *bytes, size_t size,
                      struct error *err)
{
    struct saver *saver = context;
    const struct recording_file *file = recording;
    int result = 0;

    if (file_write_all(file->fd, bytes, size) < 0)
        result = error_set(err,
                           "cannot write %s: %s; what was written is kept; free some space, or "
                           "use --dir",
                           file->path, strerror(errno));
    else if (saver->watched == file)
        result = saver->watcher.feed(saver->watcher.context, bytes, size, err);
    saver->has_failed |= result < 0;
    return result;
}

static void end_file(void *context, void *recording, const struct port_totals *totals)
{
    struct saver *saver = context;
    struct recording_file *file = recording;
    char message[2 * PATH_MAX];

    text_format(message, sizeof message, "%s: %s samples, %s, %s lost", file->path,
                quantity_count(totals->samples).text, quantity_size(totals->file_bytes).text,
                quantity_count(totals->lost_samples).text);
    if (totals->damaged_bytes > 0)
        text_append(message, sizeof message, "; %s bytes were damaged",
                    quantity_count(totals->damaged_bytes).text);
    if (!totals->has_start || !totals->has_end)
        text_append(message, sizeof message, "; incomplete: its %s did not arrive",
                    totals->has_start ? "end" : (totals->has_end ? "start" : "start and end"));
    recording_file_close(file);
    saver->watcher.tell(saver->watcher.context, message);
    if (saver->watched == file) {
        saver->watcher.end(saver->watcher.context);
        saver->watched = NULL;
    }
    saver->ended++;
    free(file);
}

static void pass_console(void *context, const uint8_t *bytes, size_t size)
{
    const struct saver *saver = context;

    if (saver->watcher.console)
        saver->watcher.console(saver->watcher.context, bytes, size);
}

struct port_sink saver_sink(struct saver *saver)
{
    return (struct port_sink){ begin_file, write_file, end_file, pass_console, saver };
}

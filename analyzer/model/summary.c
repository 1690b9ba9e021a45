#include "analyzer/model/summary.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "analyzer/model/input.h"
#include "base/array.h"
#include "base/file.h"
#include "base/text.h"

enum {
    END_BYTES = 256 << 10 /* read at each end at first, and doubled until a segment is found */
};

struct gatherer {
    struct summary *summary;
    uint64_t from_ns, to_ns;
    bool has_header, has_start, has_end;
};

static void copy_clean(char *out, size_t size, const char *text)
{
    text_copy(out, size, text);
    text_clean(out);
}

static void gather_header(struct gatherer *gatherer, const struct record_header *header)
{
    struct summary *summary = gatherer->summary;

    gatherer->has_header = true;
    summary->samples = MAX_OF(summary->samples, header->samples_before);
    summary->interval_ms = header->interval_ms;
    if (header->wall_start_us != 0)
        summary->wall_start_us = header->wall_start_us;
    copy_clean(summary->arch, sizeof summary->arch, header->arch);
    copy_clean(summary->device, sizeof summary->device, header->device);
    copy_clean(summary->traces, sizeof summary->traces, header->traces);
}

static int gather(void *context, const struct record *record, struct error *err)
{
    struct gatherer *gatherer = context;
    struct summary *summary = gatherer->summary;

    (void)err;
    if (record->type == RECORD_HEADER) {
        gather_header(gatherer, &record->header);
    } else if (record->type == RECORD_START) {
        gatherer->has_start = true;
        gatherer->from_ns = record->start.time_ns;
        copy_clean(summary->target, sizeof summary->target, record->start.target);
    } else if (record->type == RECORD_SAMPLE) {
        summary->samples++;
        gatherer->from_ns = MIN_OF(gatherer->from_ns, record->sample.time_ns);
        gatherer->to_ns = MAX_OF(gatherer->to_ns, record->sample.time_ns);
    } else if (record->type == RECORD_END) {
        gatherer->has_end = true;
        gatherer->to_ns = MAX_OF(gatherer->to_ns, record->end.time_ns);
    }
    return 0;
}

/* True when the bytes are part of one of our recordings, and hold the start of a segment. */
static bool gather_part(struct gatherer *gatherer, int fd, uint64_t offset, size_t size)
{
    struct reader *reader = reader_open((struct record_sink){ gather, gatherer });
    uint8_t *bytes = malloc(size);
    const ssize_t got = reader && bytes ? file_read_at(fd, bytes, size, offset) : -1;
    struct error ignored;

    gatherer->has_header = false;
    const bool read = got > 0 && (offset > 0 || reader_recognises(bytes, (size_t)got)) &&
                      reader_feed(reader, bytes, (size_t)got, &ignored) == 0;
    reader_close(reader);
    free(bytes);
    return read && gatherer->has_header;
}

static bool gather_ends(struct gatherer *gatherer, int fd)
{
    const uint64_t file_bytes = gatherer->summary->file_bytes;

    if (file_bytes <= 2 * (uint64_t)END_BYTES || !gather_part(gatherer, fd, 0, END_BYTES))
        return false;
    for (size_t size = END_BYTES; size < file_bytes / 2 + END_BYTES; size *= 2) {
        gatherer->summary->samples = 0;
        if (gather_part(gatherer, fd, file_bytes - size, size))
            return true;
    }
    return false;
}

int summary_read(struct summary *summary, const char *path, struct error *err)
{
    struct gatherer gatherer = { .summary = summary, .from_ns = UINT64_MAX };
    struct input_result result;
    struct stat status;
    int fd = file_open_regular(path);

    *summary = (struct summary){ 0 };
    if (fd >= 0 && fstat(fd, &status) == 0) {
        summary->file_bytes = (uint64_t)status.st_size;
        summary->wall_start_us = (uint64_t)status.st_mtime * 1000000;
    } else if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)) {
        return error_set(err, "%s: this is a pipe, not a recording; name a .dat file", path);
    }
    const bool gathered = gather_ends(&gatherer, fd);
    file_close(&fd);
    if (!gathered) {
        summary->samples = 0;
        if (input_read(path, (struct record_sink){ gather, &gatherer }, NULL, &result, err) < 0)
            return -1;
    }
    summary->complete = gatherer.has_start && gatherer.has_end;
    summary->duration_ns = gatherer.to_ns - MIN_OF(gatherer.from_ns, gatherer.to_ns);
    return 0;
}

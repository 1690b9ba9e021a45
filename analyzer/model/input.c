#include "analyzer/model/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "format/port_reader.h"
#include "format/port_text.h"
#include "format/symbian/symbian.h"

enum {
    PIECE_BYTES = 256 << 10
};

struct input {
    int fd;
    uint64_t size;         /* 0 when unknown */
    struct buffer pending; /* read, and not yet decoded */
    bool ended;
    struct record_sink sink;
    const struct progress *progress;
    struct input_result *result;
};

static int cannot_read(struct error *err)
{
    const char *remedy = errno == EACCES ? "recordings are private: ask its owner for a copy"
                                         : "check the name and the folder";

    return error_set(err, "%s; %s", strerror(errno), remedy);
}

static int open_input(struct input *input, const char *path, struct error *err)
{
    const bool standard = strcmp(path, "-") == 0;
    struct stat status;

    if (standard ? fstat(STDIN_FILENO, &status) < 0 : stat(path, &status) < 0)
        return cannot_read(err);
    if (S_ISDIR(status.st_mode))
        return error_set(err, "this is a folder, not a recording; name a .dat file in it");
    if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode))
        return error_set(err, "this is a device, not a recording; name a .dat file, or save what "
                              "a port sends with 'piview receive'");
    input->size = S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
    input->fd =
        standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    return input->fd < 0 ? cannot_read(err) : 0;
}

/* Adds the next piece to what is pending, and notes the end of the input. */
static int read_piece(struct input *input, struct error *err)
{
    uint8_t *room = buffer_reserve(&input->pending, PIECE_BYTES);

    if (!room)
        return error_no_memory(err);
    const ssize_t size = file_read(input->fd, room, PIECE_BYTES);
    if (size < 0)
        return cannot_read(err);
    input->pending.size += (size_t)size;
    input->result->file_bytes += (size_t)size;
    input->ended = size < PIECE_BYTES;

    const struct progress *progress = input->progress;
    if (progress &&
        !progress->report(progress->context, "Reading", input->result->file_bytes, input->size))
        return error_set(err, "loading was cancelled");
    return 0;
}

static int refuse_other_kinds(const struct buffer *start, struct error *err)
{
    static const struct {
        const char *magic;
        const char *advice;
    } kinds[] = {
        { "PERFILE2",
          "this is a perf.data file; open it with 'perf report', or record with piprof" },
        { "2ELIFREP",
          "this is a perf.data file; open it with 'perf report', or record with piprof" },
        { "\177ELF", "this is a program, not a recording; record it with 'piprof run', or give it "
                     "to --symbols" },
        { "\037\213\010", "this is a gzip file; unpack it with gunzip first" },
        { "PK\003\004", "this is a zip archive; unpack it first" },
    };

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const size_t length = strlen(kinds[i].magic);
        if (start->size >= length && memcmp(start->bytes, kinds[i].magic, length) == 0)
            return error_set(err, "%s", kinds[i].advice);
    }
    return 0;
}

static int feed_all(struct input *input, struct reader *reader, struct error *err)
{
    for (;;) {
        if (reader_feed(reader, input->pending.bytes, input->pending.size, err) < 0)
            return -1;
        input->pending.size = 0;
        if (input->ended)
            return reader_finish(reader, err);
        if (read_piece(input, err) < 0)
            return -1;
    }
}

static int read_stream(struct input *input, struct error *err)
{
    struct reader *reader = reader_open(input->sink);
    const int result = reader ? feed_all(input, reader, err) : error_no_memory(err);

    if (result == 0)
        input->result->totals = reader_totals(reader);
    reader_close(reader);
    return result;
}

/* A terminal's log holds a recording as lines of text. */
struct log {
    struct reader *reader;
    size_t recordings;
};

static void *begin_logged(void *context, struct error *err)
{
    struct log *log = context;

    if (log->recordings++ == 0)
        return log->reader;
    error_set(err, "this log holds several recordings; separate them with 'piview receive FILE'");
    return NULL;
}

static int feed_logged(void *context, void *reader, const uint8_t *bytes, size_t size,
                       struct error *err)
{
    (void)context;
    return reader_feed(reader, bytes, size, err);
}

static int feed_log(struct input *input, struct port_reader *port, struct error *err)
{
    for (;;) {
        if (port_reader_feed(port, input->pending.bytes, input->pending.size, err) < 0)
            return -1;
        input->pending.size = 0;
        if (input->ended)
            return port_reader_finish(port, err);
        if (read_piece(input, err) < 0)
            return -1;
    }
}

static int read_log(struct input *input, struct error *err)
{
    struct log log = { .reader = reader_open(input->sink) };
    struct port_reader *port = port_reader_open(
        (struct port_sink){ .begin = begin_logged, .write = feed_logged, .context = &log });
    int result = log.reader && port ? feed_log(input, port, err) : error_no_memory(err);

    if (result == 0 && log.recordings == 0)
        result = error_set(err, "this log holds too little of a recording to be read; log the "
                                "console for longer, or use 'piview receive DEVICE'");
    if (result == 0)
        result = reader_finish(log.reader, err);
    if (result == 0)
        input->result->totals = reader_totals(log.reader);
    port_reader_close(port);
    reader_close(log.reader);
    return result;
}

static int read_any_format(struct input *input, struct error *err)
{
    const struct buffer *pending = &input->pending;

    if (read_piece(input, err) < 0)
        return -1;
    if (reader_recognises(pending->bytes, pending->size))
        return read_stream(input, err);
    if (refuse_other_kinds(pending, err) < 0)
        return -1;

    /* The original's format has no magic number, so it is judged whole. */
    while (!input->ended && input->size <= SYMBIAN_MAX_FILE_BYTES &&
           pending->size <= SYMBIAN_MAX_FILE_BYTES) {
        if (read_piece(input, err) < 0)
            return -1;
    }
    if (port_text_recognises(pending->bytes, pending->size))
        return read_log(input, err);
    if (input->ended && symbian_recognises(pending->bytes, pending->size))
        return symbian_read(pending->bytes, pending->size, input->sink, &input->result->totals,
                            err);
    /* It may be ours with a damaged start. */
    return read_stream(input, err);
}

int input_read(const char *path, struct record_sink sink, const struct progress *progress,
               struct input_result *result, struct error *err)
{
    struct input input = { .fd = -1, .sink = sink, .progress = progress, .result = result };

    *result = (struct input_result){ 0 };
    const bool failed = open_input(&input, path, err) < 0 || read_any_format(&input, err) < 0;
    file_close(&input.fd);
    buffer_deinit(&input.pending);
    return failed ? error_prefix(err, "%s", strcmp(path, "-") == 0 ? "standard input" : path) : 0;
}

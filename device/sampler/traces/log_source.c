#include "device/sampler/traces/log_source.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "device/sampler/named_file.h"
#include "device/sampler/traces/log_kernel.h"

enum {
    LINE_BYTES = 2048,
    CHUNK_BYTES = 16 << 10,
    MOST_CHUNKS = 8, /* in one reading */
    MOST_LAST_READINGS = 64,
    TAIL_BYTES = 32,
};

/* One file that has, or had, the log's name. */
struct log_file {
    int fd;
    int watch;
    struct stat status;
    uint64_t offset;
    char tail[TAIL_BYTES]; /* what was read last, to tell a rewritten file from a longer one */
    size_t tail_size;
    char line[LINE_BYTES];
    size_t length;
    bool is_cut;
    bool skips_line; /* its start is from before the recording */
};

struct log_source {
    const struct trace_host *host;
    struct log_waits waits;
    struct named_file name;
    bool watches_folder;
    struct log_file current;
    struct log_file rotated; /* its writer goes on with it until it is told to reopen */
    struct log_marks marks;
    struct log_kernel kernel;
};

/* Lines of text */

/* Leaves out a byte-order mark and colours, and makes tabs blanks. */
static char *plain_text(char *line)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    char *out = line;
    const char *at = line + (text_starts_with(line, byte_order_mark) ? strlen(byte_order_mark) : 0);

    for (; *at; at++) {
        const size_t colour = text_starts_with(at, "\033[") ? 2 + strspn(at + 2, "0123456789;") : 0;
        if (colour > 0 && (at[colour] == 'm' || at[colour] == 'K'))
            at += colour;
        else
            *out++ = *at == '\t' ? ' ' : *at;
    }
    *out = '\0';
    return text_trim(line);
}

static void end_line(struct log_source *source, struct log_file *file)
{
    file->line[file->length] = '\0';
    if (file->is_cut)
        text_copy(file->line + file->length - strlen("..."), sizeof "...", "...");

    const char *text = plain_text(file->line);
    if (*text && !file->skips_line && log_marks_admit(&source->marks)) {
        const struct log_line line =
            log_line_parse(text, source->marks.arrival, source->host->journal->start_ns);
        log_marks_put(&source->marks, line.time_ns, line.pid, line.text);
    }
    file->length = 0;
    file->is_cut = file->skips_line = false;
}

static void take_bytes(struct log_source *source, struct log_file *file, const char *bytes,
                       size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '\n' || bytes[i] == '\r')
            end_line(source, file);
        else if (file->length == LINE_BYTES - 1)
            file->is_cut = true;
        else if (bytes[i] != '\0') /* a writer that missed a truncation leaves a hole */
            file->line[file->length++] = bytes[i];
    }
}

static void remember_tail(struct log_file *file, const char *bytes, size_t size)
{
    file->tail_size = MIN_OF(size, sizeof file->tail);
    memcpy(file->tail, bytes + size - file->tail_size, file->tail_size);
}

static void start_at_end(struct log_file *file)
{
    const uint64_t size = (uint64_t)file->status.st_size;
    const size_t wanted = (size_t)MIN_OF(size, sizeof file->tail);

    file->offset = size;
    if (wanted > 0 &&
        file_read_at(file->fd, file->tail, wanted, size - wanted) == (ssize_t)wanted) {
        file->tail_size = wanted;
        file->skips_line = file->tail[wanted - 1] != '\n';
    }
}

static void rewind_if_truncated(struct log_source *source, struct log_file *file)
{
    char tail[TAIL_BYTES];
    const ssize_t size =
        file_read_at(file->fd, tail, file->tail_size, file->offset - file->tail_size);

    if (size < 0 ||
        (size == (ssize_t)file->tail_size && memcmp(tail, file->tail, file->tail_size) == 0))
        return;
    end_line(source, file);
    file->tail_size = 0;
    file->offset = (uint64_t)MAX_OF(lseek(file->fd, 0, SEEK_DATA), 0);
}

static bool read_text(struct log_source *source, struct log_file *file)
{
    const bool is_regular = S_ISREG(file->status.st_mode);
    char chunk[CHUNK_BYTES];

    if (is_regular)
        rewind_if_truncated(source, file);
    for (int chunks = 0; chunks < MOST_CHUNKS; chunks++) {
        const ssize_t size = is_regular ? pread(file->fd, chunk, sizeof chunk, (off_t)file->offset)
                                        : read(file->fd, chunk, sizeof chunk);
        log_marks_note_arrival(&source->marks);
        if (size == 0 && !is_regular) /* the last writer has left */
            end_line(source, file);
        if (size <= 0)
            return false;
        file->offset += (uint64_t)size;
        remember_tail(file, chunk, (size_t)size);
        take_bytes(source, file, chunk, (size_t)size);
    }
    return true;
}

/* Files */

static int watch_descriptor(const struct log_source *source, int fd, uint32_t events)
{
    char path[40];

    text_format(path, sizeof path, "/proc/self/fd/%d", fd);
    return inotify_add_watch(source->waits.inotify_fd, path, events | IN_MASK_ADD);
}

static void close_file(const struct log_source *source, struct log_file *file)
{
    if (file->watch >= 0)
        inotify_rm_watch(source->waits.inotify_fd, file->watch);
    file_close(&file->fd);
    *file = (struct log_file){ .fd = -1, .watch = -1 };
}

/* Takes `fd` over. */
static void adopt_file(struct log_source *source, int fd)
{
    struct log_file *file = &source->current;
    /* Edge-triggered, since a FIFO without a writer is always ready. */
    struct epoll_event event = { .events = EPOLLIN | EPOLLET };

    *file = (struct log_file){ .fd = fd, .watch = -1 };
    fstat(fd, &file->status);
    if (S_ISREG(file->status.st_mode))
        file->watch = watch_descriptor(source, fd, IN_MODIFY);
    else
        epoll_ctl(source->waits.epoll_fd, EPOLL_CTL_ADD, fd, &event);
}

static bool read_file(struct log_source *source, struct log_file *file)
{
    if (file->fd < 0)
        return false;
    return S_ISCHR(file->status.st_mode)
               ? log_kernel_read(&source->kernel, file->fd, &source->marks)
               : read_text(source, file);
}

static bool is_same_file(const struct log_file *file, const struct stat *status)
{
    return file->fd >= 0 && file->status.st_dev == status->st_dev &&
           file->status.st_ino == status->st_ino;
}

/* Returns whether another file has taken the name. */
static bool follow_name(struct log_source *source)
{
    struct log_file *current = &source->current;
    struct stat status;
    struct error err;

    if (S_ISCHR(current->status.st_mode) || !named_file_status(&source->name, &status) ||
        is_same_file(current, &status))
        return false;
    if (is_same_file(&source->rotated, &status)) {
        const struct log_file returned = source->rotated;
        source->rotated = *current;
        *current = returned;
        return true;
    }

    const int fd = named_file_open(&source->name, NAMED_LOG);
    if (fd < 0) {
        if (errno != ENOENT &&
            named_file_explain(&source->name, NAMED_LOG, source->host->journal, &err) < 0)
            journal_notice(source->host->journal, "%s", err.message);
        return false;
    }
    end_line(source, &source->rotated);
    close_file(source, &source->rotated);
    source->rotated = *current;
    adopt_file(source, fd);
    return true;
}

/* Holding a deleted file open would keep its space on the flash. */
static void drop_if_deleted(struct log_source *source, struct log_file *file)
{
    struct stat status;

    if (file->fd >= 0 && fstat(file->fd, &status) == 0 && status.st_nlink == 0) {
        end_line(source, file);
        close_file(source, file);
    }
}

bool log_source_read(struct log_source *source)
{
    bool has_more = read_file(source, &source->rotated);

    if (!has_more)
        drop_if_deleted(source, &source->rotated);
    has_more |= read_file(source, &source->current);
    if (!has_more && follow_name(source))
        has_more = read_file(source, &source->current);
    log_marks_count_losses(&source->marks);
    return has_more;
}

void log_source_finish(struct log_source *source)
{
    bool has_more = true;

    for (int i = 0; has_more && i < MOST_LAST_READINGS; i++)
        has_more = log_source_read(source);
    if (has_more) {
        source->marks.lost_lines++; /* at the least */
    } else {
        end_line(source, &source->rotated);
        end_line(source, &source->current);
    }
    log_marks_count_losses(&source->marks);
}

bool log_source_is_unwatched(const struct log_source *source)
{
    const struct log_file *file = &source->current;

    return file->fd < 0 ? !source->watches_folder
                        : S_ISREG(file->status.st_mode) && file->watch < 0;
}

static int open_first_file(struct log_source *source, const char *path, struct error *err)
{
    if (named_file_init(&source->name, path, err) < 0)
        return -1;

    const int fd = named_file_open(&source->name, NAMED_LOG);
    if (fd < 0 && named_file_explain(&source->name, NAMED_LOG, source->host->journal, err) < 0)
        return -1;
    if (fd >= 0)
        adopt_file(source, fd);
    if (S_ISCHR(source->current.status.st_mode)) {
        log_kernel_start(&source->kernel, fd, &source->marks);
        return 0;
    }
    if (S_ISREG(source->current.status.st_mode))
        start_at_end(&source->current);
    source->watches_folder =
        watch_descriptor(source, source->name.folder_fd, IN_CREATE | IN_MOVED_TO) >= 0;
    return 0;
}

struct log_source *log_source_open(const struct trace_host *host, const char *path,
                                   struct log_waits waits, struct error *err)
{
    struct log_source *source = calloc(1, sizeof *source);

    if (!source) {
        error_no_memory(err);
        return NULL;
    }
    source->host = host;
    source->waits = waits;
    source->marks = (struct log_marks){ .host = host, .path = source->name.path };
    source->current = source->rotated = (struct log_file){ .fd = -1, .watch = -1 };
    if (open_first_file(source, path, err) < 0) {
        log_source_close(source);
        return NULL;
    }
    return source;
}

void log_source_close(struct log_source *source)
{
    if (!source)
        return;
    close_file(source, &source->current);
    close_file(source, &source->rotated);
    named_file_deinit(&source->name);
    free(source);
}

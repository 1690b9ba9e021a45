#include "device/sampler/traces/log_kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

enum {
    MOST_RECORD_BYTES = 16 << 10, /* the kernel's own bound is 8 KB */
    MOST_DRIFT_DIVISOR = 5000,    /* between its two clocks */
};

/* Its clock may be seconds away from the monotonic one. No line arrives before it is written, so
 * the least lag that has been seen is the best measure of the difference. */
static void learn_clock(struct log_kernel *log, uint64_t newest_ns, uint64_t now_ns)
{
    const int64_t lag_ns = (int64_t)(now_ns - newest_ns);
    const int64_t drift_ns = (int64_t)((now_ns - log->offset_taken_ns) / MOST_DRIFT_DIVISOR);

    log->clock_offset_ns =
        log->offset_taken_ns == 0 ? lag_ns : MIN_OF(lag_ns, log->clock_offset_ns + drift_ns);
    log->offset_taken_ns = now_ns;
}

bool log_kernel_read(struct log_kernel *log, int fd, struct log_marks *marks)
{
    char records[2 * MOST_RECORD_BYTES];
    struct kernel_line lines[256];
    size_t used = 0;
    size_t count = 0;
    bool has_more = true;

    while (has_more && count < COUNT_OF(lines) && used < MOST_RECORD_BYTES) {
        const ssize_t size = read(fd, records + used, MOST_RECORD_BYTES - 1);
        /* EPIPE tells of lines that were overwritten, which the sequence numbers count. */
        has_more = size > 0 || (size < 0 && errno == EPIPE);
        if (size <= 0)
            continue;
        records[used + (size_t)size] = '\0';
        count += log_line_parse_kernel(records + used, &lines[count]);
        used += (size_t)size + 1;
    }
    log_marks_note_arrival(marks);
    if (count > 0)
        learn_clock(log, lines[count - 1].clock_ns, marks->arrival.monotonic_ns);
    for (const struct kernel_line *line = lines; line < lines + count; line++) {
        const int64_t time_ns = (int64_t)line->clock_ns + log->clock_offset_ns;
        if (log->next_sequence != 0 && line->sequence > log->next_sequence)
            marks->lost_lines += line->sequence - log->next_sequence;
        log->next_sequence = line->sequence + 1;
        if (log_marks_admit(marks))
            log_marks_put(marks, (uint64_t)MAX_OF(time_ns, 0), line->pid, line->text);
    }
    return has_more;
}

/* A line of our own, at debug level, shows the lag at once. Without the right to write one, the
 * first lines may be placed late. */
void log_kernel_start(struct log_kernel *log, int fd, struct log_marks *marks)
{
    static const char line[] = "<15>piprof: reading the clock of this log\n";

    lseek(fd, 0, SEEK_END);
    int writer = file_reopen(fd, O_WRONLY);
    if (writer >= 0 && file_write_all(writer, line, strlen(line)) == 0)
        log_kernel_read(log, fd, marks); /* the journal takes no mark before the recording begins */
    file_close(&writer);
}

#include "device/sampler/traces/log_marks.h"

enum {
    MOST_LINES_PER_SECOND = 10000
};

void log_marks_put(struct log_marks *marks, uint64_t time_ns, uint32_t pid, const char *text)
{
    struct journal *journal = marks->host->journal;
    struct record record = { .type = RECORD_MARK };

    record.mark = (struct record_mark){ journal_time(journal, time_ns), marks->path, pid, text };
    journal_put(journal, &record);
}

bool log_marks_admit(struct log_marks *marks)
{
    const uint64_t second = marks->arrival.monotonic_ns / NS_PER_S;

    if (second != marks->second)
        marks->lines_in_second = 0;
    marks->second = second;
    if (marks->lines_in_second == MOST_LINES_PER_SECOND) {
        marks->lost_lines++;
        return false;
    }
    marks->lines_in_second++;
    return true;
}

void log_marks_count_losses(struct log_marks *marks)
{
    trace_lose(marks->host, marks->lost_lines, marks->arrival.monotonic_ns);
    if (marks->lost_lines > 0)
        journal_notice(marks->host->journal,
                       "%s has more lines than can be kept, at most %d a second; make it quieter",
                       marks->path, MOST_LINES_PER_SECOND);
    marks->lost_lines = 0;
}

void log_marks_note_arrival(struct log_marks *marks)
{
    marks->arrival = (struct log_arrival){ clock_now_ns(), clock_read_ns(CLOCK_REALTIME) };
}

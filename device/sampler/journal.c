#include "device/sampler/journal.h"

#include <stdarg.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

enum {
    NOTICE_BYTES = 1024
};

static void put_notice(struct journal *journal, const char *text, size_t length)
{
    char line[NOTICE_BYTES];
    struct record record = { .type = RECORD_NOTICE };

    text_format(line, sizeof line, "%.*s", (int)length, text);
    record.notice = (struct record_notice){ journal_time(journal, clock_now_ns()), line };
    journal_put(journal, &record);
}

void journal_begin(struct journal *journal, const struct record_header *header,
                   const struct record_start *start)
{
    struct record record = { .type = RECORD_HEADER, .header = *header };

    journal->start_ns = clock_now_ns();
    record.header.wall_start_us = clock_read_ns(CLOCK_REALTIME) / NS_PER_US;
    record.header.boot_start_us = journal->start_ns / NS_PER_US;
    journal_put(journal, &record);
    journal_put(journal, &(struct record){ .type = RECORD_START, .start = *start });

    for (const char *line = journal->notices; *line; line += strcspn(line, "\n") + 1)
        put_notice(journal, line, strcspn(line, "\n"));
}

uint64_t journal_time(const struct journal *journal, uint64_t monotonic_ns)
{
    if (journal->start_ns == 0 || monotonic_ns < journal->start_ns)
        return 0;
    return monotonic_ns - journal->start_ns;
}

void journal_put(struct journal *journal, const struct record *record)
{
    if (journal->start_ns == 0 || journal->failed)
        return;
    journal->records++;
    journal->failed = journal->sink.put(journal->sink.context, record, &journal->failure) < 0;
}

void journal_loss(struct journal *journal, const struct record_loss *loss)
{
    if (journal->start_ns == 0)
        return;
    if (loss->kind == LOSS_RING || loss->kind == LOSS_QUEUE || loss->kind == LOSS_THROTTLED)
        journal->lost_samples += loss->count;
    journal_put(journal, &(struct record){ .type = RECORD_LOSS, .loss = *loss });
}

void journal_notice(struct journal *journal, const char *format, ...)
{
    char line[NOTICE_BYTES];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof line - 1, format, arguments);
    va_end(arguments);
    text_clean(line);

    const size_t length = strlen(line);
    text_append(line, sizeof line, "\n");
    if (strstr(journal->notices, line))
        return;
    /* One that the list has no room for is still stored. */
    if (strlen(journal->notices) + length + 1 < sizeof journal->notices)
        text_append(journal->notices, sizeof journal->notices, "%s", line);
    put_notice(journal, line, length);
}

void journal_fail(struct journal *journal, const struct error *err)
{
    if (!journal->failed)
        journal->failure = *err;
    journal->failed = true;
}

void journal_fail_memory(struct journal *journal)
{
    struct error err;

    error_no_memory(&err);
    journal_fail(journal, &err);
}

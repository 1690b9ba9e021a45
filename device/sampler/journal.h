/* Where every part of the sampler puts its records, losses and warnings. One thread uses it. */
#ifndef DEVICE_SAMPLER_JOURNAL_H
#define DEVICE_SAMPLER_JOURNAL_H

#include "format/record.h"

enum {
    JOURNAL_NOTICE_BYTES = 4096
};

/* A zeroed journal with its sink set is ready. */
struct journal {
    struct record_sink sink;
    uint64_t start_ns; /* the monotonic time of the recording's time 0; 0 until it begins */
    uint64_t records;
    uint64_t lost_samples;
    char notices[JOURNAL_NOTICE_BYTES]; /* each ends with a newline */
    /* The first failure sticks and ends the recording, so that callers need not check. */
    bool failed;
    struct error failure;
};

/* Time 0 is now: puts the header, the start and the notices so far. */
void journal_begin(struct journal *journal, const struct record_header *header,
                   const struct record_start *start);

/* A monotonic time as recordings count it; 0 for any time before the start. */
uint64_t journal_time(const struct journal *journal, uint64_t monotonic_ns);
/* Does nothing before journal_begin. */
void journal_put(struct journal *journal, const struct record *record);
void journal_loss(struct journal *journal, const struct record_loss *loss);
/* Warns the user and stores the warning; the same text is given only once. */
void journal_notice(struct journal *journal, const char *format, ...) PRINTF_LIKE(2);
void journal_fail(struct journal *journal, const struct error *err);
void journal_fail_memory(struct journal *journal);

#endif

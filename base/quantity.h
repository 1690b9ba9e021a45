/* Numbers, times and sizes as people type and read them, whatever the locale. */
#ifndef BASE_QUANTITY_H
#define BASE_QUANTITY_H

#include <stdbool.h>
#include <stdint.h>

/* Each parser takes all of `text`, and returns false for anything else or on overflow. */

/* Decimal digits alone. A failure leaves `count` as it was. */
bool quantity_parse_count(const char *text, uint64_t *count);
/* "250ms", "1.5s", "2m", "1h"; a bare number is seconds. */
bool quantity_parse_time(const char *text, uint64_t *time_ns);
/* "512k", "1.5MB", "2GiB", in powers of 1024; a bare number is bytes. */
bool quantity_parse_size(const char *text, uint64_t *bytes);

/* Returned by value, so that `quantity_size(n).text` can be an argument of printf. */
struct quantity_text {
    char text[32];
};

/* "84,120" */
struct quantity_text quantity_count(uint64_t count);
/* "512 B", "61.2 KB" */
struct quantity_text quantity_size(uint64_t bytes);
/* "0:42", "1:02:03" */
struct quantity_text quantity_clock(uint64_t time_ns);

#endif

/* Errors travel upwards in a buffer that the caller supplies; only the top displays them.
 * A message is one line: what failed, on what, and what to try. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

struct error {
    char message[1024];
};

/* All three keep errno and return -1, so that `return error_set(...)` reports failure. */
int error_set(struct error *err, const char *format, ...) PRINTF_LIKE(2);
/* Turns the message into "PREFIX: message". */
int error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2);
int error_no_memory(struct error *err);

#endif

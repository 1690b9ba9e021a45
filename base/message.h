/* What the commands tell the user on standard error: one cleaned line, led by the program's name.
 * Only the top of a program calls these. */
#ifndef BASE_MESSAGE_H
#define BASE_MESSAGE_H

#include "base/error.h"

/* "piprof: TEXT" */
void message_print(const char *format, ...) PRINTF_LIKE(1);
/* "piprof: warning: TEXT" */
void message_warn(const char *format, ...) PRINTF_LIKE(1);
/* Prints the error and returns `status`, for `return message_fail(STATUS_FAILED, &err)`. */
int message_fail(int status, const struct error *err);
/* Flushes standard output. Returns `status`, or a failure when the output could not be written. */
int message_finish_output(int status);

#endif

#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

int error_set(struct error *err, const char *format, ...)
{
    const int saved_errno = errno;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    errno = saved_errno;
    return -1;
}

int error_prefix(struct error *err, const char *format, ...)
{
    const int saved_errno = errno;
    const struct error cause = *err;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    text_append(err->message, sizeof err->message, ": %s", cause.message);
    errno = saved_errno;
    return -1;
}

int error_no_memory(struct error *err)
{
    return error_set(err, "out of memory; close other programs and try again");
}

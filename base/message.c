#include "base/message.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "base/version.h"

__attribute__((format(printf, 2, 0))) static void print_line(const char *kind, const char *format,
                                                             va_list arguments)
{
    char line[4096];

    vsnprintf(line, sizeof line, format, arguments);
    text_clean(line);
    fprintf(stderr, "%s: %s%s\n", program_invocation_short_name, kind, line);
}

void message_print(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_line("", format, arguments);
    va_end(arguments);
}

void message_warn(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_line("warning: ", format, arguments);
    va_end(arguments);
}

int message_fail(int status, const struct error *err)
{
    message_print("%s", err->message);
    return status;
}

int message_finish_output(int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    message_print("cannot write the output: %s; send it somewhere with room", strerror(errno));
    return STATUS_FAILED;
}

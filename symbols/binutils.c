#include "symbols/binutils.h"

#include <stdarg.h>

/* The libraries would print their complaints about a broken file over the screen. */
static void ignore_error(const char *format, va_list arguments)
{
    (void)format;
    (void)arguments;
}

static void ignore_assertion(const char *format, const char *version, const char *file, int line)
{
    (void)format;
    (void)version;
    (void)file;
    (void)line;
}

bool binutils_start(void)
{
    static bool started;

    if (!started && bfd_init() == BFD_INIT_MAGIC) {
        started = true;
        bfd_set_error_handler(ignore_error);
        bfd_set_assert_handler(ignore_assertion);
    }
    return started;
}

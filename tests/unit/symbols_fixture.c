#include "tests/unit/symbols_fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

static char folder[32];

static int run(struct buffer *output, const char *command)
{
    struct buffer ignored = { 0 };
    FILE *pipe = popen(command, "r"); // NOLINT(cert-env33-c): the tests drive the toolchain

    assert_non_null(pipe);
    assert_int_equal(file_read_all(fileno(pipe), SIZE_MAX / 2, output ? output : &ignored), 0);
    buffer_deinit(&ignored);
    return pclose(pipe);
}

void symbols_shell(struct buffer *output, const char *format, ...)
{
    char command[2048];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);
    if (run(output, command) != 0)
        fail_msg("failed: %s", command);
}

void symbols_need(const char *program)
{
    char command[128];

    text_format(command, sizeof command, "command -v %s", program);
    if (run(NULL, command) != 0) {
        print_message("%s is not installed\n", program);
        skip();
    }
}

int symbols_set_up(void **state)
{
    text_copy(folder, sizeof folder, "/tmp/pi-symbols-XXXXXX");
    unsetenv("DEBUGINFOD_URLS");
    *state = resolver_open();
    return *state && mkdtemp(folder) ? chdir(folder) : -1;
}

int symbols_tear_down(void **state)
{
    const int result = chdir("/");

    resolver_close(*state);
    symbols_shell(NULL, "rm -r %s", folder);
    return result;
}

void symbols_write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");

    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

void symbols_add_rom(struct resolver *resolver, const char *path, const char *text)
{
    struct error err;

    if (text)
        symbols_write_file(path, text);
    if (resolver_add_rom(resolver, path, &err) < 0)
        fail_msg("%s", err.message);
}

const char *symbols_name_at(struct resolver *resolver, uint32_t binary, uint64_t offset)
{
    struct resolver_function function;

    return resolver_find(resolver, binary, offset, &function) ? function.name : "?";
}

bool symbols_warned(const struct resolver *resolver, const char *phrase)
{
    for (size_t i = 0; resolver_warning(resolver, i); i++) {
        if (strstr(resolver_warning(resolver, i), phrase))
            return true;
    }
    return false;
}

bool symbols_tried(struct resolver *resolver, uint32_t binary, const char *phrase)
{
    const struct resolver_account account = resolver_account(resolver, binary);

    for (size_t i = 0; i < account.attempt_count; i++) {
        if (strstr(account.attempts[i].outcome, phrase))
            return true;
    }
    return false;
}

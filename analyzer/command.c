#include "analyzer/command.h"

#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/model/traces.h"
#include "base/clock.h"
#include "base/message.h"

#define PROGRESS_DELAY_NS (500 * NS_PER_MS)
#define PROGRESS_STEP_NS (100 * NS_PER_MS)

enum {
    PROGRESS_COLUMNS = 30
};

int command_misused(const char *format, ...)
{
    va_list arguments;
    struct error err;

    va_start(arguments, format);
    vsnprintf(err.message, sizeof err.message, format, arguments);
    va_end(arguments);
    return message_fail(STATUS_USAGE, &err);
}

int command_out_of_memory(void)
{
    struct error err;

    error_no_memory(&err);
    return message_fail(STATUS_FAILED, &err);
}

const char *invocation_value(const struct invocation *invocation, const char *name)
{
    for (size_t i = invocation->options.count; i > 0; i--) {
        const struct given_option *given = &invocation->options.items[i - 1];
        if (strcmp(given->option->name, name) == 0)
            return given->value;
    }
    return NULL;
}

static int add_source(struct profile *profile, const struct given_option *given, struct error *err)
{
    const char *name = given->option->name;

    if (strcmp(name, "rom") == 0)
        return profile_add_symbols(profile, SOURCE_ROM, given->value, err);
    if (strcmp(name, "sysroot") == 0)
        return profile_add_symbols(profile, SOURCE_SYSROOT, given->value, err);
    if (strcmp(name, "symbols") == 0)
        return profile_add_symbols(profile, SOURCE_SYMBOLS, given->value, err);
    if (strcmp(name, "source-map") == 0)
        return profile_add_source_map(profile, given->value, err);
    if (strcmp(name, "key-map") == 0)
        return profile_add_key_map(profile, given->value, err);
    return 0;
}

struct profile *invocation_profile(const struct invocation *invocation)
{
    struct profile *profile = profile_open();
    struct error err;
    int result = profile ? 0 : error_no_memory(&err);

    for (size_t i = 0; result == 0 && i < invocation->options.count; i++)
        result = add_source(profile, &invocation->options.items[i], &err);
    if (result == 0)
        return profile;
    message_fail(STATUS_FAILED, &err);
    profile_close(profile);
    return NULL;
}

struct meter {
    uint64_t due_ns;
    bool shown;
};

static bool show_progress(void *context, const char *stage, uint64_t done, uint64_t total)
{
    struct meter *meter = context;
    const uint64_t now_ns = clock_now_ns();

    if (now_ns >= meter->due_ns && total > 0) {
        fprintf(stderr, "\r%3.0f%% %-*s", 100.0 * (double)done / (double)total,
                PROGRESS_COLUMNS - 5, stage);
        meter->due_ns = now_ns + PROGRESS_STEP_NS;
        meter->shown = true;
    }
    return true;
}

struct profile *invocation_load(const struct invocation *invocation, size_t first, size_t count)
{
    struct profile *profile = invocation_profile(invocation);
    struct meter meter = { .due_ns = clock_now_ns() + PROGRESS_DELAY_NS };
    const struct progress progress = { show_progress, &meter };
    struct error err;
    int result = 0;

    for (size_t i = first; profile && result == 0 && i < first + count; i++)
        result = profile_load(profile, invocation->operands.items[i],
                              isatty(STDERR_FILENO) ? &progress : NULL, &err);
    if (meter.shown)
        fprintf(stderr, "\r%*s\r", PROGRESS_COLUMNS, "");
    if (result == 0)
        return profile;
    message_fail(STATUS_FAILED, &err);
    profile_close(profile);
    return NULL;
}

static void print_warning(void *context, const char *text)
{
    (void)context;
    message_warn("%s", text);
}

void invocation_finish(struct profile *profile)
{
    if (!profile)
        return;
    fflush(stdout);
    profile_warnings(profile, print_warning, NULL);
    profile_close(profile);
}

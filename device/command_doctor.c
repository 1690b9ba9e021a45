/* piprof doctor: what this device can record, and the remedy for each thing that it cannot. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/array.h"
#include "base/message.h"
#include "base/quantity.h"
#include "base/text.h"
#include "base/version.h"
#include "device/command.h"
#include "device/sampler/abilities.h"
#include "device/sampler/device_info.h"
#include "device/sampler/traces.h"

enum {
    INDENT = 5,
    USUAL_COLUMNS = 80,
    FEWEST_COLUMNS = 20,
    MOST_COLUMNS = 100,
};

static const char output_check[] = "output";

static const struct sampler_check {
    const char *name;
    const char *title;
    int (*probe)(struct error *answer);
} sampler_checks[] = {
    { "run", "a command that piprof starts", ability_run },
    { "pid", "a process that is running", ability_attach },
    { "perf", "sampling through perf events", ability_perf },
    { "system", "the whole system", ability_system },
    { "kernel", "time in the kernel", ability_kernel },
    { "kernel-names", "the kernel's function names", ability_kernel_names },
    { "calls", "call stacks", ability_calls },
    { "off-cpu", "where threads wait", ability_off_cpu },
    { "heap", "allocations and leaks", ability_preload },
    { "instrument", "exact calls of instrumented programs", ability_preload },
    { "coverage", "which instrumented functions run", ability_preload },
    { "count", "calls of functions and system calls", ability_count },
};

/* The checks: the samplers', the traces', and the output's. */

static size_t check_count(void)
{
    return COUNT_OF(sampler_checks) + traces_count() + 1;
}

static const char *check_name(size_t index)
{
    if (index < COUNT_OF(sampler_checks))
        return sampler_checks[index].name;
    return index + 1 < check_count() ? traces_name(index - COUNT_OF(sampler_checks)) : output_check;
}

static int probe_output(const struct settings *settings, struct error *answer)
{
    const char *dir = settings->dir[0] ? settings->dir : ".";
    const char *name = settings->dir[0] ? settings->dir : "this folder";
    struct statvfs disk;
    char inside[PATH_MAX];

    text_format(inside, sizeof inside, "%s/.", dir);
    if (access(inside, W_OK | X_OK) < 0 || statvfs(dir, &disk) < 0)
        return error_set(answer, "cannot write in %s (%s); use --dir DIR, or stream with --port",
                         name, strerror(errno));

    const uint64_t blocks = geteuid() == 0 ? disk.f_bfree : disk.f_bavail;
    if (blocks == 0 && disk.f_blocks > 0)
        return error_set(answer, "the disk of %s is full; free some space, or use --dir or --port",
                         name);
    text_format(answer->message, sizeof answer->message, "%s free in %s",
                quantity_size(blocks * disk.f_frsize).text, name);
    return 1;
}

/* Returns as traces_probe does. */
static int probe(size_t index, const struct settings *settings, struct error *answer)
{
    if (index < COUNT_OF(sampler_checks))
        return sampler_checks[index].probe(answer) < 0 ? -1 : 1;
    if (index + 1 < check_count())
        return traces_probe(index - COUNT_OF(sampler_checks), settings, answer);
    return probe_output(settings, answer);
}

/* Printing */

static size_t line_width(void)
{
    struct winsize size = { 0 };

    if (!isatty(STDOUT_FILENO))
        return SIZE_MAX;
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return (size_t)MIN_OF(size.ws_col >= FEWEST_COLUMNS ? size.ws_col : USUAL_COLUMNS,
                          MOST_COLUMNS) -
           INDENT - 1;
}

/* On a terminal, lines break between words. */
static void print_indented(const char *margin, char *text)
{
    const size_t width = line_width();

    text_clean(text);
    while (*text) {
        size_t length = strcspn(text, " ");
        while (text[length] && length + 1 + strcspn(text + length + 1, " ") <= width)
            length += 1 + strcspn(text + length + 1, " ");
        printf("%-*s%.*s\n", INDENT, margin, (int)length, text);
        text += length + strspn(text + length, " ");
        margin = "";
    }
}

/* In a message, the remedy follows the first semicolon that is not in parentheses. */
static char *cut_remedy(char *message)
{
    int depth = 0;

    for (char *at = message; *at; at++) {
        depth += (*at == '(') - (*at == ')');
        if (depth <= 0 && text_starts_with(at, "; ")) {
            *at = '\0';
            return at + strlen("; ");
        }
    }
    return NULL;
}

static void print_field(const char *margin, const char *label, const char *first,
                        const char *second)
{
    char line[sizeof(struct error) + 128];

    text_format(line, sizeof line, "%s: %s%s%s", label, first, *first && *second ? ", " : "",
                second);
    print_indented(margin, line);
}

/* Returns false for what the device cannot do. */
static bool run_check(size_t index, const struct settings *settings, bool was_asked_for)
{
    const char *title = index < COUNT_OF(sampler_checks) ? sampler_checks[index].title : "";
    struct error answer = { "" };
    const int result = probe(index, settings, &answer);

    if (result > 0)
        print_field("yes", check_name(index), title, answer.message);
    else if (result == 0 && was_asked_for)
        print_field("yes", check_name(index), "these settings ask nothing of the device", "");
    if (result >= 0)
        return true;

    const char *remedy = cut_remedy(answer.message);
    print_field("NO", check_name(index), *title ? title : answer.message, "");
    if (*title)
        print_field("", "Cause", answer.message, "");
    if (remedy)
        print_field("", "Remedy", remedy, "");
    return false;
}

static void print_heading(void)
{
    struct device_info device;
    char line[512];

    device_info_read(&device);
    text_format(line, sizeof line, "Linux %s, %s, %u CPU%s, as %s", device.kernel_release,
                device.arch, (unsigned)device.cpus, device.cpus == 1 ? "" : "s",
                geteuid() == 0 ? "root" : "an ordinary user");
    text_clean(line);
    printf("%s\n\n", line);
}

/* The command */

/* A sampler's check hides a trace of the same name. check_count() for an unknown name. */
static size_t find_check(const char *name)
{
    size_t index = 0;

    while (index < check_count() && strcmp(check_name(index), name) != 0)
        index++;
    return index;
}

static int refuse_name(const char *name)
{
    char names[512] = "";

    for (size_t i = 0; i < check_count(); i++) {
        if (find_check(check_name(i)) == i)
            text_append(names, sizeof names, " %s", check_name(i));
    }
    message_print("there is no check '%s'; give any of:%s", name, names);
    return STATUS_USAGE;
}

static int doctor(struct invocation *invocation)
{
    bool all_pass = true;

    if (invocation->word_count == 0) {
        print_heading();
        for (size_t i = 0; i < check_count(); i++) {
            if (find_check(check_name(i)) == i)
                run_check(i, &invocation->settings, false);
        }
        return STATUS_DONE;
    }
    for (char **word = invocation->words; *word; word++) {
        if (find_check(*word) == check_count())
            return refuse_name(*word);
    }
    for (char **word = invocation->words; *word; word++)
        all_pass &= run_check(find_check(*word), &invocation->settings, true);
    return all_pass ? STATUS_DONE : STATUS_FAILED;
}

const struct command command_doctor = {
    .name = "doctor",
    .usage = "[OPTIONS] [CHECK..]",
    .summary = "List what this device can record, with remedies; fail if a named check does",
    .most_words = SIZE_MAX,
    .takes_settings = true,
    .run = doctor,
};

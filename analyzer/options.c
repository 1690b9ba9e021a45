#include "analyzer/options.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/quantity.h"
#include "base/text.h"
#include "format/limits.h"

enum {
    HELP_COLUMN = 26
};

/* An option of several commands. */
struct shared_option {
    struct command_option option;
    const char *heading; /* set in the first of a part of the help */
    unsigned group;      /* enum shared_options */
    int (*take)(struct invocation *, const struct shared_option *, const char *value,
                struct error *);
    int which; /* the key or the kind of transform */
};

static int check_source_map(struct invocation *invocation, const struct shared_option *shared,
                            const char *value, struct error *err)
{
    (void)invocation;
    (void)shared;
    return profile_check_source_map(value, err);
}

static int take_time(struct invocation *invocation, const struct shared_option *shared,
                     const char *value, struct error *err)
{
    const bool is_end = shared->which != 0;
    uint64_t *time_ns = is_end ? &invocation->filter.to_ns : &invocation->filter.from_ns;

    if (!quantity_parse_time(value, time_ns))
        return error_set(err, "'%s' is not a time; write seconds, or such as 250ms or 2m", value);
    if (is_end && *time_ns == 0)
        return error_set(err, "nothing comes before 0; give a later time");
    return 0;
}

static int take_glob(struct invocation *invocation, const struct shared_option *shared,
                     const char *value, struct error *err)
{
    const char **glob = &invocation->filter.globs[shared->which];

    if (*glob)
        return error_set(err, "given twice; give one glob that fits all that you want");
    *glob = value;
    return 0;
}

static bool read_cpu(const char **text, unsigned long *cpu)
{
    char *end = NULL;

    if (!isdigit((unsigned char)**text))
        return false;
    *cpu = strtoul(*text, &end, 10);
    *text = end;
    return *cpu < FORMAT_MAX_CPUS;
}

static int take_cpus(struct invocation *invocation, const struct shared_option *shared,
                     const char *value, struct error *err)
{
    unsigned long first = 0;

    (void)shared;
    invocation->filter.sets[BY_CPU] = &invocation->cpus;
    for (const char *at = value; read_cpu(&at, &first); at++) {
        unsigned long last = first;
        if (*at == '-') {
            at++;
            if (!read_cpu(&at, &last) || last < first)
                break;
        }
        for (unsigned long cpu = first; cpu <= last; cpu++) {
            if (!id_set_put(&invocation->cpus, (uint32_t)cpu, true))
                return error_no_memory(err);
        }
        if (*at == '\0')
            return 0;
        if (*at != ',')
            break;
    }
    return error_set(err, "'%s' is not a CPU; write numbers below %d, such as 1 or 0,4-7", value,
                     FORMAT_MAX_CPUS);
}

static int take_measure(struct invocation *invocation, const struct shared_option *shared,
                        const char *value, struct error *err)
{
    (void)shared;
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        if (strcasecmp(value, measure_name(measure)) == 0) {
            invocation->filter.measure = measure;
            return 0;
        }
    }
    return error_set(err, "'%s' is not a measure; use cpu, off-cpu or heap", value);
}

static int take_hide_idle(struct invocation *invocation, const struct shared_option *shared,
                          const char *value, struct error *err)
{
    (void)shared;
    (void)value;
    (void)err;
    invocation->filter.hide_idle = true;
    return 0;
}

static int take_transform(struct invocation *invocation, const struct shared_option *shared,
                          const char *value, struct error *err)
{
    struct filter *filter = &invocation->filter;

    if (filter->transform_count == FILTER_MAX_TRANSFORMS)
        return error_set(err, "more than %d changes to the stacks; use wider globs",
                         FILTER_MAX_TRANSFORMS);
    filter->transforms[filter->transform_count++] = (struct transform){
        .kind = (enum transform_kind)shared->which,
        .glob = shared->option.argument ? value : NULL,
    };
    return 0;
}

/* clang-format off */
static const struct shared_option shared_options[] = {
    { { "rom", 0, "FILE", "ROM symbols, System.map or a linker map; repeatable" },
      "Names and sources", SHARES_SYMBOLS, NULL, 0 },
    { { "sysroot", 0, "DIR", "a copy of the device's files" },
      NULL, SHARES_SYMBOLS, NULL, 0 },
    { { "symbols", 0, "DIR_OR_FILE", "unstripped binaries or debug files; repeatable" },
      NULL, SHARES_SYMBOLS, NULL, 0 },
    { { "source-map", 0, "OLD=NEW", "sources built in OLD are now in NEW; repeatable" },
      NULL, SHARES_SYMBOLS, check_source_map, 0 },
    { { "key-map", 0, "FILE", "names for buttons, as lines of KEY = NAME" },
      NULL, SHARES_SYMBOLS, NULL, 0 },

    { { "from", 0, "S", "from this time on: seconds, or 250ms, 2m" },
      "Filters", SHARES_FILTERS, take_time, 0 },
    { { "to", 0, "S", "up to this time" },
      NULL, SHARES_FILTERS, take_time, 1 },
    { { "process", 0, "GLOB", "only processes of this name or pid" },
      NULL, SHARES_FILTERS, take_glob, BY_PROCESS },
    { { "thread", 0, "GLOB", "only threads of this name or tid" },
      NULL, SHARES_FILTERS, take_glob, BY_THREAD },
    { { "binary", 0, "GLOB", "only samples in binaries of this name or path" },
      NULL, SHARES_FILTERS, take_glob, BY_BINARY },
    { { "function", 0, "GLOB", "only samples in functions of this name" },
      NULL, SHARES_FILTERS, take_glob, BY_FUNCTION },
    { { "cpu", 0, "N", "only these CPUs: 1, or 0,4-7" },
      NULL, SHARES_FILTERS, take_cpus, 0 },
    { { "hide-idle", 0, NULL, "leave idle time out" },
      NULL, SHARES_FILTERS, take_hide_idle, 0 },
    { { "measure", 0, "MEASURE", "cpu (the default), off-cpu or heap" },
      NULL, SHARES_FILTERS, take_measure, 0 },

    { { "focus", 0, "GLOB", "only stacks through this function, from it down" },
      "Changes to the stacks, made in the order given", SHARES_FILTERS, take_transform,
      TRANSFORM_FOCUS },
    { { "charge-function", 0, "GLOB", "give this function's time to its callers" },
      NULL, SHARES_FILTERS, take_transform, TRANSFORM_CHARGE_FUNCTION },
    { { "charge-binary", 0, "GLOB", "give this binary's time to its callers" },
      NULL, SHARES_FILTERS, take_transform, TRANSFORM_CHARGE_BINARY },
    { { "hide-kernel", 0, NULL, "give the kernel's time to its callers" },
      NULL, SHARES_FILTERS, take_transform, TRANSFORM_HIDE_KERNEL },
    { { "fold-recursion", 0, NULL, "show each function once in a stack" },
      NULL, SHARES_FILTERS, take_transform, TRANSFORM_FOLD_RECURSION },
    { { "inlined", 0, NULL, "show inlined functions as frames of their own" },
      NULL, SHARES_FILTERS, take_transform, TRANSFORM_SHOW_INLINED },
};
/* clang-format on */

static const struct command_option common_options[] = {
    { "help", 'h', NULL, "show this help" },
    { "version", 0, NULL, "show the release" },
};

static bool is_spelt(const struct command_option *option, const char *word)
{
    const size_t length = strlen(option->name);

    if (word[1] != '-')
        return option->letter != 0 && word[1] == option->letter;
    return strncmp(word + 2, option->name, length) == 0 &&
           (word[2 + length] == '\0' || word[2 + length] == '=');
}

/* `word` starts with a dash. `shared` is set for an option of that kind, and else left alone. */
static const struct command_option *find_option(const struct command *command, const char *word,
                                                const struct shared_option **shared)
{
    for (size_t i = 0; i < command->option_count; i++) {
        if (is_spelt(&command->options[i], word))
            return &command->options[i];
    }
    for (size_t i = 0; i < COUNT_OF(common_options); i++) {
        if (is_spelt(&common_options[i], word))
            return &common_options[i];
    }
    for (size_t i = 0; i < COUNT_OF(shared_options); i++) {
        if ((command->shares & shared_options[i].group) &&
            is_spelt(&shared_options[i].option, word)) {
            *shared = &shared_options[i];
            return &shared_options[i].option;
        }
    }
    return NULL;
}

/* The value within "--name=VALUE" or "-oVALUE", or NULL. */
static const char *attached_value(const char *word)
{
    const char *equals = strchr(word, '=');

    if (word[1] == '-')
        return equals ? equals + 1 : NULL;
    return word[2] != '\0' ? word + 2 : NULL;
}

static bool is_option(const char *word)
{
    return word[0] == '-' && word[1] != '\0';
}

bool options_word_takes_value(const struct command *command, const char *word)
{
    const struct shared_option *shared = NULL;
    const struct command_option *option =
        is_option(word) ? find_option(command, word, &shared) : NULL;

    return option && option->argument && !attached_value(word);
}

/* `next` is the word after the option, or NULL. */
static int take_option(struct invocation *invocation, const char *word, const char *next,
                       struct error *err)
{
    const struct command *command = invocation->command;
    const struct shared_option *shared = NULL;
    const struct command_option *option = find_option(command, word, &shared);
    const char *value = attached_value(word);

    if (!option)
        return error_set(err, "unknown option '%s'; see 'piview %s%s--help'", word, command->name,
                         *command->name ? " " : "");
    if (value && !option->argument)
        return error_set(err, "--%s takes no value; give it alone", option->name);
    if (!value)
        value = option->argument ? next : "";
    if (!value || (option->argument && *value == '\0'))
        return error_set(err, "--%s needs a value; write --%s %s", option->name, option->name,
                         option->argument);
    if (shared && shared->take && shared->take(invocation, shared, value, err) < 0)
        return error_prefix(err, "--%s", option->name);

    struct given_option *given = ARRAY_PUSH(&invocation->options);
    if (!given)
        return error_no_memory(err);
    *given = (struct given_option){ option, value };
    return 0;
}

int invocation_init(struct invocation *invocation, const struct command *command, char **words,
                    size_t count, struct error *err)
{
    bool options_ended = false;

    *invocation = (struct invocation){ .command = command };
    if (!ARRAY_RESERVE(&invocation->operands, count))
        return error_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        if (options_ended || !is_option(words[i]))
            invocation->operands.items[invocation->operands.count++] = words[i];
        else if (strcmp(words[i], "--") == 0)
            options_ended = true;
        else if (take_option(invocation, words[i], i + 1 < count ? words[i + 1] : NULL, err) < 0)
            return -1;
        else if (options_word_takes_value(command, words[i]))
            i++;
    }
    if (invocation->filter.to_ns != 0 && invocation->filter.to_ns <= invocation->filter.from_ns)
        return error_set(err, "--to is not after --from; give the earlier time first");
    return 0;
}

void invocation_deinit(struct invocation *invocation)
{
    ARRAY_DEINIT(&invocation->operands);
    ARRAY_DEINIT(&invocation->options);
    id_set_deinit(&invocation->cpus);
}

static void print_option(FILE *out, const struct command_option *option)
{
    char spelling[64] = "";

    if (option->letter != 0)
        text_append(spelling, sizeof spelling, "-%c, ", option->letter);
    text_append(spelling, sizeof spelling, "--%s %s", option->name,
                option->argument ? option->argument : "");
    fprintf(out, "  %-*s %s\n", HELP_COLUMN - 3, spelling, option->help);
}

void options_print_help(FILE *out, const struct command *command)
{
    fputs("\nOptions:\n", out);
    for (size_t i = 0; i < command->option_count; i++)
        print_option(out, &command->options[i]);
    for (size_t i = 0; i < COUNT_OF(common_options); i++)
        print_option(out, &common_options[i]);
    for (size_t i = 0; i < COUNT_OF(shared_options); i++) {
        if (!(command->shares & shared_options[i].group))
            continue;
        if (shared_options[i].heading)
            fprintf(out, "\n%s:\n", shared_options[i].heading);
        print_option(out, &shared_options[i].option);
    }
}

#include "device/command_line.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "device/settings/preset.h"
#include "device/settings/settings_file.h"

enum {
    OPTION_NAME_BYTES = 64,
    HELP_COLUMN = 26
};

struct given_setting {
    const struct setting *setting;
    const char *value;
};

struct parser {
    const struct command *command;
    struct invocation *out;
    char **next;
    bool config_given;
    ARRAY(struct given_setting) given; /* applied once the file, which they overrule, is read */
};

/* getopt_long would take "--p" for any option that begins so, and each new option would then break
 * some script; so names must be whole. */
struct option_word {
    char name[OPTION_NAME_BYTES];
    const char *value; /* after '=', or NULL */
    const struct setting *setting;
    bool negated;
};

static bool is_option(const char *word)
{
    return word[0] == '-' && word[1] != '\0';
}

static struct option_word split_option(const char *word)
{
    const char *name = text_starts_with(word, "--") ? word + 2 : word;
    const char *equals = strchr(name, '=');
    struct option_word option = { .value = equals ? equals + 1 : NULL };

    text_format(option.name, sizeof option.name, "%.*s", (int)strcspn(name, "="), name);
    option.setting = settings_find(option.name);
    if (!option.setting && text_starts_with(option.name, "no-")) {
        const struct setting *setting = settings_find(option.name + strlen("no-"));
        option.negated = setting && setting->type == SETTING_SWITCH && !option.value;
        option.setting = option.negated ? setting : NULL;
    }
    return option;
}

static bool needs_next_word(const struct option_word *option)
{
    const bool has_value = option->setting ? option->setting->type != SETTING_SWITCH
                                           : strcmp(option->name, "config") == 0;

    return has_value && !option->value;
}

int command_line_first_word(int argc, char **argv)
{
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
        if (!is_option(argv[i]))
            return i;
        const struct option_word option = split_option(argv[i]);
        i += needs_next_word(&option);
    }
    return 0;
}

static int refuse_option(const struct command *command, const char *word, struct error *err)
{
    return error_set(err, "there is no option %s here; see 'piprof %s%s--help'", word,
                     command->name, command->name[0] ? " " : "");
}

static bool takes_setting(const struct command *command, const struct setting *setting)
{
    const char *const *name = command->only_settings;

    while (setting && name && *name && strcmp(*name, setting->name) != 0)
        name++;
    return setting && command->takes_settings && (!name || *name);
}

static int take_option(struct parser *parser, const char *word, struct error *err)
{
    const struct command *command = parser->command;
    struct option_word option = split_option(word);
    const bool is_config = strcmp(option.name, "config") == 0;

    if (command->flag && strcmp(option.name, command->flag) == 0 && !option.value) {
        parser->out->flag_given = true;
        return 0;
    }
    /* A script may pass one --config to every command, so all accept it. */
    if (!is_config && !takes_setting(command, option.setting))
        return refuse_option(command, word, err);
    if (needs_next_word(&option) && !*parser->next)
        return error_set(err, "%s needs a value; give it as %s %s", word, word,
                         is_config ? "FILE" : option.setting->placeholder);
    if (needs_next_word(&option))
        option.value = *parser->next++;

    if (is_config) {
        parser->config_given = true;
        text_copy(parser->out->config_path, sizeof parser->out->config_path, option.value);
        return 0;
    }
    struct given_setting *given = ARRAY_PUSH(&parser->given);
    if (!given)
        return error_no_memory(err);
    given->setting = option.setting;
    given->value = option.negated ? "off" : "on";
    if (option.value)
        given->value = option.value;
    return 0;
}

static enum command_line_result take_arguments(struct parser *parser, struct error *err)
{
    struct invocation *out = parser->out;
    bool options_ended = false;

    while (*parser->next) {
        char *word = *parser->next++;
        if (options_ended || !is_option(word)) {
            out->words[out->word_count++] = word;
            options_ended |= parser->command->words_end_options;
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            return COMMAND_LINE_HELP;
        } else if (strcmp(word, "--version") == 0) {
            return COMMAND_LINE_VERSION;
        } else if (take_option(parser, word, err) < 0) {
            return COMMAND_LINE_WRONG;
        }
    }
    out->words[out->word_count] = NULL;
    return COMMAND_LINE_RUN;
}

static int apply_options(const struct parser *parser, struct error *err)
{
    struct invocation *out = parser->out;
    const struct setting *target = NULL;

    for (size_t i = 0; i < parser->given.count; i++) {
        const struct given_setting *given = &parser->given.items[i];
        bool is_repeat = false;

        for (size_t earlier = 0; earlier < i; earlier++)
            is_repeat |= parser->given.items[earlier].setting == given->setting;
        if (given->setting->page == PAGE_TARGET) {
            if (target && target != given->setting)
                return error_set(err, "--%s and --%s exclude each other; give one", target->name,
                                 given->setting->name);
            /* An empty $(pidof x) must not turn into the whole system. */
            if (!given->value[0])
                return error_set(err,
                                 "--%s is empty; give it a value, or leave it out for the "
                                 "whole system",
                                 given->setting->name);
            target = given->setting;
        }
        if ((is_repeat ? settings_add : settings_set)(&out->settings, given->setting, given->value,
                                                      err) < 0)
            return -1;
    }
    out->target_given = target != NULL;
    return 0;
}

/* A preset overrules the file's switches, and the options overrule the preset, in any order. */
static void apply_preset(const struct parser *parser)
{
    struct error unused;

    preset_apply(&parser->out->settings);
    for (size_t i = 0; i < parser->given.count; i++) {
        const struct given_setting *given = &parser->given.items[i];
        if (preset_governs(given->setting))
            settings_set(&parser->out->settings, given->setting, given->value, &unused);
    }
}

static int finish(const struct parser *parser, struct error *err)
{
    const struct command *command = parser->command;
    struct invocation *out = parser->out;

    if (out->word_count < command->fewest_words)
        return error_set(err, "something is missing after '%s'; use: piprof %s %s", command->name,
                         command->name, command->usage);
    if (out->word_count > command->most_words)
        return error_set(err, "'%s' is not expected here; use: piprof %s %s",
                         out->words[command->most_words], command->name, command->usage);
    if (!command->takes_settings)
        return 0;
    if (settings_file_load(&out->settings, out->config_path, parser->config_given, err) < 0 ||
        apply_options(parser, err) < 0)
        return -1;
    apply_preset(parser);
    return 0;
}

enum command_line_result command_line_parse(const struct command *command, char **argv,
                                            struct invocation *out, struct error *err)
{
    struct parser parser = { .command = command, .out = out, .next = argv };

    memset(out, 0, sizeof *out);
    out->words = argv;
    settings_init(&out->settings);
    settings_file_default_path(out->config_path);

    enum command_line_result result = take_arguments(&parser, err);
    if (result == COMMAND_LINE_RUN && finish(&parser, err) < 0)
        result = COMMAND_LINE_WRONG;
    ARRAY_DEINIT(&parser.given);
    return result;
}

static void print_option(const char *name, const char *placeholder, const char *help,
                         const char *initial)
{
    const int width = printf("  --%s %s", name, placeholder ? placeholder : "");

    printf("%*s%s", MAX_OF(HELP_COLUMN - width, 1), "", help);
    if (initial[0] && strcmp(initial, "off") != 0)
        printf(" [%s]", initial);
    printf("\n");
}

static void print_settings(void)
{
    static const char *const headings[] = {
        [PAGE_TARGET] = "What to record",
        [PAGE_TRACING] = "Tracing options (each switch has a --no- form)",
        [PAGE_OUTPUT] = "Output settings",
        [PAGE_ADVANCED] = "Advanced options",
    };

    for (size_t page = 0; page < COUNT_OF(headings); page++) {
        printf("\n%s:\n", headings[page]);
        for (size_t i = 0; i < settings_count(); i++) {
            const struct setting *setting = settings_at(i);
            if (setting->page == page)
                print_option(setting->name, setting->placeholder, setting->help, setting->initial);
        }
    }
}

void command_line_print_options(const struct command *command)
{
    if (command->takes_settings && !command->only_settings)
        print_settings();
    printf("\nGeneral:\n");
    for (const char *const *name = command->only_settings; name && *name; name++) {
        const struct setting *setting = settings_find(*name);
        print_option(setting->name, setting->placeholder, setting->help, setting->initial);
    }
    if (command->flag)
        print_option(command->flag, NULL, command->flag_help, "");
    if (command->takes_settings || command->takes_config)
        print_option("config", "FILE", "Use this settings file", "");
    print_option("help", NULL, "Show this help", "");
    print_option("version", NULL, "Show the version", "");
}

/* piview: opens recordings on the PC. */
#include <locale.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/options.h"
#include "base/message.h"

/* clang-format off */
static const struct command *const commands[] = {
    &command_report,
    &command_info,
    &command_export,
    &command_diff,
    &command_receive,
    &command_mksym,
    &command_pack,
    &command_dump,
};
/* clang-format on */

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
    }
    return NULL;
}

static void print_help(const struct command *command)
{
    printf("Usage: piview %s%s%s [OPTIONS]\n", command->name, *command->name ? " " : "",
           command->operands);
    if (command == &command_open)
        puts("       piview COMMAND [FILE..] [OPTIONS]");
    printf("\n%s\n", command->description);
    if (command == &command_open) {
        puts("\nCommands, each with its own --help:");
        for (size_t i = 0; i < COUNT_OF(commands); i++)
            printf("  %-9s %s\n", commands[i]->name, commands[i]->summary);
    }
    if (command->more_help)
        command->more_help(stdout);
    options_print_help(stdout, command);
}

static bool some_command_takes_value(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (options_word_takes_value(commands[i], word))
            return true;
    }
    return false;
}

/* The index of the first word that is neither an option nor its value, or else `count`. */
static size_t first_operand(char **words, size_t count)
{
    size_t at = 0;

    while (at < count && words[at][0] == '-' && words[at][1] != '\0') {
        if (strcmp(words[at], "--") == 0)
            return count;
        at += some_command_takes_value(words[at]) ? 2 : 1;
    }
    return MIN_OF(at, count);
}

static int dispatch(const struct invocation *invocation)
{
    const struct command *command = invocation->command;
    const size_t count = invocation->operands.count;

    if (invocation_value(invocation, "help")) {
        print_help(command);
        return STATUS_DONE;
    }
    if (invocation_value(invocation, "version")) {
        puts("piview " PI_VERSION);
        return STATUS_DONE;
    }
    if (count < command->least_operands || count > command->most_operands)
        return command_misused("too %s arguments; write 'piview %s %s'",
                               count < command->least_operands ? "few" : "many", command->name,
                               command->operands);
    return command->run(invocation);
}

static int run(const struct command *command, char **words, size_t count)
{
    struct invocation invocation;
    struct error err;
    const int status = invocation_init(&invocation, command, words, count, &err) < 0
                           ? message_fail(STATUS_USAGE, &err)
                           : dispatch(&invocation);

    invocation_deinit(&invocation);
    return status;
}

static int choose_and_run(char **words, size_t count)
{
    const size_t at = first_operand(words, count);
    const char *word = at < count ? words[at] : "-";
    const struct command *command = find_command(word);

    if (command) {
        memmove(&words[at], &words[at + 1], (count - at - 1) * sizeof *words);
        return run(command, words, count - 1);
    }
    if (strcmp(word, "-") == 0 || strpbrk(word, "./") || access(word, F_OK) == 0)
        return run(&command_open, words, count);
    if (strcmp(word, "help") != 0)
        return command_misused("'%s' is neither a command nor a file; see 'piview --help'", word);

    command = at + 1 < count ? find_command(words[at + 1]) : NULL;
    print_help(command ? command : &command_open);
    return STATUS_DONE;
}

int main(int argc, char **argv)
{
    /* Only the widths of characters follow the locale; numbers are the same everywhere. */
    setlocale(LC_CTYPE, "");
    return message_finish_output(choose_and_run(argv + 1, argc > 0 ? (size_t)argc - 1 : 0));
}

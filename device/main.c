#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/message.h"
#include "base/version.h"
#include "device/command_line.h"
#include "device/ui/menu.h"

static int open_menu(struct invocation *invocation)
{
    struct error err;

    if (menu_run(&invocation->settings, invocation->config_path, &err) < 0)
        return message_fail(STATUS_USAGE, &err);
    return STATUS_DONE;
}

static const struct command command_menu = {
    .name = "",
    .usage = "[OPTIONS]",
    .summary = "Open the menu",
    .takes_settings = true,
    .run = open_menu,
};

static const struct command *const commands[] = {
    &command_menu,   &command_run,  &command_start,    &command_stop,
    &command_status, &command_mark, &command_snapshot, &command_send,
    &command_doctor, &command_set,  &command_settings,
};

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (*name && strcmp(commands[i]->name, name) == 0)
            return commands[i];
    }
    return NULL;
}

static void print_usage(const struct command *command)
{
    printf("  piprof%s%s%s%s\n      %s\n", command->name[0] ? " " : "", command->name,
           command->usage[0] ? " " : "", command->usage, command->summary);
}

static void print_help(const struct command *command)
{
    if (command == &command_menu)
        printf("piprof records where a Linux device spends its time; piview opens the result.\n\n");
    printf("Usage:\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (command == &command_menu || command == commands[i])
            print_usage(commands[i]);
    }
    command_line_print_options(command);
}

static int dispatch(const struct command *command, char **arguments)
{
    static struct invocation invocation;
    struct error err;

    switch (command_line_parse(command, arguments, &invocation, &err)) {
    case COMMAND_LINE_RUN:
        return command->run(&invocation);
    case COMMAND_LINE_HELP:
        print_help(command);
        return STATUS_DONE;
    case COMMAND_LINE_VERSION:
        printf("piprof %s\n", PI_VERSION);
        return STATUS_DONE;
    case COMMAND_LINE_WRONG:
        break;
    }
    return message_fail(STATUS_USAGE, &err);
}

int main(int argc, char **argv)
{
    const int name_index = command_line_first_word(argc, argv);
    const struct command *command = name_index ? find_command(argv[name_index]) : &command_menu;

    if (!command) {
        message_print("there is no command '%s'; see 'piprof --help', or record a program with "
                      "'piprof run -- %s'",
                      argv[name_index], argv[name_index]);
        return STATUS_USAGE;
    }
    /* Options may stand before the command's name too. */
    if (name_index)
        memmove(argv + name_index, argv + name_index + 1,
                (size_t)(argc - name_index) * sizeof *argv);
    return message_finish_output(dispatch(command, argv + 1));
}

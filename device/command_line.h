/* Reads piprof's options, which come from the settings table, and prints its help. */
#ifndef DEVICE_COMMAND_LINE_H
#define DEVICE_COMMAND_LINE_H

#include "device/command.h"

enum command_line_result {
    COMMAND_LINE_RUN,
    COMMAND_LINE_HELP,
    COMMAND_LINE_VERSION,
    COMMAND_LINE_WRONG, /* `err` says why */
};

/* The index of the first argument that is neither an option nor an option's value; 0 for none. */
int command_line_first_word(int argc, char **argv);
/* `argv` holds the options and the words, without the program and the command's name, and ends with
 * NULL. It is reordered, and `out` points into it. */
enum command_line_result command_line_parse(const struct command *command, char **argv,
                                            struct invocation *out, struct error *err);

void command_line_print_options(const struct command *command);

#endif

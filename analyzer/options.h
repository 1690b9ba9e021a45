/* Takes a command line apart, and describes the options that it may have. */
#ifndef ANALYZER_OPTIONS_H
#define ANALYZER_OPTIONS_H

#include "analyzer/command.h"

/* Options may stand anywhere, as --name VALUE or --name=VALUE, until a "--". Fails on wrong usage;
 * the number of operands is the caller's to check. `words` must outlive the invocation. */
int invocation_init(struct invocation *invocation, const struct command *command, char **words,
                    size_t count, struct error *err);
void invocation_deinit(struct invocation *invocation);

/* True when the word is an option of the command whose value is the next word. */
bool options_word_takes_value(const struct command *command, const char *word);

void options_print_help(FILE *out, const struct command *command);

#endif

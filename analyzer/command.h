/* A command of piview is one file, with its own options and help, and one row in main.c. */
#ifndef ANALYZER_COMMAND_H
#define ANALYZER_COMMAND_H

#include <stdio.h>

#include "analyzer/model/query.h"
#include "base/version.h"

struct command_option {
    const char *name;     /* without the dashes */
    char letter;          /* or 0 */
    const char *argument; /* what its value is called in the help; NULL when it takes none */
    const char *help;
};

/* The groups of options that several commands take. */
enum shared_options {
    SHARES_SYMBOLS = 1, /* --rom, --sysroot, --symbols, --source-map, --key-map */
    SHARES_FILTERS = 2, /* --from, --process, --measure, --focus... */
};

struct given_option {
    const struct command_option *option;
    const char *value; /* "" when it takes none */
};

/* A command line that has been taken apart. */
struct invocation {
    const struct command *command;
    ARRAY(const char *) operands;
    ARRAY(struct given_option) options; /* in the order given */
    struct filter filter;
    struct id_set cpus;
};

#define OPERANDS_UNLIMITED SIZE_MAX

struct command {
    const char *name;
    const char *operands; /* as the usage line shows them */
    const char *summary;  /* for the list of commands */
    const char *description;
    size_t least_operands, most_operands;
    const struct command_option *options;
    size_t option_count;
    unsigned shares;              /* enum shared_options */
    void (*more_help)(FILE *out); /* or NULL */
    /* Returns the exit status. Standard output is flushed and checked afterwards. */
    int (*run)(const struct invocation *invocation);
};

extern const struct command command_open, command_report, command_info, command_export;
extern const struct command command_diff, command_dump, command_mksym, command_pack;
extern const struct command command_receive;

/* The last value given for an option, "" for one that takes none, or NULL when it was not given. */
const char *invocation_value(const struct invocation *invocation, const char *name);

/* An empty profile with the symbol options applied. These print their own errors and give NULL. */
struct profile *invocation_profile(const struct invocation *invocation);
/* The same with `count` operands from `first` loaded. Shows progress on a terminal. */
struct profile *invocation_load(const struct invocation *invocation, size_t first, size_t count);
/* Prints a profile's warnings and closes it. They come last, as queries can add to them. */
void invocation_finish(struct profile *profile);

/* Prints "piview: TEXT" and returns STATUS_USAGE. */
int command_misused(const char *format, ...) PRINTF_LIKE(1);
/* Prints that memory ran out, and returns STATUS_FAILED. */
int command_out_of_memory(void);

#endif

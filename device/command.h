/* The commands of piprof. Each is a descriptor and a row in main.c. */
#ifndef DEVICE_COMMAND_H
#define DEVICE_COMMAND_H

#include <limits.h>

#include "device/settings/settings.h"

/* What the command line said. */
struct invocation {
    struct settings settings; /* the defaults, then the file, then the options */
    char config_path[PATH_MAX];
    bool target_given; /* --pid or --process stood on the command line */
    bool flag_given;
    char **words; /* that are no options, ending with NULL */
    size_t word_count;
};

struct command {
    const char *name;  /* "" for the menu */
    const char *usage; /* what follows the name */
    const char *summary;
    const char *flag; /* the one switch of its own, without its dashes; may be NULL */
    const char *flag_help;
    size_t fewest_words;
    size_t most_words;
    bool takes_settings; /* it reads the settings file, and every setting is an option */
    /* With `takes_settings`: the only ones that are options, ending with NULL. NULL for all. */
    const char *const *only_settings;
    bool takes_config;      /* it has --config even without `takes_settings` */
    bool words_end_options; /* from the first word on, all belongs to the words */
    /* Returns the exit status. */
    int (*run)(struct invocation *invocation);
};

extern const struct command command_run;
extern const struct command command_start;
extern const struct command command_stop;
extern const struct command command_status;
extern const struct command command_mark;
extern const struct command command_snapshot;
extern const struct command command_send;
extern const struct command command_doctor;
extern const struct command command_set;
extern const struct command command_settings;

#endif

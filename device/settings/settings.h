/* The one table of settings. It drives the options, the file, the menu and the help, and every
 * value from any of them goes through settings_set. */
#ifndef DEVICE_SETTINGS_SETTINGS_H
#define DEVICE_SETTINGS_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum {
    SETTING_TEXT_BYTES = 1024,
    SETTINGS_MOST_PIDS = 64
};

enum sampler_choice {
    SAMPLER_AUTO,
    SAMPLER_PERF,
    SAMPLER_PTRACE
};

enum preset_choice {
    PRESET_NONE,
    PRESET_SNAPSHOT,
    PRESET_MEMORY,
    PRESET_COVERAGE
};

/* Plain data: copy it freely. An empty text or a zero time or size means "not set". A list holds
 * its items with a newline between them. */
struct settings {
    uint32_t interval_ms;
    char pids[SETTING_TEXT_BYTES];
    char process[SETTING_TEXT_BYTES];
    char launch[SETTING_TEXT_BYTES];
    uint32_t preset; /* enum preset_choice; preset_apply turns it into the switches below */
    bool binaries;
    bool calls;
    bool off_cpu;
    bool memory;
    bool priority;
    bool power;
    bool buttons;
    bool counters;
    bool heap;
    bool instrument;
    bool coverage;
    char count_list[SETTING_TEXT_BYTES]; /* of BINARY:FUNCTION and syscall:NAME */

    char prefix[SETTING_TEXT_BYTES];
    char dir[SETTING_TEXT_BYTES];
    char port[SETTING_TEXT_BYTES];
    uint32_t baud; /* 0: automatic */
    uint64_t duration_ns;
    uint64_t max_size_bytes;
    uint64_t keep_ns;
    char snapshot_on[SETTING_TEXT_BYTES]; /* a list */

    uint32_t memory_interval_ms;
    uint32_t priority_interval_ms;
    uint32_t power_interval_ms;
    uint32_t counter_interval_ms;
    char counter_list[SETTING_TEXT_BYTES]; /* of NAME=FILE */
    char log_list[SETTING_TEXT_BYTES];
    bool key_names;
    char unwind_dir[SETTING_TEXT_BYTES];
    uint32_t sampler; /* enum sampler_choice */
    uint32_t repeat;
    char preset_snapshot[SETTING_TEXT_BYTES];
    char preset_memory[SETTING_TEXT_BYTES];
    char preset_coverage[SETTING_TEXT_BYTES];
};

enum setting_type {
    SETTING_SWITCH, /* bool */
    SETTING_NUMBER, /* uint32_t, from `min` to `max` */
    SETTING_CHOICE, /* uint32_t, an index into `choices` */
    SETTING_TIME,   /* uint64_t nanoseconds, 0 or from `min` up */
    SETTING_SIZE,   /* uint64_t bytes, 0 or from `min` up */
    SETTING_TEXT,
    SETTING_LIST, /* text whose option and key may be repeated */
};

enum setting_page {
    PAGE_TARGET,
    PAGE_TRACING,
    PAGE_OUTPUT,
    PAGE_ADVANCED
};

struct setting {
    const char *name;        /* the option without its dashes, and the key in the file */
    const char *label;       /* in the menu */
    const char *placeholder; /* stands for the value in the help; NULL for a switch */
    const char *help;
    const char *initial;
    enum setting_type type;
    enum setting_page page;
    bool is_path;  /* "~/" at its start, or after its '=', stands for the home folder */
    size_t offset; /* within struct settings */
    uint64_t min;
    uint64_t max;
    const char *const *choices;                        /* ends with NULL */
    int (*check)(const char *text, struct error *err); /* of a number, text or item; may be NULL */
};

struct setting_text {
    char text[SETTING_TEXT_BYTES];
};

size_t settings_count(void);
const struct setting *settings_at(size_t index);
/* Letter case, and '_' or ' ' for '-', do not matter. NULL for an unknown name. */
const struct setting *settings_find(const char *name);

void settings_init(struct settings *settings);
/* Replaces the value, or fails and leaves it. One kind of target clears the others, and a list
 * keeps each item once. */
int settings_set(struct settings *settings, const struct setting *setting, const char *text,
                 struct error *err);
/* The same, but a list keeps its items and gains one, unless it has that already. */
int settings_add(struct settings *settings, const struct setting *setting, const char *text,
                 struct error *err);
/* The value as settings_set takes it: "on", "250", "1.5s", "off". */
struct setting_text settings_get(const struct settings *settings, const struct setting *setting);

/* Copies the item at `*list` to `item` and moves past it. False after the last. */
bool settings_next_item(const char **list, struct setting_text *item);
/* Reads "PID[,PID]" without repeats, and returns the count: 0 when the text is anything else. */
size_t settings_parse_pids(const char *text, uint32_t pids[SETTINGS_MOST_PIDS]);

#endif

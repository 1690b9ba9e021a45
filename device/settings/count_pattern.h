/* A value of --count: BINARY:FUNCTION or syscall:NAME, each side a glob. */
#ifndef DEVICE_SETTINGS_COUNT_PATTERN_H
#define DEVICE_SETTINGS_COUNT_PATTERN_H

#include "device/settings/settings.h"

struct count_pattern {
    char binary[SETTING_TEXT_BYTES]; /* of a file name or, with a '/', of a path */
    char name[SETTING_TEXT_BYTES];
    bool is_syscall;
};

int count_pattern_parse(const char *text, struct count_pattern *pattern, struct error *err);
/* Reads the item at `*list` and moves past it. False after the last. */
bool count_pattern_next(const char **list, struct count_pattern *pattern);

#endif

/* Turns the `launch` setting into the words of a command. */
#ifndef DEVICE_ENGINE_LAUNCH_H
#define DEVICE_ENGINE_LAUNCH_H

#include "device/settings/settings.h"

struct launch {
    char text[SETTING_TEXT_BYTES];
    char *words[SETTING_TEXT_BYTES / 2 + 1]; /* end with NULL, and point into this structure */
};

/* Plain words are run as they are, so that no shell gets into the recording; a line with quotes,
 * variables or redirections goes to sh. Returns the words, or NULL for a blank line. */
char *const *launch_split(struct launch *launch, const char *line);

#endif

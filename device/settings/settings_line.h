/* The syntax of one line of the settings file. */
#ifndef DEVICE_SETTINGS_SETTINGS_LINE_H
#define DEVICE_SETTINGS_SETTINGS_LINE_H

#include "base/buffer.h"
#include "device/settings/settings.h"

struct settings_line {
    const struct setting *setting; /* NULL for a blank line, a comment or a [section] */
    const char *value;             /* within the line, without quotes */
    const char *comment;           /* within the line; "" when the value has none after it */
};

/* Cuts `line` in place. `out->setting` is set as soon as the key is known, even on failure. */
int settings_line_parse(char *line, struct settings_line *out, struct error *err);
/* False for the rare value that would read back as another, however it was quoted. */
bool settings_line_can_hold(const struct setting *setting, const char *value);
/* Appends the setting's line, or one for each item of a list. `comment` ends the first. */
void settings_line_format(const struct settings *settings, const struct setting *setting,
                          const char *comment, struct buffer *out);

#endif

/* The settings file: "key = value" lines, read however they were typed or saved. */
#ifndef DEVICE_SETTINGS_SETTINGS_FILE_H
#define DEVICE_SETTINGS_SETTINGS_FILE_H

#include <limits.h>

#include "base/buffer.h"
#include "device/settings/settings.h"

/* $XDG_CONFIG_HOME/piprof/settings.ini, or the same under ~/.config. */
void settings_file_default_path(char path[PATH_MAX]);

/* Applies the file over `settings`. A bad line fails with its number; an absent file fails only
 * with `must_exist`. A file that an untrusted user controls is refused. */
int settings_file_load(struct settings *settings, const char *path, bool must_exist,
                       struct error *err);
/* The same for the bytes of a file, which it changes. */
int settings_file_parse(struct settings *settings, struct buffer *content, struct error *err);

/* Stores one setting's value, atomically, and keeps the file's other lines and comments. */
int settings_file_store(const struct settings *settings, const struct setting *setting,
                        const char *path, struct error *err);

/* Appends the lines of a file that holds `settings`, and a NUL that `out->size` does not count. */
void settings_file_format(const struct settings *settings, bool with_defaults, struct buffer *out);

#endif

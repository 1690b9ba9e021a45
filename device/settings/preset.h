/* A preset is a kept choice of traces: the switches of the tracing options, named in a setting of
 * its own such as "preset-memory = binaries memory heap". */
#ifndef DEVICE_SETTINGS_PRESET_H
#define DEVICE_SETTINGS_PRESET_H

#include "device/settings/settings.h"

/* True for a switch that presets decide. */
bool preset_governs(const struct setting *setting);
/* Refuses a list with a word that is not such a switch. Blanks and commas separate the words. */
int preset_check_traces(const char *text, struct error *err);

/* The setting that lists the chosen preset's traces, or NULL when none is chosen. */
const struct setting *preset_list(const struct settings *settings);
/* Turns the chosen preset's traces on and the others off. Without a preset, changes nothing. */
void preset_apply(struct settings *settings);
/* The traces that are on, as such a list. */
struct setting_text preset_describe_traces(const struct settings *settings);

#endif

/* `run --repeat N`: records a command again and again, and gives the mean and the spread. */
#ifndef DEVICE_REPEAT_H
#define DEVICE_REPEAT_H

#include "device/settings/settings.h"

/* Ends early, with that status, at a run that fails or is interrupted. Returns the exit status. */
int repeat_command(const struct settings *settings, char *const *command);

#endif

/* The menu: a client of the engine, which samples on after the menu has gone. */
#ifndef DEVICE_UI_MENU_H
#define DEVICE_UI_MENU_H

#include "device/settings/settings.h"

/* Runs until the user leaves, then says on standard error what became of the recording. It starts
 * from `settings`, and stores each edit in the file at `settings_path`. Fails only where there is
 * no terminal that it can use. The caller must have one thread. */
int menu_run(const struct settings *settings, const char *settings_path, struct error *err);

#endif

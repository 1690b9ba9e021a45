/* Changing a setting from a page, and saying in words what the settings come to. */
#ifndef DEVICE_UI_EDIT_H
#define DEVICE_UI_EDIT_H

#include "device/ui/page.h"

/* Changes and stores a setting. Where it cannot be stored, it holds all the same and the user is
 * told, perhaps on a new page. */
int edit_apply(struct menu *menu, const struct setting *setting, const char *text,
               struct error *err);
/* The same, and a refusal is shown too. */
void edit_apply_or_tell(struct menu *menu, const struct setting *setting, const char *text);
/* Opens a prompt on the setting's value. */
void edit_prompt(struct menu *menu, const struct setting *setting);

/* "whole system", "camera (412)", "camera", "launch camera --demo" */
struct setting_text edit_describe_target(const struct settings *settings);

#endif

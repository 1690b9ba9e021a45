/* The menu's pages. Each function puts one on top. */
#ifndef DEVICE_UI_PAGES_H
#define DEVICE_UI_PAGES_H

#include "device/ui/page.h"

void home_page_open(struct menu *menu);
/* The rows of the settings table that belong to `group`. */
void settings_page_open(struct menu *menu, enum setting_page group, const char *title);
/* The items of a SETTING_LIST. */
void items_page_open(struct menu *menu, const struct setting *setting);
void target_page_open(struct menu *menu);
void recordings_page_open(struct menu *menu);
/* About the selected row of the top page, and the keys. */
void help_page_open(struct menu *menu);
/* All that is known of the present or the last recording. */
void details_page_open(struct menu *menu);

#endif

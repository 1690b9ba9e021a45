/* The top of the first page: what will be recorded, or how the recording stands. */
#ifndef DEVICE_UI_STATUS_PANEL_H
#define DEVICE_UI_STATUS_PANEL_H

#include "device/ui/page.h"

/* Three lines say what matters, and more of `area` goes to the load graph and the plan for the
 * next recording. Returns how many lines it took. */
int status_panel_draw(const struct menu *menu, struct area area);

#endif

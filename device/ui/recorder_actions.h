/* What the user can have the engine do, each with what it shows meanwhile and on failure. */
#ifndef DEVICE_UI_RECORDER_ACTIONS_H
#define DEVICE_UI_RECORDER_ACTIONS_H

#include "device/ui/page.h"

/* Returns to the first page, and starts a recording or stops the one under way. */
void recorder_start_or_stop(struct menu *menu);
/* Puts a numbered mark on the timeline. */
void recorder_mark(struct menu *menu);
/* Has the flight recorder write what it holds. */
void recorder_snapshot(struct menu *menu);
/* Ends the menu, after asking what should become of a recording under way. */
void recorder_exit(struct menu *menu);
/* Asks the engine how it stands, and shows why if its recording has just ended badly. */
void recorder_poll(struct menu *menu);

#endif

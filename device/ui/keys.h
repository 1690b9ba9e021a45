/* The menu's keys. Dispatch, the key bar and the help page all walk this one table. */
#ifndef DEVICE_UI_KEYS_H
#define DEVICE_UI_KEYS_H

#include <stdint.h>

/* In the order of the key bar and the help page. */
enum menu_action {
    MENU_SELECT,
    MENU_START_STOP,
    MENU_SNAPSHOT,
    MENU_MARK,
    MENU_DETAILS,
    MENU_DELETE,
    MENU_FILTER,
    MENU_UP,
    MENU_DOWN,
    MENU_PAGE_UP,
    MENU_PAGE_DOWN,
    MENU_FIRST,
    MENU_LAST,
    MENU_HELP,
    MENU_BACK,
    MENU_CLOSE,
    MENU_EXIT,
    MENU_ACTION_COUNT,
};

enum {
    MENU_KEYS_PER_ACTION = 3
};

struct menu_binding {
    uint32_t keys[MENU_KEYS_PER_ACTION]; /* the key bar shows the first; 0 fills the rest */
    const char *meaning;
};

const struct menu_binding *menu_binding_of(enum menu_action action);
/* MENU_ACTION_COUNT for a key that is not bound. */
enum menu_action menu_action_of(uint32_t key);

#endif

#include "device/ui/keys.h"

#include <stddef.h>

#include "base/term/term.h"

static const struct menu_binding bindings[MENU_ACTION_COUNT] = {
    [MENU_SELECT] = { { TERM_KEY_ENTER, ' ' }, "Open, edit or switch" },
    [MENU_START_STOP] = { { 's' }, "Start or stop" },
    [MENU_SNAPSHOT] = { { 'w' }, "Write a snapshot" },
    [MENU_MARK] = { { 'm' }, "Mark this moment" },
    [MENU_DETAILS] = { { 'i' }, "Details and warnings" },
    [MENU_DELETE] = { { 'd', TERM_KEY_DELETE }, "Delete; set to default" },
    [MENU_FILTER] = { { '/', '\\', TERM_KEY_F(4) }, "Filter the processes" },
    [MENU_UP] = { { TERM_KEY_UP, 'k' }, "Move up" },
    [MENU_DOWN] = { { TERM_KEY_DOWN, 'j' }, "Move down" },
    [MENU_PAGE_UP] = { { TERM_KEY_PAGE_UP }, "A page up" },
    [MENU_PAGE_DOWN] = { { TERM_KEY_PAGE_DOWN }, "A page down" },
    [MENU_FIRST] = { { TERM_KEY_HOME, 'g' }, "To the first row" },
    [MENU_LAST] = { { TERM_KEY_END, 'G' }, "To the last row" },
    [MENU_HELP] = { { '?', 'h', TERM_KEY_F(1) }, "This help" },
    [MENU_BACK] = { { TERM_KEY_ESCAPE, TERM_KEY_LEFT }, "Go back" },
    [MENU_CLOSE] = { { 'q' }, "Go back, or exit" },
    [MENU_EXIT] = { { TERM_KEY_F(10) }, "Exit" },
};

const struct menu_binding *menu_binding_of(enum menu_action action)
{
    return &bindings[action];
}

enum menu_action menu_action_of(uint32_t key)
{
    for (enum menu_action action = 0; key && action < MENU_ACTION_COUNT; action++) {
        for (size_t i = 0; i < MENU_KEYS_PER_ACTION; i++) {
            if (bindings[action].keys[i] == key)
                return action;
        }
    }
    return MENU_ACTION_COUNT;
}

/* Linux's key and button codes, as evdev gives them, and their names. */
#ifndef BASE_KEY_CODES_H
#define BASE_KEY_CODES_H

#include <stdbool.h>
#include <stdint.h>

enum {
    KEY_CODE_MAX = 0x2ff
};

struct key_name {
    char text[40];
};

/* "KEY_POWER", "BTN_LEFT"; "" for a code without a name. */
struct key_name key_code_name(uint32_t code);
/* Takes "KEY_POWER", "power", "116" or "0x74", in any letter case. A bare number is a code: the
 * digit 5 is KEY_5. 0 for anything else. */
uint32_t key_code(const char *text);
/* True for letters, digits, punctuation, space, the keypad and the keys that shift them. */
bool key_is_typing(uint32_t code);

#endif

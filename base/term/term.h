/* The full-screen terminal of both programs. There is one at a time, used from one thread.
 * A program loops: term_clear, draw (draw.h), term_show, term_wait. */
#ifndef BASE_TERM_TERM_H
#define BASE_TERM_TERM_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* A key is a Unicode character, TERM_CONTROL('L'), or one of these. */
enum term_key {
    TERM_KEY_TAB = '\t',
    TERM_KEY_ENTER = '\n',
    TERM_KEY_ESCAPE = 0x1b,
    TERM_KEY_BACKSPACE = 0x7f,
    TERM_KEY_UP = 0x110000,
    TERM_KEY_DOWN,
    TERM_KEY_LEFT,
    TERM_KEY_RIGHT,
    TERM_KEY_SHIFT_LEFT,
    TERM_KEY_SHIFT_RIGHT,
    TERM_KEY_PAGE_UP,
    TERM_KEY_PAGE_DOWN,
    TERM_KEY_HOME,
    TERM_KEY_END,
    TERM_KEY_DELETE,
    TERM_KEY_BACK_TAB,
    TERM_KEY_F1,
    TERM_KEY_F12 = TERM_KEY_F1 + 11,
};

#define TERM_CONTROL(letter) ((letter) - '@')
#define TERM_KEY_F(number) (TERM_KEY_F1 - 1 + (number))

enum term_event_kind {
    TERM_TIMEOUT,
    TERM_KEY,
    TERM_MOUSE,
    TERM_REDRAW,   /* resized, resumed after a suspend, or Ctrl-L */
    TERM_READABLE, /* the caller's descriptor has data or has ended */
    TERM_QUIT,     /* Ctrl-C, SIGTERM or a hang-up; every later wait gives it again */
};

enum term_mouse_action {
    TERM_MOUSE_PRESS, /* of the left button */
    TERM_MOUSE_DRAG,
    TERM_MOUSE_RELEASE,
    TERM_MOUSE_WHEEL_UP,
    TERM_MOUSE_WHEEL_DOWN,
};

struct term_event {
    enum term_event_kind kind;
    uint32_t key;
    enum term_mouse_action mouse;
    int row; /* of the mouse, from 0 */
    int column;
};

/* Whether standard input and output are both terminals. */
bool term_available(void);

/* Takes over the terminal, with a built-in description where the system has none for $TERM.
 * From here to term_stop, the terminal is also restored on exit(), a crash or a suspend. A second
 * Ctrl-C or SIGTERM ends the program at once. $ESCDELAY is the wait after Esc in milliseconds. */
int term_start(struct error *err);
/* Does nothing when not started. A child made by fork never touches the terminal. */
void term_stop(void);
/* Mouse events are off at the start. */
void term_use_mouse(bool wanted);

/* Any size is possible, down to 1x1. A line that reports none is asked for it. */
int term_rows(void);
int term_columns(void);
/* False where only ASCII can be shown. */
bool term_is_utf8(void);
/* 256, 8, or 0 for a terminal without colours and under $NO_COLOR. */
int term_colours(void);

/* Sleeps until the next event. `fd` and `timeout_ms` may each be -1 for none. */
struct term_event term_wait(int fd, int timeout_ms);

/* "q", "Enter", "Ctrl-L", "F1", for help texts. */
struct term_key_name {
    char text[16];
};
struct term_key_name term_key_name(uint32_t key);

#endif

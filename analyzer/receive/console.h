/* The user's terminal on a serial line that also carries recordings. */
#ifndef ANALYZER_RECEIVE_CONSOLE_H
#define ANALYZER_RECEIVE_CONSOLE_H

#include <poll.h>
#include <termios.h>

#include "analyzer/receive/saver.h"
#include "base/buffer.h"

#define CONSOLE_LEAVE_KEY "Ctrl-]"

struct console {
    int line_fd;
    bool is_raw; /* standard input is a terminal, whose modes are in `modes` */
    struct termios modes;
    bool input_ended;
    struct buffer typed;    /* that the line has yet to take */
    struct buffer messages; /* ours, each ending with a NUL, until they will spoil no screen */
    size_t plain_run;       /* the characters of the device's present line */
    bool line_has_escape;
};

/* Makes the user's terminal raw, so that every key but the one to leave goes to the device. */
void console_init(struct console *console, int line_fd);
/* Restores the terminal, and prints the messages that still wait. */
void console_deinit(struct console *console);

struct receive_watcher console_watcher(struct console *console);
/* What to wait for before the next console_work. */
struct pollfd console_wait(const struct console *console);
/* False when the user leaves. */
bool console_work(struct console *console);

#endif

#include "analyzer/receive/console.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/message.h"

enum {
    LEAVE_BYTE = 0x1d,
    ESCAPE_BYTE = 0x1b,
    TYPED_BYTES = 256,
    /* A full-screen program moves its cursor with bare newlines too, but writes no such line. */
    PLAIN_LINE_CHARACTERS = 16,
    MOST_MESSAGE_BYTES = 64 * 1024,
};

static void make_raw(const struct console *console)
{
    struct termios raw = console->modes;

    cfmakeraw(&raw);
    if (console->is_raw)
        tcsetattr(STDIN_FILENO, TCSANOW, &raw);
}

static void print_messages(struct console *console)
{
    const char *text = (const char *)console->messages.bytes;
    struct termios modes = console->modes;

    /* Only the output is cooked again: a key that is pressed meanwhile is still the device's. */
    cfmakeraw(&modes);
    modes.c_oflag = console->modes.c_oflag;
    if (console->is_raw)
        tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    for (size_t at = 0; at < console->messages.size; at += strlen(text + at) + 1)
        message_print("%s", text + at);
    console->messages.size = 0;
    make_raw(console);
}

void console_init(struct console *console, int line_fd)
{
    *console = (struct console){ .line_fd = line_fd };
    console->is_raw = tcgetattr(STDIN_FILENO, &console->modes) == 0;
    make_raw(console);
}

void console_deinit(struct console *console)
{
    if (console->is_raw && (console->plain_run > 0 || console->line_has_escape))
        file_write_all(STDOUT_FILENO, "\r\n", 2);
    print_messages(console);
    if (console->is_raw)
        tcsetattr(STDIN_FILENO, TCSANOW, &console->modes);
    buffer_deinit(&console->typed);
    buffer_deinit(&console->messages);
}

static void hold_message(void *context, const char *message)
{
    struct console *console = context;

    buffer_put(&console->messages, message, strlen(message) + 1);
    if (!console->is_raw || console->messages.size > MOST_MESSAGE_BYTES)
        print_messages(console);
}

/* Our messages go in after a plain line of the device's, and so never into its menu. */
static void show(void *context, const uint8_t *bytes, size_t size)
{
    struct console *console = context;
    size_t shown = 0;

    for (size_t i = 0; i < size; i++) {
        console->line_has_escape |= bytes[i] == ESCAPE_BYTE;
        console->plain_run += bytes[i] >= ' ';
        if (bytes[i] != '\n')
            continue;
        if (console->messages.size > 0 && !console->line_has_escape &&
            console->plain_run >= PLAIN_LINE_CHARACTERS) {
            file_write_all(STDOUT_FILENO, bytes + shown, i + 1 - shown);
            shown = i + 1;
            print_messages(console);
        }
        console->plain_run = 0;
        console->line_has_escape = false;
    }
    file_write_all(STDOUT_FILENO, bytes + shown, size - shown);
}

struct receive_watcher console_watcher(struct console *console)
{
    return (struct receive_watcher){ .tell = hold_message, .console = show, .context = console };
}

struct pollfd console_wait(const struct console *console)
{
    if (console->typed.size > 0)
        return (struct pollfd){ .fd = console->line_fd, .events = POLLOUT };
    return (struct pollfd){ .fd = console->input_ended ? -1 : STDIN_FILENO, .events = POLLIN };
}

bool console_work(struct console *console)
{
    uint8_t keys[TYPED_BYTES];
    bool stays = true;

    if (console->typed.size == 0) {
        const ssize_t size = read(STDIN_FILENO, keys, sizeof keys);
        if (size <= 0) {
            console->input_ended = size == 0 || (errno != EINTR && errno != EAGAIN);
            return !(console->input_ended && console->is_raw);
        }
        const uint8_t *leave = memchr(keys, LEAVE_BYTE, (size_t)size);
        buffer_put(&console->typed, keys, leave ? (size_t)(leave - keys) : (size_t)size);
        stays = !leave;
    }

    const ssize_t sent = write(console->line_fd, console->typed.bytes, console->typed.size);
    if (sent > 0)
        buffer_consume(&console->typed, (size_t)sent);
    else if (errno != EAGAIN && errno != EINTR)
        console->typed.size = 0;
    return stays;
}

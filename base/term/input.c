/* Keys and the mouse. ncurses decodes what the terminal's description lists. The rest is decoded
 * here, because on a serial line $TERM seldom matches the terminal at the other end. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/term/internal.h"
#include "base/text.h"

enum {
    SEQUENCE_MAX_BYTES = 32,
    MOUSE_MODIFIER_BITS = 4 | 8 | 16,
    MOUSE_DRAG = 32,
    MOUSE_WHEEL_UP = 64,
    MOUSE_WHEEL_DOWN = 65,
};

static const struct {
    uint32_t key;
    int curses_key;
    const char *name;
    const char *sequences[3]; /* what follows "Esc [" or "Esc O" */
} named_keys[] = {
    { TERM_KEY_UP, KEY_UP, "Up", { "A" } },
    { TERM_KEY_DOWN, KEY_DOWN, "Down", { "B" } },
    { TERM_KEY_RIGHT, KEY_RIGHT, "Right", { "C" } },
    { TERM_KEY_LEFT, KEY_LEFT, "Left", { "D" } },
    { TERM_KEY_SHIFT_RIGHT, KEY_SRIGHT, "Shift-Right", { "1;2C", "c" } },
    { TERM_KEY_SHIFT_LEFT, KEY_SLEFT, "Shift-Left", { "1;2D", "d" } },
    { TERM_KEY_PAGE_UP, KEY_PPAGE, "PgUp", { "5~" } },
    { TERM_KEY_PAGE_DOWN, KEY_NPAGE, "PgDn", { "6~" } },
    { TERM_KEY_HOME, KEY_HOME, "Home", { "H", "1~", "7~" } },
    { TERM_KEY_END, KEY_END, "End", { "F", "4~", "8~" } },
    { TERM_KEY_DELETE, KEY_DC, "Del", { "3~" } },
    { TERM_KEY_BACK_TAB, KEY_BTAB, "Shift-Tab", { "Z" } },
    { TERM_KEY_ENTER, KEY_ENTER, "Enter", { "M" } },
    { TERM_KEY_BACKSPACE, KEY_BACKSPACE, "Backspace", { NULL } },
    { TERM_KEY_ESCAPE, 0x1b, "Esc", { NULL } },
    { TERM_KEY_TAB, '\t', "Tab", { NULL } },
    { ' ', ' ', "Space", { NULL } },
    { TERM_KEY_F(1), KEY_F(1), "F1", { "P", "11~", "[A" } },
    { TERM_KEY_F(2), KEY_F(2), "F2", { "Q", "12~", "[B" } },
    { TERM_KEY_F(3), KEY_F(3), "F3", { "R", "13~", "[C" } },
    { TERM_KEY_F(4), KEY_F(4), "F4", { "S", "14~", "[D" } },
    { TERM_KEY_F(5), KEY_F(5), "F5", { "15~", "[E" } },
    { TERM_KEY_F(6), KEY_F(6), "F6", { "17~" } },
    { TERM_KEY_F(7), KEY_F(7), "F7", { "18~" } },
    { TERM_KEY_F(8), KEY_F(8), "F8", { "19~" } },
    { TERM_KEY_F(9), KEY_F(9), "F9", { "20~" } },
    { TERM_KEY_F(10), KEY_F(10), "F10", { "21~" } },
    { TERM_KEY_F(11), KEY_F(11), "F11", { "23~" } },
    { TERM_KEY_F(12), KEY_F(12), "F12", { "24~" } },
};

static const struct term_event no_event = { .kind = TERM_TIMEOUT };

static struct term_event key_event(uint32_t key)
{
    return (struct term_event){ .kind = TERM_KEY, .key = key };
}

static int next_byte(int wait_ms)
{
    wtimeout(stdscr, wait_ms);
    return wgetch(stdscr);
}

/* Reads "1;2;3", and returns whether there were exactly `count` numbers before the last byte. */
static bool parse_numbers(const char *text, int *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char *end = NULL;
        const long number = strtol(text, &end, 10);
        if (end == text || !*end || number < 0 || number > INT16_MAX)
            return false;
        numbers[i] = (int)number;
        text = end + 1;
    }
    return !*text;
}

static struct term_event mouse_event(int button, int column, int row, bool released)
{
    struct term_event event = { .kind = TERM_MOUSE, .row = row - 1, .column = column - 1 };

    switch (button & ~MOUSE_MODIFIER_BITS) {
    case 0:
        event.mouse = released ? TERM_MOUSE_RELEASE : TERM_MOUSE_PRESS;
        return event;
    case MOUSE_DRAG:
        event.mouse = TERM_MOUSE_DRAG;
        return event;
    case MOUSE_WHEEL_UP:
        event.mouse = TERM_MOUSE_WHEEL_UP;
        return event;
    case MOUSE_WHEEL_DOWN:
        event.mouse = TERM_MOUSE_WHEEL_DOWN;
        return event;
    default:
        return no_event;
    }
}

/* Terminals without the SGR protocol send three bytes, each with 32 added. */
static struct term_event read_old_mouse(int wait_ms)
{
    const int button = next_byte(wait_ms) - ' ';
    const int column = next_byte(wait_ms) - ' ';
    const int row = next_byte(wait_ms) - ' ';
    const bool released = (button & 3) == 3;

    return row > 0 ? mouse_event(released ? 0 : button, column, row, released) : no_event;
}

static struct term_event decode_sequence(const char *text)
{
    int numbers[3];

    if (text[0] == '<' && parse_numbers(text + 1, numbers, 3))
        return mouse_event(numbers[0], numbers[1], numbers[2], text_ends_with(text, "m"));
    if (text_ends_with(text, "R") && parse_numbers(text, numbers, 2))
        return (struct term_event){ .kind = TERM_REDRAW, .row = numbers[0], .column = numbers[1] };
    for (size_t i = 0; i < COUNT_OF(named_keys); i++) {
        for (size_t j = 0; j < COUNT_OF(named_keys[i].sequences); j++) {
            if (named_keys[i].sequences[j] && strcmp(named_keys[i].sequences[j], text) == 0)
                return key_event(named_keys[i].key);
        }
    }
    return no_event;
}

/* An unknown sequence is swallowed whole, so that its letters do not act as keys. */
static struct term_event read_after_escape(int wait_ms)
{
    char text[SEQUENCE_MAX_BYTES] = "";
    const int introducer = next_byte(0);

    if (introducer != '[' && introducer != 'O') {
        if (introducer != ERR)
            ungetch(introducer);
        return key_event(TERM_KEY_ESCAPE);
    }
    for (size_t length = 0; length < sizeof text - 1; length++) {
        const int byte = next_byte(wait_ms);
        if (byte < ' ' || byte > '~')
            return no_event;
        text[length] = (char)byte;
        if (byte >= '@' && !(byte == '[' && length == 0))
            break;
    }
    if (introducer == '[' && strcmp(text, "M") == 0)
        return read_old_mouse(wait_ms);
    return decode_sequence(text);
}

static struct term_event read_character(int first, int wait_ms)
{
    char bytes[5] = { (char)first };
    uint32_t code_point = 0;

    for (size_t length = 1; text_decode_utf8(bytes, &code_point) == 0; length++) {
        const int byte = first >= 0xc0 && length < 4 ? next_byte(wait_ms) : ERR;
        if (byte < 0x80 || byte >= 0xc0) {
            if (byte != ERR)
                ungetch(byte);
            return no_event;
        }
        bytes[length] = (char)byte;
    }
    return key_event(code_point);
}

static struct term_event decode(int first, int wait_ms)
{
    if (first == TERM_KEY_ESCAPE)
        return read_after_escape(wait_ms);
    if (first == '\r')
        return key_event(TERM_KEY_ENTER);
    if (first == '\b')
        return key_event(TERM_KEY_BACKSPACE);
    if (first < KEY_MIN)
        return read_character(first, wait_ms);
    for (size_t i = 0; i < COUNT_OF(named_keys); i++) {
        if (named_keys[i].curses_key == first)
            return key_event(named_keys[i].key);
    }
    return no_event;
}

struct term_event term_input_read(int escape_delay_ms)
{
    for (int first = next_byte(0); first != ERR; first = next_byte(0)) {
        const struct term_event event = decode(first, escape_delay_ms);
        if (event.kind != TERM_TIMEOUT)
            return event;
    }
    return no_event;
}

struct term_key_name term_key_name(uint32_t key)
{
    struct term_key_name name = { "?" };

    if (key < ' ')
        text_format(name.text, sizeof name.text, "Ctrl-%c", (int)key + '@');
    else if (key <= '~')
        name.text[0] = (char)key;
    for (size_t i = 0; i < COUNT_OF(named_keys); i++) {
        if (named_keys[i].key == key)
            text_copy(name.text, sizeof name.text, named_keys[i].name);
    }
    return name;
}

#include "base/term/line_editor.h"

#include <string.h>

#include "base/term/term.h"
#include "base/text.h"

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

static size_t character_before(const char *text, size_t at)
{
    while (at > 0 && continues_character(text[--at]))
        continue;
    return at;
}

static size_t character_after(const char *text, size_t at)
{
    while (text[at] && continues_character(text[++at]))
        continue;
    return at;
}

static size_t word_before(const char *text, size_t at)
{
    while (at > 0 && strchr(" /", text[at - 1]))
        at--;
    while (at > 0 && !strchr(" /", text[at - 1]))
        at--;
    return at;
}

static void remove_range(struct line_editor *editor, size_t from, size_t to)
{
    memmove(editor->text + from, editor->text + to, strlen(editor->text + to) + 1);
    editor->cursor = from;
}

/* By hand, as a device without locale files still has a UTF-8 keyboard. */
static size_t encode_utf8(uint32_t code_point, char out[4])
{
    static const uint8_t lead_of_length[] = { 0, 0, 0xc0, 0xe0, 0xf0 };
    const size_t length = 1U + (code_point >= 0x80) + (code_point >= 0x800) + (code_point > 0xffff);

    for (size_t i = length - 1; i > 0; i--) {
        out[i] = (char)(0x80 | (code_point & 0x3f));
        code_point >>= 6;
    }
    out[0] = (char)(lead_of_length[length] | code_point);
    return length;
}

static void insert(struct line_editor *editor, uint32_t code_point)
{
    char bytes[4];
    const size_t length = encode_utf8(code_point, bytes);
    char *at = editor->text + editor->cursor;

    if (strlen(editor->text) + length >= sizeof editor->text)
        return;
    memmove(at + length, at, strlen(at) + 1);
    memcpy(at, bytes, length);
    editor->cursor += length;
}

void line_editor_set(struct line_editor *editor, const char *text)
{
    text_copy(editor->text, sizeof editor->text, text);
    editor->cursor = strlen(editor->text);
}

enum line_editor_result line_editor_press(struct line_editor *editor, uint32_t key)
{
    const char *text = editor->text;
    const size_t at = editor->cursor;

    switch (key) {
    case TERM_KEY_ENTER:
        return LINE_EDITOR_ACCEPTED;
    case TERM_KEY_ESCAPE:
        return LINE_EDITOR_CANCELLED;
    case TERM_KEY_LEFT:
    case TERM_CONTROL('B'):
        editor->cursor = character_before(text, at);
        break;
    case TERM_KEY_RIGHT:
    case TERM_CONTROL('F'):
        editor->cursor = character_after(text, at);
        break;
    case TERM_KEY_HOME:
    case TERM_CONTROL('A'):
        editor->cursor = 0;
        break;
    case TERM_KEY_END:
    case TERM_CONTROL('E'):
        editor->cursor = strlen(text);
        break;
    case TERM_KEY_BACKSPACE:
        remove_range(editor, character_before(text, at), at);
        break;
    case TERM_KEY_DELETE:
    case TERM_CONTROL('D'):
        remove_range(editor, at, character_after(text, at));
        break;
    case TERM_CONTROL('U'):
        remove_range(editor, 0, at);
        break;
    case TERM_CONTROL('K'):
        remove_range(editor, at, strlen(text));
        break;
    case TERM_CONTROL('W'):
        remove_range(editor, word_before(text, at), at);
        break;
    default:
        if (key >= ' ' && key < TERM_KEY_UP)
            insert(editor, key);
    }
    return LINE_EDITOR_EDITING;
}

void line_editor_draw(const struct line_editor *editor, int row, int column, int width,
                      struct term_style style)
{
    const char *text = editor->text;
    const int after_cursor = term_text_width(text + editor->cursor);
    size_t first = 0;

    /* A first jump spares a long text the measuring of every suffix. */
    const int hidden = term_text_width(text) - after_cursor - width + 1;
    if (hidden > 0)
        first = term_text_fit(text, hidden);
    while (first < editor->cursor && term_text_width(text + first) - after_cursor >= width)
        first = character_after(text, first);

    term_fill(row, column, width, style, " ");
    term_text(row, column, width, style, text + first);
    term_place_cursor(row, column + term_text_width(text + first) - after_cursor);
}

#include "base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

bool text_copy(char *out, size_t size, const char *text)
{
    const size_t length = strnlen(text, size - 1);
    const bool whole = text[length] == '\0';

    memmove(out, text, length);
    out[length] = '\0';
    return whole;
}

bool text_format(char *out, size_t size, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const int length = vsnprintf(out, size, format, arguments);
    va_end(arguments);
    return length >= 0 && (size_t)length < size;
}

bool text_append(char *out, size_t size, const char *format, ...)
{
    const size_t used = strnlen(out, size - 1);
    va_list arguments;

    va_start(arguments, format);
    const int length = vsnprintf(out + used, size - used, format, arguments);
    va_end(arguments);
    return length >= 0 && (size_t)length < size - used;
}

bool text_starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

bool text_ends_with(const char *text, const char *end)
{
    const size_t text_length = strlen(text);
    const size_t end_length = strlen(end);

    return text_length >= end_length && strcmp(text + text_length - end_length, end) == 0;
}

char *text_trim(char *text)
{
    static const char no_break_space[] = "\xc2\xa0"; /* comes with text from web pages */
    const size_t wide = sizeof no_break_space - 1;
    size_t length = strlen(text);

    for (;;) {
        if (length > 0 && isspace((unsigned char)text[length - 1]))
            length--;
        else if (length >= wide && memcmp(text + length - wide, no_break_space, wide) == 0)
            length -= wide;
        else
            break;
    }
    text[length] = '\0';
    while (isspace((unsigned char)*text) || text_starts_with(text, no_break_space))
        text += isspace((unsigned char)*text) ? 1 : wide;
    return text;
}

const char *text_file_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

size_t text_decode_utf8(const char *text, uint32_t *code_point)
{
    static const uint32_t smallest_of_length[] = { 0, 0, 0x80, 0x800, 0x10000 };
    const uint8_t *bytes = (const uint8_t *)text;

    *code_point = bytes[0];
    if (bytes[0] < 0x80)
        return bytes[0] == 0 ? 0 : 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;

    size_t length = 2;
    if (bytes[0] >= 0xe0)
        length = bytes[0] >= 0xf0 ? 4 : 3;
    uint32_t value = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3fU);
    }
    const bool surrogate = value >= 0xd800 && value <= 0xdfff;
    if (value < smallest_of_length[length] || value > 0x10ffff || surrogate)
        return 0;
    *code_point = value;
    return length;
}

static bool acts_on_display(uint32_t code_point)
{
    const bool control = code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0);
    const bool breaks_or_overrides = code_point >= 0x2028 && code_point <= 0x202e;
    const bool isolates = code_point >= 0x2066 && code_point <= 0x2069;

    return control || breaks_or_overrides || isolates;
}

void text_clean(char *text)
{
    char *out = text;

    while (*text) {
        uint32_t code_point = 0;
        const size_t length = text_decode_utf8(text, &code_point);
        if (length == 0 || acts_on_display(code_point)) {
            *out++ = '?';
        } else {
            memmove(out, text, length);
            out += length;
        }
        text += length == 0 ? 1 : length;
    }
    *out = '\0';
}

void text_write_json(FILE *out, const char *text)
{
    fputc('"', out);
    while (*text) {
        uint32_t code_point = 0;
        const size_t length = text_decode_utf8(text, &code_point);
        if (length == 0)
            fputs("\\ufffd", out);
        else if (code_point == '"' || code_point == '\\')
            fprintf(out, "\\%c", (int)code_point);
        else if (acts_on_display(code_point))
            fprintf(out, "\\u%04x", (unsigned)code_point);
        else
            fwrite(text, 1, length, out);
        text += length == 0 ? 1 : length;
    }
    fputc('"', out);
}

bool text_append_shell_word(char *out, size_t size, const char *word)
{
    static const char harmless[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                   "0123456789_-+./:,=@%";

    if (*word && word[strspn(word, harmless)] == '\0')
        return text_append(out, size, "%s", word);

    text_append(out, size, "'");
    for (; *word; word++) {
        if (*word == '\'')
            text_append(out, size, "'\\''");
        else
            text_append(out, size, "%c", *word);
    }
    return text_append(out, size, "'");
}

#include "base/text_lines.h"

#include <string.h>

#include "base/array.h"
#include "base/cursor.h"

enum encoding {
    UTF8,
    UTF16_LE,
    UTF16_BE
};

enum {
    SNIFFED_BYTES = 256,
    REPLACEMENT_CHARACTER = 0xfffd
};

static const char utf8_mark[] = "\xef\xbb\xbf";

static enum encoding encoding_of(const struct buffer *content)
{
    const uint8_t *bytes = content->bytes;
    const size_t size = MIN_OF(content->size, (size_t)SNIFFED_BYTES);
    size_t zeros[2] = { 0, 0 };

    if (size < 2)
        return UTF8;
    if (bytes[0] == 0xff && bytes[1] == 0xfe)
        return UTF16_LE;
    if (bytes[0] == 0xfe && bytes[1] == 0xff)
        return UTF16_BE;

    /* Without a mark, mostly-ASCII UTF-16 has a zero in every other byte. */
    for (size_t i = 0; i < size; i++)
        zeros[i % 2] += bytes[i] == 0;
    if (zeros[1] > size / 4 && zeros[0] == 0)
        return UTF16_LE;
    if (zeros[0] > size / 4 && zeros[1] == 0)
        return UTF16_BE;
    return UTF8;
}

static void put_utf8(struct buffer *out, uint32_t code_point)
{
    static const uint8_t leads[] = { 0x00, 0xc0, 0xe0, 0xf0 };
    unsigned trailing = (unsigned)(code_point >= 0x80) + (unsigned)(code_point >= 0x800) +
                        (unsigned)(code_point >= 0x10000);

    buffer_put_u8(out, (uint8_t)(leads[trailing] | code_point >> (6 * trailing)));
    while (trailing-- > 0)
        buffer_put_u8(out, (uint8_t)(0x80 | (code_point >> (6 * trailing) & 0x3f)));
}

static uint32_t take_unit(struct cursor *in, enum encoding encoding)
{
    return (uint32_t)(encoding == UTF16_LE ? cursor_le(in, 2) : cursor_be(in, 2));
}

static uint32_t take_code_point(struct cursor *in, enum encoding encoding)
{
    const uint32_t first = take_unit(in, encoding);
    struct cursor ahead = *in;

    if (first < 0xd800 || first > 0xdfff)
        return first;

    const uint32_t second = take_unit(&ahead, encoding);
    if (first > 0xdbff || second < 0xdc00 || second > 0xdfff)
        return REPLACEMENT_CHARACTER;
    *in = ahead;
    return 0x10000 + ((first - 0xd800) << 10) + (second - 0xdc00);
}

static void convert_utf16(struct buffer *content, enum encoding encoding)
{
    struct cursor in = cursor_over(content->bytes, content->size);
    struct buffer converted = { 0 };

    while (in.left >= 2)
        put_utf8(&converted, take_code_point(&in, encoding));
    buffer_deinit(content);
    *content = converted;
}

bool text_lines_init(struct text_lines *lines, struct buffer *content)
{
    const enum encoding encoding = encoding_of(content);

    *lines = (struct text_lines){ 0 };
    if (encoding != UTF8)
        convert_utf16(content, encoding);

    uint8_t *terminator = buffer_reserve(content, 1);
    if (!terminator)
        return false;
    *terminator = '\0';
    lines->next = (char *)content->bytes;
    lines->end = (char *)terminator;
    return true;
}

char *text_lines_next(struct text_lines *lines)
{
    char *line = lines->next;
    char *at = line;

    if (line == lines->end)
        return NULL;
    /* A NUL inside a line is no line end. */
    at += strcspn(at, "\r\n");
    lines->is_cut = *at == '\0' && at != lines->end;
    while (*at == '\0' && at != lines->end)
        at += 1 + strcspn(at + 1, "\r\n");

    lines->next = at;
    if (at != lines->end)
        lines->next += at[0] == '\r' && at[1] == '\n' ? 2 : 1;
    *at = '\0';
    lines->number++;

    /* Files joined with cat keep their marks, so any line may start with one. */
    if (strncmp(line, utf8_mark, strlen(utf8_mark)) == 0)
        line += strlen(utf8_mark);
    return line;
}

#include "symbols/text/symbol_line.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "symbols/text/symbol_name.h"

enum {
    MAX_HEX_DIGITS = 16
};

/* Each digit's value plus one. */
static const uint8_t hex_digits[256] = {
    ['0'] = 1,  ['1'] = 2,  ['2'] = 3,  ['3'] = 4,  ['4'] = 5,  ['5'] = 6,  ['6'] = 7,  ['7'] = 8,
    ['8'] = 9,  ['9'] = 10, ['a'] = 11, ['b'] = 12, ['c'] = 13, ['d'] = 14, ['e'] = 15, ['f'] = 16,
    ['A'] = 11, ['B'] = 12, ['C'] = 13, ['D'] = 14, ['E'] = 15, ['F'] = 16,
};

bool symbol_line_take_hex(char **text, uint64_t *value)
{
    char *first = symbol_line_skip_blanks(*text);
    uint64_t number = 0;

    if (first[0] == '0' && (first[1] == 'x' || first[1] == 'X'))
        first += 2;
    char *at = first;
    for (; hex_digits[(uint8_t)*at]; at++)
        number = number << 4 | (hex_digits[(uint8_t)*at] - 1U);
    if (at == first || at - first > MAX_HEX_DIGITS || (*at != '\0' && !symbol_line_is_blank(*at)))
        return false;
    *value = number;
    *text = symbol_line_skip_blanks(at);
    return true;
}

static bool starts_with_type(const char *text)
{
    return (isalpha((unsigned char)text[0]) || text[0] == '?') && symbol_line_is_blank(text[1]);
}

/* A demangled name may end in "[clone .cold]" or "[abi:cxx11]", which are no modules. */
static char *cut_module(char *name)
{
    const size_t length = strlen(name);
    char *open = length > 0 && name[length - 1] == ']' ? strrchr(name, '[') : NULL;

    if (!open || open == name || !symbol_line_is_blank(open[-1]) || open[1] == ']' ||
        strpbrk(open, " :"))
        return NULL;
    name[length - 1] = '\0';
    *open = '\0';
    text_trim(name);
    return open + 1;
}

bool symbol_line_parse_nm(char *line, struct symbol_line *out)
{
    *out = (struct symbol_line){ 0 };
    if (!symbol_line_take_hex(&line, &out->address))
        return false;
    if (!starts_with_type(line) &&
        !(symbol_line_take_hex(&line, &out->size) && starts_with_type(line)))
        return false;
    out->type = line[0];
    out->name = text_trim(line + 1);
    out->module = cut_module(out->name);
    return out->name[0] != '\0';
}

bool symbol_line_parse_jit(char *line, struct symbol_line *out)
{
    *out = (struct symbol_line){ .type = 'T' };
    if (!symbol_line_take_hex(&line, &out->address) || !symbol_line_take_hex(&line, &out->size))
        return false;
    out->name = text_trim(line);
    return out->name[0] != '\0';
}

bool symbol_line_is_function(const struct symbol_line *line)
{
    return line->type != '\0' && strchr("TtWwi", line->type) && !symbol_name_is_marker(line->name);
}

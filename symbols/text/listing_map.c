/* The maps of GNU ld and of RVCT's armlink. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "symbols/text/listing_parser.h"
#include "symbols/text/symbol_line.h"

enum {
    RVCT_DEFAULT_BASE = 0x8000,
    RVCT_STUB_BYTES = 8,
};

#define BLANKS " \t"

/* In a map only "0x" tells a number from a name such as "add". */
static bool take_number(char **text, uint64_t *value)
{
    const char *first = symbol_line_skip_blanks(*text);

    return first[0] == '0' && (first[1] == 'x' || first[1] == 'X') &&
           symbol_line_take_hex(text, value);
}

static char *skip_word(char *text)
{
    text = symbol_line_skip_blanks(text);
    return symbol_line_skip_blanks(text + strcspn(text, BLANKS));
}

static bool is_assignment(char *text)
{
    char *after = symbol_line_skip_blanks(text + strcspn(text, BLANKS "=(:<"));

    return after[0] == '=' && !(text_starts_with(text, "operator") && after == text + 8);
}

static bool is_script_or_data(char *text)
{
    return text[0] == '.' || text[0] == '(' || text_starts_with(text, "PROVIDE") ||
           is_assignment(text) || text_starts_with(text, "vtable ") ||
           text_starts_with(text, "typeinfo ");
}

/* One line within .text. `section_end` is that of the current input section. */
static void parse_gnu_line(struct listing_parser *parser, struct listing_binary *binary, char *line,
                           uint64_t *section_end)
{
    uint64_t address;
    uint64_t size;
    const bool has_section_name = !take_number(&line, &address);

    if (has_section_name) {
        line = skip_word(line);
        if (!take_number(&line, &address))
            return;
    }
    if (take_number(&line, &size)) {
        *section_end = address + size;
        return;
    }
    char *name = text_trim(line);
    if (has_section_name || name[0] == '\0') {
        listing_skip_line(parser);
    } else if (text_starts_with(name, "_stext") && is_assignment(name)) {
        binary->placement = PLACEMENT_KERNEL;
        binary->kernel_text = address;
    } else if (!is_script_or_data(name) && address < *section_end) {
        const struct symbol symbol = { .address = address,
                                       .size = *section_end - address,
                                       .name = name };
        listing_add_symbol(parser, binary, symbol);
    }
}

static bool starts_text_section(char *line, uint64_t *base)
{
    char *numbers = skip_word(line);

    return text_starts_with(line, ".text") && take_number(&numbers, base);
}

void listing_parse_gnu_map(struct listing_parser *parser)
{
    struct listing_binary *binary = listing_add_binary(parser, NULL);
    uint64_t section_end = 0;
    char *line;

    do
        line = listing_next_line(parser);
    while (line && !starts_text_section(line, &binary->base));
    while ((line = listing_next_line(parser)) && line[0] != '.')
        parse_gnu_line(parser, binary, line, &section_end);
}

/* What follows the words "ARM Code" or "Thumb Code" at `text`, or NULL. */
static char *after_code_type(char *text)
{
    char *second = skip_word(text);

    if (!text_starts_with(text, "ARM") && !text_starts_with(text, "Thumb"))
        return NULL;
    return text_starts_with(second, "Code") ? skip_word(second) : NULL;
}

/* A long name pushes the columns right, so look for an address that a type of code follows. */
static bool cut_rvct_line(char *line, struct symbol *symbol)
{
    for (char *word = skip_word(line); *word; word = skip_word(word)) {
        char *rest = word;
        if (!take_number(&rest, &symbol->address) || !(rest = after_code_type(rest)))
            continue;
        char *origin;
        symbol->size = strtoull(rest, &origin, 10);
        if (origin == rest)
            return false;
        if (strstr(origin, "(StubCode)"))
            symbol->size = RVCT_STUB_BYTES;
        symbol->sized = symbol->size > 0;
        *word = '\0';
        char *name = text_trim(line);
        if (text_ends_with(name, " (EXPORTED)") || text_ends_with(name, "\t(EXPORTED)"))
            *strrchr(name, '(') = '\0';
        symbol->name = text_trim(name);
        return true;
    }
    return false;
}

static void drop_below_base(struct listing_binary *binary)
{
    size_t kept = 0;

    for (size_t i = 0; i < binary->table.symbols.count; i++) {
        if (binary->table.symbols.items[i].address >= binary->base)
            binary->table.symbols.items[kept++] = binary->table.symbols.items[i];
    }
    binary->table.symbols.count = kept;
}

void listing_parse_rvct_map(struct listing_parser *parser)
{
    struct listing_binary *binary = listing_add_binary(parser, NULL);

    if (!binary)
        return;
    binary->base = RVCT_DEFAULT_BASE;
    for (char *line; (line = listing_next_line(parser));) {
        struct symbol symbol = { 0 };
        line = symbol_line_skip_blanks(line);
        if (text_starts_with(line, "Image$$ER_RO$$Base")) {
            line = skip_word(line);
            take_number(&line, &binary->base);
        } else if (cut_rvct_line(line, &symbol)) {
            if (!strchr(symbol.name, '$'))
                listing_add_symbol(parser, binary, symbol);
        } else if (strstr(line, "Thumb Code") || strstr(line, "ARM Code")) {
            listing_skip_line(parser);
        }
    }
    drop_below_base(binary);
}

/* ROM symbol files: those of Symbian's maksym and maksymrofs, and those of piview mksym. */
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "symbols/text/listing_parser.h"
#include "symbols/text/symbol_line.h"

enum {
    MAX_BINARY_BYTES = 20 << 20, /* what lies further off is static data in RAM */
    LOWEST_ROM_ADDRESS = 0x8000, /* a binary that starts below it is listed by offsets */
};

const char *listing_placement_word(enum placement placement)
{
    static const char *const words[PLACEMENT_LOADED_MODULE + 1] = {
        [PLACEMENT_FIXED] = "fixed",
        [PLACEMENT_MOVABLE] = "movable",
        [PLACEMENT_KERNEL] = "kernel",
        [PLACEMENT_MODULE] = "module",
    };

    return words[placement];
}

/* What follows `word` and its blanks at the start of the line, or NULL. */
static char *after_word(char *line, const char *word)
{
    line = symbol_line_skip_blanks(line);
    if (!text_starts_with(line, word))
        return NULL;
    line += strlen(word);
    return *line == '\0' || symbol_line_is_blank(*line) ? symbol_line_skip_blanks(line) : NULL;
}

char *listing_rom_header(char *line)
{
    char *path = after_word(line, "From");

    return path && *path ? text_trim(path) : NULL;
}

static bool parse_identity(char *text, enum identity_kind kind, struct identity *identity)
{
    uint8_t bytes[IDENTITY_MAX_BYTES];
    size_t size = 0;

    text = text_trim(text);
    if (text[0] == '0' && tolower((unsigned char)text[1]) == 'x')
        text += 2;
    for (; text[0] && text[1] && size < sizeof bytes; text += 2) {
        char pair[] = { text[0], text[1], '\0' };
        char *digits = pair;
        uint64_t value;
        if (!symbol_line_take_hex(&digits, &value))
            return false;
        bytes[size++] = (uint8_t)value;
    }
    *identity = identity_make(kind, bytes, size);
    return size > 0 && text[0] == '\0';
}

static bool parse_kind(struct listing_binary *binary, char *text)
{
    for (enum placement placement = PLACEMENT_FIXED; placement <= PLACEMENT_MODULE; placement++) {
        char *rest = after_word(text, listing_placement_word(placement));
        if (rest) {
            binary->placement = placement;
            binary->from_mksym = true;
            binary->stripped = after_word(rest, "stripped") != NULL;
            return true;
        }
    }
    return false;
}

static bool parse_extent(struct code_layout *layout, char *text)
{
    struct code_extent extent;

    if (layout->count == COUNT_OF(layout->extents) ||
        !symbol_line_take_hex(&text, &extent.offset) ||
        !symbol_line_take_hex(&text, &extent.address) || !symbol_line_take_hex(&text, &extent.size))
        return false;
    layout->extents[layout->count++] = extent;
    return true;
}

static bool add_link(struct listing_parser *parser, struct listing_binary *binary, char *name)
{
    const char **link = ARRAY_PUSH(&binary->links);

    parser->out_of_memory |= !link;
    if (link)
        *link = text_trim(name);
    return true;
}

/* The lines that mksym adds after "From". */
static bool parse_attribute(struct listing_parser *parser, struct listing_binary *binary,
                            char *line)
{
    char *rest = after_word(line, "Identity");

    if (rest) {
        char *build_id = after_word(rest, "build-id");
        char *checksum = after_word(rest, "checksum");
        if (build_id)
            return parse_identity(build_id, IDENTITY_BUILD_ID, &binary->build_id);
        return checksum && parse_identity(checksum, IDENTITY_CHECKSUM, &binary->checksum);
    }
    if ((rest = after_word(line, "Kind")))
        return parse_kind(binary, rest);
    if ((rest = after_word(line, "Segment")))
        return parse_extent(&binary->layout, rest);
    if ((rest = after_word(line, "Text")))
        return symbol_line_take_hex(&rest, &binary->kernel_text);
    if ((rest = after_word(line, "Link")))
        return add_link(parser, binary, rest);
    return false;
}

/* Where the last word has the form file.ext(section), cuts it off and returns the section. */
static const char *cut_origin(char *name)
{
    char *end = name + strlen(name) - 1;
    char *word = end;

    if (*end != ')')
        return "";
    while (word > name && !symbol_line_is_blank(word[-1]))
        word--;
    char *open = memchr(word, '(', (size_t)(end - word));
    const char *dot = open ? memrchr(word, '.', (size_t)(open - word)) : NULL;
    if (word == name || !dot || dot == word || dot + 1 == open)
        return "";
    *end = '\0';
    while (symbol_line_is_blank(word[-1]))
        word--;
    *word = '\0';
    return open + 1;
}

static bool is_data(const char *section, uint64_t size)
{
    if (section[0] == '.' && section[1] == 't')
        return false;
    return strcmp(section, ".data") == 0 || strcmp(section, ".bss") == 0 ||
           text_starts_with(section, ".data_") ||
           strcmp(section, "linker$$defined$$symbols") == 0 ||
           (size == 0 && strcmp(section, ".init_array") == 0);
}

/* Applies Symbian's rules on which symbols are of the binary's code. */
static bool keeps_symbian_symbol(struct listing_binary *binary, const struct symbol_line *line)
{
    const uint64_t address = line->address & ~UINT64_C(1);

    if (is_data(cut_origin(line->name), line->size))
        return false;
    if (binary->table.symbols.count == 0) {
        binary->placement = address < LOWEST_ROM_ADDRESS ? PLACEMENT_MOVABLE : PLACEMENT_FIXED;
        return true;
    }
    return address - (binary->table.symbols.items[0].address & ~UINT64_C(1)) <= MAX_BINARY_BYTES;
}

static void add_symbol(struct listing_parser *parser, struct listing_binary *binary,
                       const struct symbol_line *line)
{
    struct symbol symbol = {
        .address = line->address, .size = line->size, .name = line->name, .sized = line->size > 0
    };

    if (!binary->from_mksym && !keeps_symbian_symbol(binary, line))
        return;
    if (line->name[0] == LISTING_UNNAMED[0] && strcmp(line->name, LISTING_UNNAMED) == 0)
        symbol.name = "";
    listing_add_symbol(parser, binary, symbol);
}

void listing_parse_rom(struct listing_parser *parser, const char *first_path)
{
    struct listing_binary *binary = listing_add_binary(parser, first_path);

    for (char *line; (line = listing_next_line(parser));) {
        struct symbol_line symbol;
        const char *path;
        if (symbol_line_parse_jit(line, &symbol))
            add_symbol(parser, binary, &symbol);
        else if ((path = listing_rom_header(line)))
            binary = listing_add_binary(parser, path);
        else if (!parse_attribute(parser, binary, line))
            listing_skip_line(parser);
    }
}

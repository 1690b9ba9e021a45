/* What the parsers of the kinds of listing share. Private to this folder. */
#ifndef SYMBOLS_TEXT_LISTING_PARSER_H
#define SYMBOLS_TEXT_LISTING_PARSER_H

#include "base/text_lines.h"
#include "symbols/text/listing.h"

struct listing_parser {
    struct listing *listing;
    struct text_lines lines;
    char *held; /* the line that told the kind, which is read again */
    bool out_of_memory;
};

/* The next line that is not blank, or NULL at the end or once memory has run out. */
char *listing_next_line(struct listing_parser *parser);
/* Counts the current line as passed over. */
void listing_skip_line(struct listing_parser *parser);
/* Valid until the next is added. A NULL path stands for the file's own name. NULL on failure. */
struct listing_binary *listing_add_binary(struct listing_parser *parser, const char *path);
void listing_add_symbol(struct listing_parser *parser, struct listing_binary *binary,
                        struct symbol symbol);

/* The path of a "From" line, or NULL for another line. */
char *listing_rom_header(char *line);
/* Cuts both paths out of a line of a build file, if it is one that copies a file. */
bool listing_parse_rename(char *line, struct listing_rename *rename);

/* Each reads all the remaining lines. `first_path` is that of a "From" line already read. */
void listing_parse_rom(struct listing_parser *parser, const char *first_path);
void listing_parse_nm(struct listing_parser *parser);
void listing_parse_gnu_map(struct listing_parser *parser);
void listing_parse_rvct_map(struct listing_parser *parser);
void listing_parse_build_file(struct listing_parser *parser);

#endif

/* One line of a symbol listing. The parsers cut the line in place and allocate nothing, so a file
 * of any size can be streamed. They accept tabs, "0x", upper-case hex and a line ending. */
#ifndef SYMBOLS_TEXT_SYMBOL_LINE_H
#define SYMBOLS_TEXT_SYMBOL_LINE_H

#include <stdbool.h>
#include <stdint.h>

struct symbol_line {
    uint64_t address;
    uint64_t size; /* 0 when the line gives none */
    char type;     /* nm's letter; 'T' in a JIT map */
    char *name;    /* within the line; never empty */
    char *module;  /* within the line, without its brackets; NULL when there is none */
};

/* "ADDRESS [SIZE] TYPE NAME [\t[MODULE]]", as in kallsyms, System.map and the output of nm. */
bool symbol_line_parse_nm(char *line, struct symbol_line *out);
/* "ADDRESS SIZE NAME", as in /tmp/perf-PID.map. The name may hold spaces. */
bool symbol_line_parse_jit(char *line, struct symbol_line *out);
/* True when the line is of a code symbol that is more than a marker such as $x. */
bool symbol_line_is_function(const struct symbol_line *line);

/* For the parsers of other listings. */

static inline bool symbol_line_is_blank(char character)
{
    return character == ' ' || character == '\t';
}

static inline char *symbol_line_skip_blanks(char *text)
{
    while (symbol_line_is_blank(*text))
        text++;
    return text;
}

/* Reads a word of up to 16 hex digits, and moves `*text` past it and the blanks around it.
 * False, with `*text` unmoved, when the next word is anything else. */
bool symbol_line_take_hex(char **text, uint64_t *value);

#endif

/* The lines of a text file, however it was saved: UTF-8 or UTF-16, with or without a byte-order
 * mark, with LF, CRLF or CR line ends, with or without a last one. */
#ifndef BASE_TEXT_LINES_H
#define BASE_TEXT_LINES_H

#include "base/buffer.h"

struct text_lines {
    char *next;
    char *end;
    size_t number; /* of the line last returned, from 1 */
    bool is_cut;   /* that line holds a NUL, and the caller sees only what is before it */
};

/* Turns `content` into UTF-8 in place and starts at its first line; `content` must outlive
 * `lines`. False when memory runs out. */
bool text_lines_init(struct text_lines *lines, struct buffer *content);
/* The next line without its ending, which the caller may change in place. NULL after the last. */
char *text_lines_next(struct text_lines *lines);

#endif

/* Bounded string handling, and the cleaning that keeps foreign text from acting on a terminal. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

/* These three always terminate `out`, and return false when the text had to be cut. */
bool text_copy(char *out, size_t size, const char *text);
bool text_format(char *out, size_t size, const char *format, ...) PRINTF_LIKE(3);
bool text_append(char *out, size_t size, const char *format, ...) PRINTF_LIKE(3);

bool text_starts_with(const char *text, const char *start);
bool text_ends_with(const char *text, const char *end);
/* Cuts trailing white space in place and returns the first character that is not white. A
 * no-break space is white. */
char *text_trim(char *text);
/* What follows the last '/', or all of `path`. */
const char *text_file_name(const char *path);

/* Decodes the character at `text` and returns its length in bytes: 0 at the end of the string or
 * where the bytes are not valid UTF-8. */
size_t text_decode_utf8(const char *text, uint32_t *code_point);
/* Replaces control characters, direction overrides and invalid UTF-8 by '?', in place. */
void text_clean(char *text);

/* Writes `text` as a quoted JSON string; invalid UTF-8 becomes U+FFFD. */
void text_write_json(FILE *out, const char *text);
/* Appends `word` to `out`, quoted where a shell would otherwise interpret it. */
bool text_append_shell_word(char *out, size_t size, const char *word);

#endif

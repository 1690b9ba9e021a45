/* Which symbols name code, and which of several names for one address people know best. */
#ifndef SYMBOLS_TEXT_SYMBOL_NAME_H
#define SYMBOLS_TEXT_SYMBOL_NAME_H

#include <stdbool.h>

/* True for what only marks a place: the mapping symbols $a, $t, $d and $x, and .L labels. */
bool symbol_name_is_marker(const char *name);
/* True for the kernel's marks of where a kind of code starts or ends, such as _stext. */
bool symbol_name_is_boundary(const char *name);
/* Negative when `a` is the better name, positive when `b` is, and 0 when they are the same. The
 * better one is no section boundary, has fewer leading underscores, or else is shorter. */
int symbol_name_compare(const char *a, const char *b);

#endif

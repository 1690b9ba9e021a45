/* What the files of this folder share. Nothing else includes it. */
#ifndef BASE_TERM_INTERNAL_H
#define BASE_TERM_INTERNAL_H

#define NCURSES_NOMACROS
#include <curses.h>

#include "base/term/term.h"

/* Starts ncurses for $TERM, or for a built-in description. NULL on failure. */
SCREEN *terminfo_open_screen(void);

/* Forgets the colour pairs of an earlier screen. */
void term_draw_reset(void);

/* Takes the next key or mouse event that has arrived. TERM_TIMEOUT when there is none. A report of
 * the cursor's position comes as TERM_REDRAW, with its row and column counted from 1. */
struct term_event term_input_read(int escape_delay_ms);

#endif

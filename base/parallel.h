/* Shares a long loop among the machine's cores. */
#ifndef BASE_PARALLEL_H
#define BASE_PARALLEL_H

#include <stddef.h>

enum {
    PARALLEL_MAX_PARTS = 4
};

/* Into how many parts a loop of cheap steps is worth splitting: 1 up to PARALLEL_MAX_PARTS. */
size_t parallel_parts(size_t steps);
/* Calls `work` once for each part from 0, side by side, and returns when all are done. A part that
 * gets no thread is run by the caller. */
void parallel_run(size_t parts, void (*work)(void *context, size_t part), void *context);

/* Where a part of the range begins; it ends where the next one begins. */
static inline size_t parallel_edge(size_t first, size_t end, size_t part, size_t parts)
{
    return part < parts ? first + (end - first) / parts * part : end;
}

#endif

/* What each part of the library does as processes, threads and code come and go. The session calls
 * these with its lock held. */
#ifndef DEVICE_PRELOAD_LIFE_H
#define DEVICE_PRELOAD_LIFE_H

#include <stdbool.h>

/* With `has_unknown_blocks`, some were allocated before that could not be counted. */
void life_begin_process(bool has_unknown_blocks);
void life_begin_thread(void);
void life_forget_unloaded_code(void);

#endif

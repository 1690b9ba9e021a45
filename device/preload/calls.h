/* The hooks of -finstrument-functions, for the instrument and coverage traces. */
#ifndef DEVICE_PRELOAD_CALLS_H
#define DEVICE_PRELOAD_CALLS_H

#include <stdint.h>

void __cyg_profile_func_enter(void *function, void *site);
void __cyg_profile_func_exit(void *function, void *site);

/* Adds to the thread's innermost call; a decrease is in two's complement. */
void calls_note_heap_change(uint64_t bytes);
/* In the child of a fork, goes on with the calls under way. It needs the session's lock. */
void calls_adopt_inherited(void);
/* Ends the calls that the thread will never return from. */
void calls_end_thread(void);

#endif

/* The search for leaks. It reads the process from outside, so nothing runs in the program but the
 * wait at its exit. Both store their records once, and only for a process that has allocated. */
#ifndef DEVICE_SAMPLER_PRELOAD_LEAKS_H
#define DEVICE_SAMPLER_PRELOAD_LEAKS_H

#include "device/sampler/preload/client.h"

/* `exiting_tid` is the thread that waits in exit, with its stack live from `exit_sp` up; or 0 for a
 * process that runs on. The client has just been read. */
void leaks_search(struct client *client, uint32_t exiting_tid, uint64_t exit_sp);
/* For a process that has ended without asking for a search. */
void leaks_forgo(struct client *client);

#endif

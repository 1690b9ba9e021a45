/* Reads another process's memory, a page at a time and through a small cache. */
#ifndef DEVICE_SAMPLER_PRELOAD_REMOTE_H
#define DEVICE_SAMPLER_PRELOAD_REMOTE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum {
    REMOTE_PAGE_BYTES = 4096 /* the kernel's may be a multiple of it */
};

enum page_state {
    PAGE_UNTOUCHED, /* reading it would only cost memory */
    PAGE_OF_FILE,   /* or shared */
    PAGE_PRIVATE,
    PAGE_UNKNOWN, /* the kernel does not tell */
};

/* `tid` is any live thread of the process. NULL with errno set. */
struct remote *remote_open(uint32_t pid, uint32_t tid);
void remote_close(struct remote *remote);

/* Its /proc/PID/maps, borrowed. */
FILE *remote_maps(const struct remote *remote);
enum page_state remote_page_state(struct remote *remote, uint64_t address);
/* The page that holds an address, borrowed until the next call; NULL when it cannot be read. */
const uint8_t *remote_page(struct remote *remote, uint64_t address);
/* Passes the cache by. */
bool remote_read(const struct remote *remote, uint64_t address, void *out, size_t size);

#endif

/* Finds the functions that the patterns of --count name. They must be known before the program
 * runs, so files are looked for wherever a program is likely to get them. */
#ifndef DEVICE_SAMPLER_TRACES_COUNT_FUNCTIONS_H
#define DEVICE_SAMPLER_TRACES_COUNT_FUNCTIONS_H

#include "base/string_pool.h"
#include "device/sampler/trace.h"

enum {
    COUNT_MOST_FUNCTIONS = 16384
};

struct counted_function {
    const char *name; /* "BINARY:FUNCTION" */
    int file_fd;
    uint64_t offset;
};

/* A zeroed set is empty. */
struct count_functions {
    ARRAY(struct counted_function) list;
    ARRAY(int) file_fds;
    struct string_pool names;
    struct hash_map known_files; /* by inode and device: those that were read */
};

/* Fails for a pattern that names no function, and for too many. Functions that the kernel cannot
 * probe get a notice. Deinit on failure too. */
int count_functions_find(struct count_functions *functions, const struct trace_host *host,
                         struct error *err);
/* For when the probes are in place. */
void count_functions_close_files(struct count_functions *functions);
void count_functions_deinit(struct count_functions *functions);

/* Gives a notice when a file that was mapped since has functions that the patterns name. */
void count_functions_check_late(struct count_functions *functions, const struct trace_host *host,
                                const char *path);

#endif

/* The /tmp/perf-PID.map in which a just-in-time compiler lists the code that it generates. */
#ifndef DEVICE_SAMPLER_JIT_MAP_H
#define DEVICE_SAMPLER_JIT_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"

/* A zeroed map is of no process. */
struct jit_map {
    uint32_t pid;
    uint32_t own_pid; /* as the process sees it, in its namespace */
    uint32_t user;
    uint64_t born_wall_ns; /* an older file is an earlier process's; 0 when unknown */
    bool has_temp_dir;
    int temp_dir_fd; /* the process's /tmp, where that is not ours */
};

struct jit_query {
    uint64_t address;
    uint64_t start;
    uint64_t size; /* 0 when the map has no function there */
    const char *name;
};

/* Notes where the map will be, while the process lives. `born_ns` is monotonic, or 0. */
void jit_map_init(struct jit_map *map, uint32_t pid, uint64_t born_ns);
void jit_map_deinit(struct jit_map *map);

/* Answers queries that are sorted by address, in one pass; the last line to cover an address wins.
 * Only a regular file of the process's own user is read. The names live in `names`. */
void jit_map_look_up(const struct jit_map *map, struct jit_query *queries, size_t count,
                     struct arena *names);

#endif

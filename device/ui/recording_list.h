/* The recordings in a folder. */
#ifndef DEVICE_UI_RECORDING_LIST_H
#define DEVICE_UI_RECORDING_LIST_H

#include <dirent.h>
#include <limits.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/error.h"

struct listed_recording {
    char name[NAME_MAX + 1];
    uint64_t bytes;
    struct timespec changed;
};

struct recording_list {
    DIR *folder;
    ARRAY(struct listed_recording) recordings; /* the newest first */
    uint64_t total_bytes;
    uint64_t free_bytes;
};

/* Fills a zeroed list. `dir` may be "" for the current folder. */
int recording_list_read(struct recording_list *list, const char *dir, struct error *err);
void recording_list_deinit(struct recording_list *list);

/* Whether the item is the file at `path`. */
bool recording_list_is_file(const struct recording_list *list, size_t index, const char *path);
/* Deletes the file, and takes it off the list. */
int recording_list_delete(struct recording_list *list, size_t index, struct error *err);

#endif

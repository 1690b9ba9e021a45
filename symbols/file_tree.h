/* Folders of binaries: walking them, and following paths inside a copy of a device's files. */
#ifndef SYMBOLS_FILE_TREE_H
#define SYMBOLS_FILE_TREE_H

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"

struct file_tree_visitor {
    /* For each regular file and symbolic link, in the order of their names. False ends the walk. */
    bool (*visit)(void *context, const char *path, bool is_link);
    void *context;
};

/* Walks all below `root`, without following links to folders or entering /proc and /sys. Folders
 * below it that cannot be read are passed over. Fails when `root` cannot be read; when the visitor
 * ends the walk, that is taken as a lack of memory. */
int file_tree_walk(const char *root, struct file_tree_visitor visitor, struct error *err);

/* The PC's path of what the device calls `path`, where `root` holds the device's "/". Links and
 * ".." are followed as the device would, so the result never leaves `root`. False when it is too
 * long or links loop. */
bool file_tree_resolve(const char *root, const char *path, char out[PATH_MAX]);

#endif

#include "symbols/file_tree.h"

#include <errno.h>
#include <fts.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/text.h"

enum {
    MAX_LINKS = 40
};

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Reading a file there can block or act, although it looks regular. */
static bool is_kernel_folder(const char *path)
{
    struct statfs status;

    return statfs(path, &status) == 0 &&
           (status.f_type == PROC_SUPER_MAGIC || status.f_type == SYSFS_MAGIC);
}

static int visit_entries(FTS *tree, struct file_tree_visitor visitor, struct error *err)
{
    for (FTSENT *entry; (entry = fts_read(tree));) {
        const int kind = entry->fts_info;
        if (entry->fts_level == FTS_ROOTLEVEL && (kind == FTS_DNR || kind == FTS_NS))
            return error_set(err, "%s: %s; check the path", entry->fts_path,
                             strerror(entry->fts_errno));
        if (kind == FTS_D && is_kernel_folder(entry->fts_path))
            fts_set(tree, entry, FTS_SKIP);
        if ((kind == FTS_F || kind == FTS_SL) &&
            !visitor.visit(visitor.context, entry->fts_path, kind == FTS_SL))
            return error_no_memory(err);
    }
    return 0;
}

int file_tree_walk(const char *root, struct file_tree_visitor visitor, struct error *err)
{
    char start[PATH_MAX];
    char *const roots[] = { start, NULL };

    text_copy(start, sizeof start, root);
    FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_entries);
    if (!tree)
        return error_set(err, "%s: %s; check the path", root, strerror(errno));
    const int result = visit_entries(tree, visitor, err);
    fts_close(tree);
    return result;
}

static void drop_last_part(char *path, size_t root_length)
{
    char *slash = strrchr(path + root_length, '/');

    if (slash)
        *slash = '\0';
}

bool file_tree_resolve(const char *root, const char *path, char out[PATH_MAX])
{
    char pending[PATH_MAX];
    size_t root_length = strlen(root);
    int links = 0;

    while (root_length > 0 && root[root_length - 1] == '/')
        root_length--;
    if (!text_format(out, PATH_MAX, "%.*s", (int)root_length, root) ||
        !text_copy(pending, sizeof pending, path))
        return false;
    for (char *rest = pending; rest;) {
        const char *part = strsep(&rest, "/");
        char target[PATH_MAX];
        if (strcmp(part, "..") == 0)
            drop_last_part(out, root_length);
        if (part[0] == '\0' || strcmp(part, ".") == 0 || strcmp(part, "..") == 0)
            continue;
        if (!text_append(out, PATH_MAX, "/%s", part))
            return false;
        const ssize_t length = readlink(out, target, sizeof target - 1);
        if (length <= 0)
            continue;
        target[length] = '\0';
        if (++links > MAX_LINKS || !text_append(target, sizeof target, "/%s", rest ? rest : ""))
            return false;
        if (target[0] == '/')
            out[root_length] = '\0';
        drop_last_part(out, root_length);
        text_copy(pending, sizeof pending, target);
        rest = pending;
    }
    return true;
}

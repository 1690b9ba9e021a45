/* Sorts things that are not samples into the rows of a table, under a request's filter and
 * grouping. Each row has sums, whose meaning is the view's. */
#ifndef ANALYZER_MODEL_BREAKDOWN_H
#define ANALYZER_MODEL_BREAKDOWN_H

#include "analyzer/model/matcher.h"
#include "analyzer/model/paths.h"
#include "analyzer/model/view_parts.h"

/* The columns that a stack's first frame repeats. */
#define BREAKDOWN_PLACE_COLUMNS "binary,file,line,inlined"

enum {
    BREAKDOWN_SUMS = 8
};

/* What tells rows apart. Ids are ID_NONE for the keys that the grouping lacks. */
struct row_key {
    uint32_t ids[BY_COUNT];
    uint32_t path;    /* in a breakdown by stack */
    uint32_t variant; /* anything else by which the view tells rows apart */
};

struct breakdown_row {
    struct row_key key;
    uint64_t sums[BREAKDOWN_SUMS]; /* rows are ranked by the first, then by the second */
};

struct breakdown {
    struct table *table; /* a lack of memory is noted in its `failed` */
    struct profile *profile;
    struct view_times times;
    struct grouping shown;
    struct matcher matcher;
    struct path_tree *tree;
    ARRAY(struct breakdown_row) rows;
    struct hash_map numbers;
};

/* After a failure nothing passes, so the caller may go on as usual. */
void breakdown_init(struct breakdown *breakdown, struct table *table,
                    const struct view_request *request, struct grouping grouping);
void breakdown_deinit(struct breakdown *breakdown);

/* The site's path under the transforms; ID_NONE when its thread does not pass, or it is outside
 * the focus. */
uint32_t breakdown_path(struct breakdown *breakdown, const struct site *site);
/* The same, and also ID_NONE when its innermost function does not pass. */
uint32_t breakdown_passing_path(struct breakdown *breakdown, const struct site *site);

static inline const struct path *breakdown_path_at(const struct breakdown *breakdown, uint32_t path)
{
    return &breakdown->tree->paths.items[path];
}

struct row_key breakdown_key(const struct breakdown *breakdown, uint32_t thread, uint32_t function,
                             uint32_t line);
struct row_key breakdown_key_of_path(const struct breakdown *breakdown, uint32_t thread,
                                     uint32_t path);
/* The key's row, which is made at first use and moves at the next. NULL when memory runs out. */
struct breakdown_row *breakdown_row(struct breakdown *breakdown, struct row_key key);
/* Puts the largest rows first. None can be looked up afterwards. */
void breakdown_rank(struct breakdown *breakdown);

/* The columns that name a row, and their cells. */
void breakdown_add_columns(const struct breakdown *breakdown);
void breakdown_put_names(const struct breakdown *breakdown, const struct breakdown_row *row);
/* Makes details of the table's columns with these names, which have commas between them. */
void breakdown_make_details(const struct breakdown *breakdown, const char *names);
/* Starts the table's row, with a view_exact_tag. */
void breakdown_start_row(const struct breakdown *breakdown, const struct breakdown_row *row);
/* A cell for COLUMN_NOTE: a path's frames, innermost first, as "parse (app.c:12); main (libx.so)".
 */
void breakdown_put_stack(const struct breakdown *breakdown, uint32_t path);

#endif

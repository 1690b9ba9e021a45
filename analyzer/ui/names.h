/* Names and amounts as the screens show them. */
#ifndef ANALYZER_UI_NAMES_H
#define ANALYZER_UI_NAMES_H

#include "analyzer/model/query.h"
#include "analyzer/model/table.h"
#include "base/quantity.h"

/* The name of a process, thread, binary or function; "" for other keys. */
const char *name_of(const struct profile *profile, enum key key, uint32_t id);
/* The file name of a function's binary. */
const char *name_of_binary_of(const struct profile *profile, uint32_t function);
/* "Threads" */
const char *name_of_table(enum key key);

struct short_name {
    char text[1024];
};

/* A C++ or Rust name that is wider than `width` loses its parameters, then its template arguments,
 * then its outer scopes, so that the part which tells it from others stays in sight. */
struct short_name name_shortened(const char *name, int width);

/* "12.3 s", "250 ms" or "1.2 MB". */
struct quantity_text weight_text(enum measure measure, uint64_t weight);
/* The title of a column of counts: "Samples", "Waits" or "Allocations". */
const char *count_title(enum measure measure);
/* The column for view_put_weight. CPU time has samples, and so needs it least. */
struct column weight_column(enum measure measure);

#endif

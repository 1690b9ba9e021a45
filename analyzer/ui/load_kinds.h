/* The columns in which the tables of the drill-down differ. */
#ifndef ANALYZER_UI_LOAD_KINDS_H
#define ANALYZER_UI_LOAD_KINDS_H

#include "analyzer/ui/screen.h"

struct load_kind {
    enum key key;
    struct column name;
    const struct column *columns; /* after the name and the amounts */
    size_t column_count;
    void (*put)(struct table *table, const struct ui *ui, uint32_t id);
};

extern const struct load_kind load_by_threads, load_by_processes, load_by_cpus;
extern const struct load_kind load_by_binaries, load_by_functions;

#endif

/* Lays a table out for people. No name is ever cut: one that is too long pushes its row aside. */
#ifndef ANALYZER_REPORT_TEXT_TABLE_H
#define ANALYZER_REPORT_TEXT_TABLE_H

#include <stdio.h>

#include "analyzer/model/table.h"

enum {
    TEXT_TABLE_MAX_COLUMNS = 48
};

/* Carried from one batch of a table's rows to the next. It starts zeroed. */
struct text_layout {
    size_t widths[TEXT_TABLE_MAX_COLUMNS]; /* 0: the column has been empty, and is left out */
};

/* Writes the titles whenever the columns have to widen, then the rows. */
void text_table_write(FILE *out, const struct table *table, struct text_layout *layout);
/* The first row, with a line for each column that has a value. */
void text_table_write_facts(FILE *out, const struct table *table);

#endif

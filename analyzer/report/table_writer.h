/* Writes tables as aligned text, CSV or JSON. */
#ifndef ANALYZER_REPORT_TABLE_WRITER_H
#define ANALYZER_REPORT_TABLE_WRITER_H

#include <stdio.h>

#include "analyzer/model/views.h"

enum table_format {
    TABLE_TEXT,
    TABLE_CSV,
    TABLE_JSON
};

/* Reads "text", "csv" or "json". */
int table_format_parse(enum table_format *format, const char *text, struct error *err);

/* Errors of writing stay in `out`. */
void table_write(FILE *out, const struct table *table, enum table_format format);
/* Makes and writes a view of any length in bounded memory. Returns the number of rows, or -1 when
 * memory runs out. */
int64_t table_write_view(FILE *out, const struct table_view *view,
                         const struct view_request *request, enum table_format format);
/* The first row alone, as "Title  value" lines, one JSON object, or CSV. */
void table_write_facts(FILE *out, const struct table *table, enum table_format format);

/* The same into a file. A failure leaves an earlier file at `path` whole. */
int table_save(const char *path, const struct table *table, enum table_format format,
               struct error *err);
int table_save_view(const char *path, const struct table_view *view,
                    const struct view_request *request, enum table_format format,
                    struct error *err);

#endif

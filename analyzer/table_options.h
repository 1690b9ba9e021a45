/* The options that choose and shape a table, which `report` and `diff` share. */
#ifndef ANALYZER_TABLE_OPTIONS_H
#define ANALYZER_TABLE_OPTIONS_H

#include "analyzer/command.h"
#include "analyzer/report/table_writer.h"

/* The first rows of such a command's options. */
#define TABLE_OPTIONS                                                                              \
    { "view", 0, "VIEW", "the table to print (default: load)" },                                   \
        { "by", 0, "KEY[,KEY..]", "process, thread, binary, function (default), line, cpu" },      \
        { "format", 0, "FORMAT", "text (the default), csv or json" },                              \
        { "sort", 0, "COLUMN", "by this column: numbers falling, times and text rising" },         \
    {                                                                                              \
        "top", 0, "N", "only the first N rows; 0 for all"                                          \
    }

struct table_options {
    const char *view;
    struct grouping grouping; /* empty when none was given */
    enum table_format format;
    const char *sort; /* or NULL */
    size_t top;       /* 0: all */
};

/* Text that is ranked shows its first rows unless --top says otherwise. Fails on wrong usage. */
int table_options_read(struct table_options *options, const struct invocation *invocation,
                       struct error *err);
/* Sorts, cuts and prints a whole table. Returns the exit status. */
int table_options_print(const struct table_options *options, struct table *table);

#endif

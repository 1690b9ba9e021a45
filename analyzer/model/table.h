/* A table with named, typed columns, which the screens, `report` and the exports all show.
 * A zeroed table is empty. Running out of memory sticks: fill it, then test `failed` once. */
#ifndef ANALYZER_MODEL_TABLE_H
#define ANALYZER_MODEL_TABLE_H

#include <stdint.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/error.h"

/* How a column's numbers are shown to people. Scripts always get the plain number. */
enum column_type {
    COLUMN_TEXT,
    COLUMN_ID,       /* 1234 */
    COLUMN_NUMBER,   /* 1,234 */
    COLUMN_BYTES,    /* 1.2 KB */
    COLUMN_ADDRESS,  /* 0x4d2, for scripts too */
    COLUMN_PERCENT,  /* 12.3% */
    COLUMN_POINTS,   /* +12.3 */
    COLUMN_MARGIN,   /* 12.3 */
    COLUMN_SECONDS,  /* 1.234 */
    COLUMN_DURATION, /* seconds, as 1.23 ms */
    COLUMN_REAL,
    COLUMN_LIST, /* words with commas between; an array in JSON */
    COLUMN_NOTE, /* a long text, best shown under its row */
    COLUMN_FLAG, /* 0 or 1, as "no" or "yes"; for scripts, false or true */
};

struct column {
    const char *name;  /* for scripts: "rss_bytes" */
    const char *title; /* for people: "Resident" */
    enum column_type type;
    bool detail; /* left out where room is short */
};

enum cell_kind {
    CELL_EMPTY,
    CELL_TEXT,
    CELL_INTEGER,
    CELL_REAL
};

struct cell {
    enum cell_kind kind;
    union {
        const char *text; /* cleaned; borrowed from the profile or the table */
        int64_t integer;
        double real;
    };
};

struct table {
    ARRAY(struct column) columns;
    ARRAY(struct cell) cells;
    ARRAY(uint64_t) tags; /* one for each row: what it stands for, as its maker says */
    struct arena texts;
    bool failed;
    /* When set, a long table is handed over in batches of rows, which it then forgets. The rows
     * that remain at the end are the owner's to take. */
    void (*drain)(void *context, const struct table *table);
    void *drain_context;
};

void table_deinit(struct table *table);

/* All columns come before the first row. Their strings are borrowed. */
void table_add_columns(struct table *table, const struct column *columns, size_t count);
/* Starts a row of empty cells, which the table_put functions fill from the left. */
void table_add_row(struct table *table, uint64_t tag);
void table_put_cell(struct table *table, struct cell cell);
void table_put_empty(struct table *table);
/* Borrows `text`. */
void table_put_text(struct table *table, const char *text);
void table_put_format(struct table *table, const char *format, ...) PRINTF_LIKE(2);
void table_put_integer(struct table *table, int64_t value);
void table_put_unsigned(struct table *table, uint64_t value);
/* NAN gives an empty cell. */
void table_put_real(struct table *table, double value);
void table_put_seconds(struct table *table, uint64_t time_ns);

size_t table_rows(const struct table *table);
const struct cell *table_cell(const struct table *table, size_t row, size_t column);
/* 0 for a cell that holds no number. */
double cell_number(const struct cell *cell);
/* -1 when there is none of that name. */
int table_find_column(const struct table *table, const char *name);
/* Keeps the order of equal rows. Tags move with their rows. */
void table_sort(struct table *table, size_t column, bool falling);

struct cell_text {
    char text[48];
};

/* The cell as people read it: its own text, or a number written into `room`. */
const char *table_display(const struct table *table, size_t row, size_t column,
                          struct cell_text *room);

#endif

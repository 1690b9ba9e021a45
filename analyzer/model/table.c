#include "analyzer/model/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "base/text.h"

enum {
    BATCH_ROWS = 1 << 16
};

void table_deinit(struct table *table)
{
    ARRAY_DEINIT(&table->columns);
    ARRAY_DEINIT(&table->cells);
    ARRAY_DEINIT(&table->tags);
    arena_deinit(&table->texts);
    *table = (struct table){ 0 };
}

void table_add_columns(struct table *table, const struct column *columns, size_t count)
{
    table->failed |= !ARRAY_RESERVE(&table->columns, table->columns.count + count);
    for (size_t i = 0; i < count && !table->failed; i++)
        table->columns.items[table->columns.count++] = columns[i];
}

void table_add_row(struct table *table, uint64_t tag)
{
    const size_t width = table->columns.count;

    if (table->drain && table->tags.count == BATCH_ROWS && !table->failed) {
        table->drain(table->drain_context, table);
        table->tags.count = 0;
        arena_deinit(&table->texts);
    }
    const size_t first = table->tags.count * width;
    table->failed = table->failed || !ARRAY_RESERVE(&table->cells, first + width + 1) ||
                    !ARRAY_RESERVE(&table->tags, table->tags.count + 1);
    if (table->failed)
        return;
    table->tags.items[table->tags.count++] = tag;
    memset(&table->cells.items[first], 0, width * sizeof *table->cells.items);
    table->cells.count = first;
}

void table_put_cell(struct table *table, struct cell cell)
{
    if (!table->failed && table->cells.count < table->tags.count * table->columns.count)
        table->cells.items[table->cells.count++] = cell;
}

void table_put_empty(struct table *table)
{
    table_put_cell(table, (struct cell){ .kind = CELL_EMPTY });
}

void table_put_text(struct table *table, const char *text)
{
    table_put_cell(table, (struct cell){ .kind = CELL_TEXT, .text = text });
}

void table_put_format(struct table *table, const char *format, ...)
{
    va_list arguments;
    char *text = NULL;

    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        table->failed = true;
        return;
    }
    text_clean(text);
    const char *kept = arena_text(&table->texts, text, strlen(text));
    free(text);
    table->failed |= !kept;
    table_put_text(table, kept);
}

void table_put_integer(struct table *table, int64_t value)
{
    table_put_cell(table, (struct cell){ .kind = CELL_INTEGER, .integer = value });
}

void table_put_unsigned(struct table *table, uint64_t value)
{
    table_put_integer(table, (int64_t)value);
}

void table_put_real(struct table *table, double value)
{
    const enum cell_kind kind = isfinite(value) ? CELL_REAL : CELL_EMPTY;

    table_put_cell(table, (struct cell){ .kind = kind, .real = value });
}

void table_put_seconds(struct table *table, uint64_t time_ns)
{
    table_put_real(table, (double)time_ns / (double)NS_PER_S);
}

size_t table_rows(const struct table *table)
{
    return table->tags.count;
}

const struct cell *table_cell(const struct table *table, size_t row, size_t column)
{
    return &table->cells.items[row * table->columns.count + column];
}

int table_find_column(const struct table *table, const char *name)
{
    for (size_t i = 0; i < table->columns.count; i++) {
        if (strcmp(table->columns.items[i].name, name) == 0)
            return (int)i;
    }
    return -1;
}

double cell_number(const struct cell *cell)
{
    if (cell->kind == CELL_REAL)
        return cell->real;
    return cell->kind == CELL_INTEGER ? (double)cell->integer : 0;
}

struct ordering {
    const struct table *table;
    size_t column;
    bool falling;
};

static int compare_cells(const struct cell *a, const struct cell *b, enum column_type type)
{
    const bool a_is_number = a->kind == CELL_INTEGER || a->kind == CELL_REAL;
    const bool b_is_number = b->kind == CELL_INTEGER || b->kind == CELL_REAL;

    if (type == COLUMN_ADDRESS && a->kind == CELL_INTEGER && b->kind == CELL_INTEGER)
        return (uint64_t)a->integer < (uint64_t)b->integer ? -1 : a->integer != b->integer;
    if (a_is_number && b_is_number)
        return cell_number(a) < cell_number(b) ? -1 : cell_number(a) > cell_number(b);
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    return a->kind == CELL_TEXT ? strcasecmp(a->text, b->text) : 0;
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct ordering *ordering = context;
    const struct table *table = ordering->table;
    const size_t a = *(const size_t *)left;
    const size_t b = *(const size_t *)right;
    const int order = compare_cells(table_cell(table, a, ordering->column),
                                    table_cell(table, b, ordering->column),
                                    table->columns.items[ordering->column].type);

    if (order != 0)
        return ordering->falling ? -order : order;
    return a < b ? -1 : a > b;
}

void table_sort(struct table *table, size_t column, bool falling)
{
    const size_t rows = table_rows(table);
    const size_t width = table->columns.count;

    if (rows < 2 || column >= width || table->failed)
        return;
    struct ordering ordering = { table, column, falling };
    size_t *order = calloc(rows, sizeof *order);
    struct cell *cells = calloc(rows, width * sizeof *cells);
    uint64_t *tags = calloc(rows, sizeof *tags);
    if (order && cells && tags) {
        for (size_t i = 0; i < rows; i++)
            order[i] = i;
        qsort_r(order, rows, sizeof *order, compare_rows, &ordering);
        for (size_t i = 0; i < rows; i++) {
            memcpy(&cells[i * width], table_cell(table, order[i], 0), width * sizeof *cells);
            tags[i] = table->tags.items[order[i]];
        }
        memcpy(table->cells.items, cells, rows * width * sizeof *cells);
        memcpy(table->tags.items, tags, rows * sizeof *tags);
    } else {
        table->failed = true;
    }
    free(order);
    free(cells);
    free(tags);
}

static void display_integer(struct cell_text *room, int64_t value, enum column_type type)
{
    const char *sign = value < 0 ? "-" : "";
    const uint64_t size = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;

    if (type == COLUMN_ADDRESS)
        text_format(room->text, sizeof room->text, "0x%" PRIx64, (uint64_t)value);
    else if (type == COLUMN_BYTES)
        text_format(room->text, sizeof room->text, "%s%s", sign, quantity_size(size).text);
    else if (type == COLUMN_NUMBER)
        text_format(room->text, sizeof room->text, "%s%s", sign, quantity_count(size).text);
    else
        text_format(room->text, sizeof room->text, "%" PRId64, value);
}

static void display_duration(struct cell_text *room, double seconds)
{
    static const char *const units[] = { "s", "ms", "us", "ns" };
    size_t unit = 0;

    for (; seconds != 0 && fabs(seconds) < 1 && unit + 1 < COUNT_OF(units); unit++)
        seconds *= 1000;
    const int decimals = unit + 1 == COUNT_OF(units) || seconds == 0 ? 0 : 2;
    text_format(room->text, sizeof room->text, "%.*f %s", decimals, seconds, units[unit]);
}

static void display_real(struct cell_text *room, double value, enum column_type type)
{
    const double size = fabs(value);

    if (type == COLUMN_PERCENT)
        text_format(room->text, sizeof room->text, "%.1f%%", value);
    else if (type == COLUMN_POINTS)
        text_format(room->text, sizeof room->text, "%+.1f", value);
    else if (type == COLUMN_MARGIN)
        text_format(room->text, sizeof room->text, "%.1f", value);
    else if (type == COLUMN_SECONDS)
        text_format(room->text, sizeof room->text, "%.3f", value);
    else if (type == COLUMN_DURATION)
        display_duration(room, value);
    else if ((type == COLUMN_BYTES || type == COLUMN_NUMBER) && size < 1e18)
        display_integer(room, llround(value), type);
    else if (size >= 1e4 && size < 1e15)
        text_format(room->text, sizeof room->text, "%.0f", value);
    else
        text_format(room->text, sizeof room->text, "%.5g", value);
}

const char *table_display(const struct table *table, size_t row, size_t column,
                          struct cell_text *room)
{
    const struct cell *cell = table_cell(table, row, column);
    const enum column_type type = table->columns.items[column].type;

    if (cell->kind == CELL_EMPTY)
        return "";
    if (cell->kind == CELL_TEXT)
        return cell->text;
    if (type == COLUMN_FLAG)
        return cell_number(cell) != 0 ? "yes" : "no";
    if (cell->kind == CELL_INTEGER)
        display_integer(room, cell->integer, type);
    else
        display_real(room, cell->real, type);
    return room->text;
}

#include "analyzer/report/text_table.h"

#include <string.h>
#include <wchar.h>

#include "base/text.h"

enum {
    MAX_PADDED_WIDTH = 56,
    GAP = 2,
    NOTE_INDENT = 9,
};

static size_t width_of(const char *text)
{
    size_t width = 0;

    while (*text) {
        uint32_t code_point = 0;
        const size_t length = text_decode_utf8(text, &code_point);
        const int cells = code_point < 0x80 ? 1 : wcwidth((wchar_t)code_point);
        width += cells < 0 ? 1 : (size_t)cells;
        text += MAX_OF(length, 1);
    }
    return width;
}

static bool is_left_aligned(const struct column *column)
{
    return column->type == COLUMN_TEXT || column->type == COLUMN_LIST;
}

static size_t column_count(const struct table *table)
{
    return MIN_OF(table->columns.count, TEXT_TABLE_MAX_COLUMNS);
}

/* True when a column had to widen. */
static bool fit_columns(struct text_layout *layout, const struct table *table)
{
    struct cell_text room;
    bool widened = false;

    for (size_t i = 0; i < column_count(table); i++) {
        const struct column *column = &table->columns.items[i];
        size_t width = 0;
        if (column->detail || column->type == COLUMN_NOTE)
            continue;
        for (size_t row = 0; row < table_rows(table); row++) {
            const size_t needed = width_of(table_display(table, row, i, &room));
            width = MAX_OF(width, needed);
        }
        if (width > 0)
            width = MAX_OF(MIN_OF(width, MAX_PADDED_WIDTH), width_of(column->title));
        widened |= width > layout->widths[i];
        layout->widths[i] = MAX_OF(layout->widths[i], width);
    }
    return widened;
}

/* Spaces are owed until text follows them, so that no line ends in any. */
static void write_cell(FILE *out, const char *text, size_t width, bool left_aligned, size_t *owed)
{
    const size_t used = width_of(text);
    const size_t padding = width - MIN_OF(width, used);

    *owed += left_aligned ? 0 : padding;
    if (*text) {
        fprintf(out, "%*s%s", (int)*owed, "", text);
        *owed = 0;
    }
    *owed += GAP + (left_aligned ? padding : 0);
}

/* A note's parts, which have "; " between them, each get a line. */
static void write_note(FILE *out, const char *title, const char *text, size_t indent, size_t width)
{
    for (; *text; title = "") {
        const char *end = strstr(text, "; ");
        const size_t length = end ? (size_t)(end - text) : strlen(text);
        fprintf(out, "%*s%-*s%.*s\n", (int)indent, "", (int)width, title, (int)length, text);
        text += end ? length + 2 : length;
    }
}

static void write_row(FILE *out, const struct table *table, const struct text_layout *layout,
                      size_t row)
{
    const struct column *columns = table->columns.items;
    struct cell_text room;
    size_t owed = 0;

    for (size_t i = 0; i < column_count(table); i++) {
        if (layout->widths[i] > 0)
            write_cell(out, table_display(table, row, i, &room), layout->widths[i],
                       is_left_aligned(&columns[i]), &owed);
    }
    fputc('\n', out);
    for (size_t i = 0; i < table->columns.count; i++) {
        if (columns[i].type == COLUMN_NOTE)
            write_note(out, columns[i].title, table_display(table, row, i, &room), NOTE_INDENT,
                       MAX_OF(strlen(columns[i].title) + GAP, NOTE_INDENT));
    }
}

void text_table_write(FILE *out, const struct table *table, struct text_layout *layout)
{
    if (fit_columns(layout, table)) {
        size_t owed = 0;
        for (size_t i = 0; i < column_count(table); i++) {
            const struct column *column = &table->columns.items[i];
            if (layout->widths[i] > 0)
                write_cell(out, column->title, layout->widths[i], is_left_aligned(column), &owed);
        }
        fputc('\n', out);
    }
    for (size_t row = 0; row < table_rows(table) && !ferror(out); row++)
        write_row(out, table, layout, row);
}

void text_table_write_facts(FILE *out, const struct table *table)
{
    struct cell_text room;
    size_t width = 0;

    for (size_t i = 0; i < table->columns.count; i++)
        width = MAX_OF(width, strlen(table->columns.items[i].title) + GAP);
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct column *column = &table->columns.items[i];
        const char *text = table_display(table, 0, i, &room);
        if (column->type == COLUMN_NOTE)
            write_note(out, column->title, text, 0, width);
        else if (*text && !column->detail)
            fprintf(out, "%-*s%s\n", (int)width, column->title, text);
    }
}

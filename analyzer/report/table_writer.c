#include "analyzer/report/table_writer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "analyzer/model/output_file.h"
#include "analyzer/report/text_table.h"
#include "base/text.h"

struct writer {
    FILE *out;
    enum table_format format;
    int64_t rows; /* written so far */
    bool begun;
    struct text_layout layout;
};

int table_format_parse(enum table_format *format, const char *text, struct error *err)
{
    static const char *const names[] = {
        [TABLE_TEXT] = "text", [TABLE_CSV] = "csv", [TABLE_JSON] = "json"
    };

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcasecmp(text, names[i]) == 0) {
            *format = (enum table_format)i;
            return 0;
        }
    }
    return error_set(err, "'%s' is not a format; use text, csv or json", text);
}

/* Six decimals, which for seconds is the recording's own precision; small values keep six digits.
 */
static void write_real(FILE *out, double value, int decimals)
{
    char text[400];

    if (value != 0 && fabs(value) < 1e-4) {
        fprintf(out, "%.6g", value);
        return;
    }
    text_format(text, sizeof text, "%.*f", decimals, value == 0 ? 0 : value);

    size_t length = strlen(text);
    while (text[length - 1] == '0')
        length--;
    fwrite(text, 1, text[length - 1] == '.' ? length - 1 : length, out);
}

static void write_number(FILE *out, const struct cell *cell, enum column_type type)
{
    if (type == COLUMN_FLAG)
        fputs(cell_number(cell) != 0 ? "true" : "false", out);
    else if (cell->kind == CELL_REAL)
        write_real(out, cell->real, type == COLUMN_DURATION ? 9 : 6);
    else if (type == COLUMN_ADDRESS)
        fprintf(out, "0x%" PRIx64, (uint64_t)cell->integer);
    else
        fprintf(out, "%" PRId64, cell->integer);
}

/* A spreadsheet takes text that starts like a formula for one, unless an apostrophe leads it. It
 * may also split at semicolons, so text with one is quoted. */
static void write_csv_text(FILE *out, const char *text)
{
    const char first = text[strspn(text, " ")];
    const bool formula = first != '\0' && strchr("=+-@", first);
    const bool quoted = strpbrk(text, ",\";") != NULL;

    fputs(quoted ? "\"" : "", out);
    fputs(formula ? "'" : "", out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputs(quoted ? "\"" : "", out);
}

static void write_csv_row(FILE *out, const struct table *table, size_t row)
{
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct cell *cell = table_cell(table, row, i);
        if (i > 0)
            fputc(',', out);
        if (cell->kind == CELL_TEXT)
            write_csv_text(out, cell->text);
        else if (cell->kind != CELL_EMPTY)
            write_number(out, cell, table->columns.items[i].type);
    }
    fputc('\n', out);
}

static void write_json_list(FILE *out, const char *text)
{
    char word[256];

    fputc('[', out);
    while (*text) {
        const size_t length = strcspn(text, ",");
        text_format(word, sizeof word, "%.*s", (int)length, text);
        text_write_json(out, text_trim(word));
        text += length + (text[length] == ',');
        fputs(*text ? ", " : "", out);
    }
    fputc(']', out);
}

static void write_json_cell(FILE *out, const struct cell *cell, enum column_type type)
{
    const char *quote = type == COLUMN_ADDRESS ? "\"" : "";

    if (cell->kind == CELL_EMPTY) {
        fputs("null", out);
    } else if (cell->kind == CELL_TEXT && type == COLUMN_LIST) {
        write_json_list(out, cell->text);
    } else if (cell->kind == CELL_TEXT) {
        text_write_json(out, cell->text);
    } else {
        fputs(quote, out);
        write_number(out, cell, type);
        fputs(quote, out);
    }
}

static void write_json_members(FILE *out, const struct table *table, size_t row,
                               const char *between)
{
    for (size_t i = 0; i < table->columns.count; i++) {
        fprintf(out, "%s\"%s\": ", i > 0 ? between : "", table->columns.items[i].name);
        write_json_cell(out, table_cell(table, row, i), table->columns.items[i].type);
    }
}

static void begin(struct writer *writer, const struct table *table)
{
    writer->begun = true;
    if (writer->format == TABLE_JSON)
        fputc('[', writer->out);
    for (size_t i = 0; writer->format == TABLE_CSV && i < table->columns.count; i++)
        fprintf(writer->out, "%s%c", table->columns.items[i].name,
                i + 1 < table->columns.count ? ',' : '\n');
}

static void write_batch(void *context, const struct table *table)
{
    struct writer *writer = context;

    if (!writer->begun)
        begin(writer, table);
    if (writer->format == TABLE_TEXT)
        text_table_write(writer->out, table, &writer->layout);
    for (size_t row = 0; row < table_rows(table) && !ferror(writer->out); row++) {
        if (writer->format == TABLE_CSV) {
            write_csv_row(writer->out, table, row);
        } else if (writer->format == TABLE_JSON) {
            fputs(writer->rows > 0 ? ",\n{" : "\n{", writer->out);
            write_json_members(writer->out, table, row, ", ");
            fputc('}', writer->out);
        }
        writer->rows++;
    }
}

static void write_last_batch(struct writer *writer, const struct table *table)
{
    write_batch(writer, table);
    if (writer->format == TABLE_JSON)
        fputs(writer->rows > 0 ? "\n]\n" : "]\n", writer->out);
}

void table_write(FILE *out, const struct table *table, enum table_format format)
{
    struct writer writer = { .out = out, .format = format };

    write_last_batch(&writer, table);
}

int64_t table_write_view(FILE *out, const struct table_view *view,
                         const struct view_request *request, enum table_format format)
{
    struct writer writer = { .out = out, .format = format };
    struct table table = { .drain = write_batch, .drain_context = &writer };

    view->fill(&table, request);
    if (table.failed)
        writer.rows = -1;
    else
        write_last_batch(&writer, &table);
    table_deinit(&table);
    return writer.rows;
}

void table_write_facts(FILE *out, const struct table *table, enum table_format format)
{
    if (format == TABLE_CSV || table_rows(table) == 0) {
        table_write(out, table, format);
    } else if (format == TABLE_JSON) {
        fputs("{\n  ", out);
        write_json_members(out, table, 0, ",\n  ");
        fputs("\n}\n", out);
    } else {
        text_table_write_facts(out, table);
    }
}

int table_save(const char *path, const struct table *table, enum table_format format,
               struct error *err)
{
    struct output_file file;

    if (output_file_open(&file, path, err) < 0)
        return -1;
    table_write(file.stream, table, format);
    return output_file_finish(&file, !table->failed, err);
}

int table_save_view(const char *path, const struct table_view *view,
                    const struct view_request *request, enum table_format format, struct error *err)
{
    struct output_file file;

    if (output_file_open(&file, path, err) < 0)
        return -1;
    return output_file_finish(&file, table_write_view(file.stream, view, request, format) >= 0,
                              err);
}

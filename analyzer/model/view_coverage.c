/* The views of coverage: each function, and the sums for each source file and each binary. */
#include "analyzer/model/coverage.h"
#include "analyzer/model/view_exact_parts.h"
#include "analyzer/model/view_parts.h"

static const struct column note_column[] = { { "note", "Note", COLUMN_NOTE, false } };

void view_coverage(struct table *table, const struct view_request *request)
{
    static const struct column figures[] = {
        { "ran", "Ran", COLUMN_FLAG, false },
        { "count", "Calls", COLUMN_NUMBER, false },
    };
    static const struct column place[] = {
        { "file", "File", COLUMN_TEXT, false },
        { "line", "Line", COLUMN_ID, false },
    };
    struct coverage coverage;

    table->failed |= !coverage_init(&coverage, request->profile, request->filter);
    VIEW_ADD_COLUMNS(table, figures);
    view_add_key_columns(table, BY_BINARY);
    view_add_key_columns(table, BY_FUNCTION);
    VIEW_ADD_COLUMNS(table, place);
    VIEW_ADD_COLUMNS(table, note_column);
    for (size_t i = 0; i < coverage.rows.count; i++) {
        const struct covered *row = &coverage.rows.items[i];
        const bool ends_binary = i + 1 == coverage.rows.count || row[1].binary != row->binary;
        table_add_row(table, view_exact_tag(ID_NONE, row->function));
        table_put_integer(table, row->ran);
        table_put_unsigned(table, row->count);
        view_put_key(table, request->profile, BY_BINARY, row->binary);
        view_put_key(table, request->profile, BY_FUNCTION, row->function);
        table_put_text(table, row->file);
        table_put_cell(
            table, (struct cell){ row->line ? CELL_INTEGER : CELL_EMPTY, .integer = row->line });
        table_put_text(table, ends_binary ? coverage_note(&coverage, row->binary) : "");
    }
    coverage_deinit(&coverage);
}

static void put_sums(struct table *table, const struct coverage *coverage, size_t first, size_t end)
{
    const bool is_partial = id_set_has(&coverage->partial, coverage->rows.items[first].binary);
    size_t ran = 0;

    for (size_t i = first; i < end; i++)
        ran += coverage->rows.items[i].ran;
    table_add_row(table, view_exact_tag(ID_NONE, ID_NONE));
    table_put_unsigned(table, ran);
    if (is_partial) {
        for (size_t i = 0; i < 3; i++)
            table_put_empty(table);
        return;
    }
    table_put_unsigned(table, end - first - ran);
    table_put_unsigned(table, end - first);
    table_put_real(table, 100.0 * (double)ran / (double)(end - first));
}

static void fill_sums(struct table *table, const struct view_request *request, bool by_file)
{
    static const struct column figures[] = {
        { "ran", "Ran", COLUMN_NUMBER, false },
        { "never_ran", "Never ran", COLUMN_NUMBER, false },
        { "functions", "Functions", COLUMN_NUMBER, false },
        { "percent", "Covered", COLUMN_PERCENT, false },
    };
    static const struct column file[] = { { "file", "File", COLUMN_TEXT, false } };
    struct coverage coverage;

    table->failed |= !coverage_init(&coverage, request->profile, request->filter);
    VIEW_ADD_COLUMNS(table, figures);
    view_add_key_columns(table, BY_BINARY);
    if (by_file)
        VIEW_ADD_COLUMNS(table, file);
    VIEW_ADD_COLUMNS(table, note_column);
    for (size_t first = 0, end = 0; first < coverage.rows.count; first = end) {
        const struct covered *row = &coverage.rows.items[first];
        end = coverage_run_end(&coverage, first, by_file);
        put_sums(table, &coverage, first, end);
        view_put_key(table, request->profile, BY_BINARY, row->binary);
        if (by_file)
            table_put_text(table, *row->file ? row->file : UNKNOWN_NAME);
        table_put_text(table, coverage_note(&coverage, row->binary));
    }
    coverage_deinit(&coverage);
}

void view_coverage_files(struct table *table, const struct view_request *request)
{
    fill_sums(table, request, true);
}

void view_coverage_binaries(struct table *table, const struct view_request *request)
{
    fill_sums(table, request, false);
}

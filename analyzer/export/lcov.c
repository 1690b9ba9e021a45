/* An lcov tracefile of function coverage. genhtml needs lines too, so each function's first line
 * stands for it. */
#include <inttypes.h>

#include "analyzer/export/formats.h"
#include "analyzer/model/coverage.h"
#include "analyzer/model/views.h"
#include "base/text.h"

static uint64_t hits_of(const struct covered *row)
{
    return MAX_OF(row->count, (uint64_t)row->ran);
}

/* Older readers end a name at a comma. */
static void write_name(FILE *out, const char *name)
{
    for (; *name; name++)
        fputc(*name == ',' ? ';' : *name, out);
    fputc('\n', out);
}

static void write_functions(FILE *out, const struct covered *rows, size_t count)
{
    size_t ran = 0;

    for (size_t i = 0; i < count; i++) {
        fprintf(out, "FN:%" PRIu32 ",", rows[i].line);
        write_name(out, rows[i].name);
    }
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "FNDA:%" PRIu64 ",", hits_of(&rows[i]));
        write_name(out, rows[i].name);
        ran += rows[i].ran;
    }
    fprintf(out, "FNF:%zu\nFNH:%zu\n", count, ran);
}

/* The instances of a template share a line. */
static void write_lines(FILE *out, const struct covered *rows, size_t count)
{
    size_t lines = 0;
    size_t ran = 0;

    for (size_t i = 0; i < count; lines++) {
        const uint32_t line = rows[i].line;
        uint64_t hits = 0;
        for (; i < count && rows[i].line == line; i++)
            hits += hits_of(&rows[i]);
        fprintf(out, "DA:%" PRIu32 ",%" PRIu64 "\n", line, hits);
        ran += hits > 0;
    }
    fprintf(out, "LF:%zu\nLH:%zu\n", lines, ran);
}

static bool is_exported(const struct coverage *coverage, const struct covered *row)
{
    return *row->file && row->line != 0 && !id_set_has(&coverage->partial, row->binary);
}

bool export_lcov(FILE *out, struct selection *selection)
{
    struct coverage coverage;
    const bool good = coverage_init(&coverage, selection->profile, &selection->filter);

    for (size_t first = 0, end = 0; first < coverage.rows.count; first = end) {
        end = coverage_run_end(&coverage, first, true);
        while (first < end && !is_exported(&coverage, &coverage.rows.items[first]))
            first++;
        if (first == end)
            continue;
        const struct covered *rows = &coverage.rows.items[first];
        fprintf(out, "TN:\nSF:%s\n", rows->file);
        write_functions(out, rows, end - first);
        write_lines(out, rows, end - first);
        fputs("end_of_record\n", out);
    }
    coverage_deinit(&coverage);
    return good;
}

bool export_lcov_lacks(struct selection *selection, char *out, size_t size)
{
    const struct view_request request = { selection->profile, &selection->filter, { { 0 }, 0 } };
    struct coverage coverage;
    const struct covered *example = NULL;
    size_t count = 0;

    out[0] = '\0';
    if (coverage_init(&coverage, selection->profile, &selection->filter) &&
        coverage.rows.count == 0)
        table_view_explain_empty(table_view_find("coverage"), &request, out, size);
    for (size_t i = 0; i < coverage.rows.count; i++) {
        if (!is_exported(&coverage, &coverage.rows.items[i]) && count++ == 0)
            example = &coverage.rows.items[i];
    }
    if (example)
        text_format(out, size,
                    "%zu of %zu functions are left out, first those of %s; build it with -g, and "
                    "give it unstripped with --symbols",
                    count, coverage.rows.count, text_file_name(example->binary_path));
    coverage_deinit(&coverage);
    return out[0] != '\0';
}

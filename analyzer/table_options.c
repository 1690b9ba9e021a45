#include "analyzer/table_options.h"

#include <string.h>
#include <strings.h>

#include "base/quantity.h"
#include "base/text.h"

enum {
    TEXT_TOP_ROWS = 50
};

int table_options_read(struct table_options *options, const struct invocation *invocation,
                       struct error *err)
{
    const char *view = invocation_value(invocation, "view");
    const char *keys = invocation_value(invocation, "by");
    const char *format = invocation_value(invocation, "format");
    const char *top = invocation_value(invocation, "top");
    uint64_t rows = 0;

    *options = (struct table_options){
        .view = view ? view : "load",
        .sort = invocation_value(invocation, "sort"),
    };
    if (keys && grouping_parse(&options->grouping, keys, err) < 0)
        return error_prefix(err, "--by");
    if (format && table_format_parse(&options->format, format, err) < 0)
        return error_prefix(err, "--format");
    if (top && !quantity_parse_count(top, &rows))
        return error_set(err, "--top: '%s' is not a number of rows; write such as 20", top);

    const struct table_view *known = table_view_find(options->view);
    const bool ranked = (known && known->grouped) || strcasecmp(options->view, "calls") == 0;
    if (keys && known && !known->grouped)
        return error_set(err, "the view '%s' is not grouped; leave --by out", options->view);
    options->top = !top && ranked && options->format == TABLE_TEXT ? TEXT_TOP_ROWS : (size_t)rows;
    return 0;
}

static int sort_by(struct table *table, const char *name)
{
    const int index = table_find_column(table, name);
    char names[768] = "";

    if (index >= 0) {
        const enum column_type type = table->columns.items[index].type;
        const bool rising = type == COLUMN_TEXT || type == COLUMN_ID || type == COLUMN_ADDRESS ||
                            strcmp(name, "time_s") == 0;
        table_sort(table, (size_t)index, !rising);
        return STATUS_DONE;
    }
    for (size_t i = 0; i < table->columns.count; i++)
        text_append(names, sizeof names, "%s%s", i > 0 ? ", " : "", table->columns.items[i].name);
    return command_misused("--sort: there is no column '%s'; use one of %s", name, names);
}

int table_options_print(const struct table_options *options, struct table *table)
{
    if (options->sort && !table->failed && sort_by(table, options->sort) != STATUS_DONE)
        return STATUS_USAGE;
    if (table->failed)
        return command_out_of_memory();

    const size_t rows = table_rows(table);
    const size_t shown = options->top > 0 ? MIN_OF(options->top, rows) : rows;
    struct table first_rows = *table;
    first_rows.tags.count = shown;
    table_write(stdout, &first_rows, options->format);
    if (shown < rows && options->format == TABLE_TEXT)
        printf("(and %s more; --top 0 shows all)\n", quantity_count(rows - shown).text);
    return STATUS_DONE;
}

#include "analyzer/ui/exact_page.h"

#include <ctype.h>
#include <string.h>

#include "analyzer/model/view_exact_parts.h"
#include "analyzer/ui/names.h"
#include "base/text.h"

enum {
    LEAST_ROWS_FOR_NOTES = 7
};

static const struct exact_page *page_of(const struct view *view)
{
    return view->ops->config;
}

void exact_page_fill(struct view *view, struct table *table)
{
    const struct table_view *source = table_view_find(page_of(view)->view);
    struct filter filter = scope_filter(&view->ui->scope, BY_COUNT);
    const struct view_request request = { view->ui->profile, &filter, page_of(view)->grouping };

    filter.measure = MEASURE_CPU; /* it means nothing here, and must not be blamed */
    source->fill(table, &request);
    if (table_rows(table) > 0 || table->failed)
        return;
    table_view_explain_empty(source, &request, view->empty, sizeof view->empty);
    view->empty[0] = (char)toupper((unsigned char)view->empty[0]);
    text_append(view->empty, sizeof view->empty, "%s",
                view->ui->scope.count > 0 ? ". Esc undoes the last step, and U all." : ".");
}

/* Beside a function there is no room for a whole path, whose end matters most. */
static void shorten_files(struct table *table)
{
    const int column = table_find_column(table, "file");

    for (size_t row = 0; column >= 0 && !table->failed && row < table_rows(table); row++) {
        struct cell *cell = &table->cells.items[row * table->columns.count + (size_t)column];
        if (cell->kind == CELL_TEXT)
            cell->text = text_file_name(cell->text);
    }
}

bool exact_page_refresh(struct view *view)
{
    struct table *table = grid_begin(&view->grid);

    view->grid.style.name_column = page_of(view)->name_column;
    view->grid.style.shortens_names = strcmp(page_of(view)->name_column, "function") == 0;
    exact_page_fill(view, table);
    if (view->grid.style.shortens_names)
        shorten_files(table);
    for (size_t i = 0; i < table->columns.count; i++)
        table->columns.items[i].detail |= table->columns.items[i].type == COLUMN_NOTE;
    return grid_end(&view->grid);
}

void exact_page_deinit(struct view *view)
{
    struct exact_page_state *state = view->state;

    for (size_t i = 0; i < GRAPH_MAX_SERIES; i++)
        ARRAY_DEINIT(&state->kept[i].series.points);
}

const struct cell *exact_page_cell(const struct view *view, const char *column)
{
    const struct grid *grid = &view->grid;
    const int index = table_find_column(&grid->table, column);

    if (index < 0 || grid->cursor >= grid->shown.count)
        return NULL;
    return table_cell(&grid->table, grid->shown.items[grid->cursor], (size_t)index);
}

/* Each part of the note, up to a "; ", gets a line. */
static void draw_note(struct area area, const char *title, const char *text)
{
    const struct term_style muted = { .colour = TERM_MUTED };

    term_text(area.row, area.column, area.width, TERM_STYLE(.bold = true), title);
    for (int row = 1; *text && row < area.height; row++) {
        const char *end = strstr(text, "; ");
        const size_t length = end ? (size_t)(end - text) : strlen(text);
        const bool is_cut = end && row + 1 == area.height;
        const int width = term_format(area.row + row, area.column + 2, area.width - 3, TERM_PLAIN,
                                      "%.*s", (int)length, text);
        if (is_cut)
            term_text(area.row + row, area.column + 2 + width, area.width - 3 - width, muted,
                      "  (i shows more)");
        text += end ? length + 2 : length;
    }
}

static bool has_notes(const struct table *table, size_t column)
{
    if (table->columns.items[column].type != COLUMN_NOTE)
        return false;
    for (size_t row = 0; row < table_rows(table); row++) {
        const struct cell *cell = table_cell(table, row, column);
        if (cell->kind == CELL_TEXT && *cell->text)
            return true;
    }
    return false;
}

void exact_page_draw(struct view *view, struct area area)
{
    const struct table *table = &view->grid.table;
    size_t notes[GRID_MAX_COLUMNS];
    int count = 0;

    for (size_t i = 0; i < grid_column_count(&view->grid); i++) {
        if (area.height >= LEAST_ROWS_FOR_NOTES && has_notes(table, i))
            notes[count++] = i;
    }
    const int wanted_rows =
        (int)MIN_OF(view->grid.shown.count + 2, (size_t)MAX_OF(area.height, 0) * 3 / 5);
    ui_draw_grid(view, area_take_top(&area, count > 0 ? wanted_rows : area.height));
    for (int i = 0; i < count; i++) {
        const struct column *column = &table->columns.items[notes[i]];
        const struct cell *cell = exact_page_cell(view, column->name);
        const int width = (area.width - 1) / count;
        if (cell && cell->kind == CELL_TEXT && *cell->text)
            draw_note((struct area){ area.row, area.column + 1 + i * width, area.height, width },
                      column->title, cell->text);
    }
}

struct subject exact_page_subject_of(const struct profile *profile, uint64_t tag)
{
    struct subject subject = subject_of_function(profile, view_exact_function(tag));

    subject.thread = view_exact_thread(tag);
    return subject;
}

struct subject exact_page_subject(const struct view *view)
{
    uint64_t tag = 0;

    if (page_of(view)->tags_are_times || !grid_current(&view->grid, &tag))
        tag = view_exact_tag(ID_NONE, ID_NONE);
    return exact_page_subject_of(view->ui->profile, tag);
}

/* The series are kept until the data or the row changes. */
static void add_series(struct view *view, struct series_graph *graph, const char *label,
                       enum exact_quantity quantity, struct subject subject)
{
    struct exact_page_state *state = view->state;
    struct kept_series *kept = &state->kept[graph->count];
    const struct filter filter = scope_filter(&view->ui->scope, BY_COUNT);
    const uint64_t tag = view_exact_tag(subject.thread, subject.function);

    kept->series.unit = "";
    if ((kept->stamp != view->stamp || kept->tag != tag) &&
        !exact_series_fill(&kept->series, view->ui->profile, &filter, quantity, subject.thread,
                           subject.function))
        return;
    kept->stamp = view->stamp;
    kept->tag = tag;
    graph->labels[graph->count] = label;
    graph->series[graph->count++] = &kept->series;
}

void exact_page_draw_graph(struct view *view, struct area area)
{
    static const char *const titles[] = { [EXACT_LIVE_BYTES] = "Heap",
                                          [EXACT_CALLS_SO_FAR] = "Calls so far",
                                          [EXACT_COUNTS_A_SECOND] = "Calls a second" };
    const struct subject everything = { ID_NONE, ID_NONE, ID_NONE };
    const struct subject subject = view_subject(view);
    const enum exact_quantity quantity = page_of(view)->graph;
    struct series_graph graph = { .title = titles[quantity],
                                  .bytes = quantity == EXACT_LIVE_BYTES,
                                  .is_running_total = quantity == EXACT_CALLS_SO_FAR };
    const struct short_name name = name_shortened(
        subject.function == ID_NONE ? ""
                                    : name_of(view->ui->profile, BY_FUNCTION, subject.function),
        24);

    if (graph.bytes)
        add_series(view, &graph, "peak", EXACT_PEAK_BYTES, everything);
    if (quantity != EXACT_CALLS_SO_FAR || subject.function == ID_NONE)
        add_series(view, &graph, graph.bytes ? "live" : "all", quantity, everything);
    if (subject.function != ID_NONE)
        add_series(view, &graph, name.text, quantity, subject);
    graph_draw_series(view->ui, area, &graph);
}

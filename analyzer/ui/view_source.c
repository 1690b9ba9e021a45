/* One function's source or instructions, with the samples of each. A row's tag is its index in the
 * annotation. */
#include <string.h>

#include "analyzer/model/annotate.h"
#include "analyzer/ui/dialog.h"
#include "analyzer/ui/names.h"
#include "base/text.h"

/* For the row that names the file of the lines after it. */
#define TAG_HEADING (UINT64_C(1) << 32)

enum {
    HOT_PERCENT = 20,
    WARM_PERCENT = 5,
    NOTE_MAX_ROWS = 3,
};

struct source_state {
    struct annotation annotation;
    uint32_t function;
    struct amount all;
    uint64_t heaviest;
};

static bool shows_code(const struct view *view)
{
    return view->ops == &disassembly_view;
}

static struct row_look look(const void *context, uint64_t tag)
{
    const struct source_state *state = context;

    if (tag & TAG_HEADING)
        return (struct row_look){ .style = { .colour = TERM_ACCENT } };

    const struct annotated_row *row = &state->annotation.rows.items[tag];
    const double share = amount_percent(row->total, state->annotation.total);
    struct row_look look = { .colour = TERM_SERIES + 1,
                             .bar =
                                 (double)row->total.weight / (double)MAX_OF(state->heaviest, 1) };
    if (share >= WARM_PERCENT)
        look.style = TERM_STYLE(.colour = TERM_WARNING, .bold = share >= HOT_PERCENT);
    return look;
}

static void put_share(struct table *table, struct amount part, struct amount all)
{
    if (part.weight > 0)
        table_put_real(table, amount_percent(part, all));
    else
        table_put_empty(table);
}

static void add_row(struct view *view, size_t index, bool has_stacks)
{
    const struct source_state *state = view->state;
    const struct annotated_row *row = &state->annotation.rows.items[index];
    struct table *table = &view->grid.table;

    table_add_row(table, index);
    put_share(table, row->self, state->all);
    put_share(table, has_stacks ? row->total : (struct amount){ 0 }, state->all);
    if (row->self.samples > 0)
        table_put_unsigned(table, row->self.samples);
    else
        table_put_empty(table);
    if (shows_code(view))
        table_put_unsigned(table, row->address);
    else if (row->line > 0)
        table_put_unsigned(table, row->line);
    else
        table_put_empty(table);
    table_put_text(table, row->text);
    if (shows_code(view) && row->line > 0)
        table_put_format(table, "%s:%u", text_file_name(row->file), row->line);
}

static void add_heading(struct table *table, size_t index, const char *file)
{
    table_add_row(table, TAG_HEADING | index);
    for (size_t i = 0; i + 1 < table->columns.count; i++)
        table_put_empty(table);
    table_put_text(table, *file ? file : "(no line)");
}

static void fill(struct view *view, bool has_stacks)
{
    const struct column amounts[] = {
        { "percent", "Self", COLUMN_PERCENT, false },
        { "total_percent", "Total", COLUMN_PERCENT, false },
        { "samples", count_title(view->ui->scope.base.measure), COLUMN_NUMBER, false },
    };
    static const struct column source[] = {
        { "line", "Line", COLUMN_ID, false },
        { "text", "Source", COLUMN_TEXT, false },
    };
    static const struct column code[] = {
        { "address", "Address", COLUMN_ADDRESS, false },
        { "text", "Instruction", COLUMN_TEXT, false },
        { "position", "Line", COLUMN_TEXT, true },
    };
    struct source_state *state = view->state;
    const struct annotated_row *rows = state->annotation.rows.items;
    struct table *table = &view->grid.table;

    table_add_columns(table, amounts, COUNT_OF(amounts));
    if (shows_code(view))
        table_add_columns(table, code, COUNT_OF(code));
    else
        table_add_columns(table, source, COUNT_OF(source));
    state->heaviest = 0;
    for (size_t i = 0; i < state->annotation.rows.count; i++) {
        if (!shows_code(view) && (i == 0 || strcmp(rows[i].file, rows[i - 1].file) != 0))
            add_heading(table, i, rows[i].file);
        add_row(view, i, has_stacks);
        state->heaviest = MAX_OF(state->heaviest, rows[i].total.weight);
    }
}

static void deinit(struct view *view)
{
    struct source_state *state = view->state;

    annotation_deinit(&state->annotation);
    state->annotation = (struct annotation){ 0 };
}

/* NULL on a heading. */
static const struct annotated_row *row_at(const struct view *view, size_t position)
{
    const struct source_state *state = view->state;

    if (position >= view->grid.shown.count || (grid_tag_at(&view->grid, position) & TAG_HEADING))
        return NULL;
    return &state->annotation.rows.items[grid_tag_at(&view->grid, position)];
}

/* Rows come and go with the selection and the files at hand, so their indexes do not last. */
static void place_cursor(struct view *view, struct annotated_row before)
{
    const struct source_state *state = view->state;

    for (size_t i = 0; (before.line || before.address) && i < view->grid.shown.count; i++) {
        const struct annotated_row *row = row_at(view, i);
        if (row && row->line == before.line && row->address == before.address) {
            view->grid.centre = i != view->grid.cursor;
            grid_go_to(&view->grid, i);
            return;
        }
    }
    view->grid.centre = grid_go_to_tag(&view->grid, state->annotation.hottest);
}

static bool refresh(struct view *view)
{
    struct source_state *state = view->state;
    /* As in the Functions table, so that the shares of both agree. */
    const struct filter filter = scope_filter(&view->ui->scope, BY_FUNCTION);
    struct selection *selection = selection_open(view->ui->profile, &filter);
    const struct annotated_row *current = view->grid.moved ? row_at(view, view->grid.cursor) : NULL;
    const struct annotated_row before = current ? *current : (struct annotated_row){ 0 };

    if (!selection)
        return false;
    view->grid.style = (struct grid_style){
        .name_column = "text", .bars = term_columns() >= 120, .look = look, .context = state
    };
    grid_begin(&view->grid);
    deinit(view);
    state->function = view->ui->function;
    state->all = selection_total(selection);
    const bool made = state->function == ID_NONE ||
                      (shows_code(view) ? annotation_init_code : annotation_init_source)(
                          &state->annotation, selection, state->function);
    if (made)
        fill(view, selection_has_stacks(selection));
    selection_close(selection);
    if (!grid_end(&view->grid) || !made)
        return false;

    if (state->annotation.rows.count == 0)
        text_copy(view->empty, sizeof view->empty,
                  *state->annotation.note ? state->annotation.note
                                          : "This function has no samples in the selection.");
    place_cursor(view, before);
    return true;
}

static void enter(struct view *view)
{
    view->grid.moved = false;
    view->stamp = 0;
}

static void draw(struct view *view, struct area area)
{
    const struct source_state *state = view->state;
    const struct annotation *annotation = &state->annotation;
    const struct profile *profile = view->ui->profile;
    const int row = area_take_top(&area, 1).row;
    char amounts[512];

    text_format(amounts, sizeof amounts, "  %.1f%% self, %.1f%% total, in %s",
                amount_percent(annotation->self, state->all),
                amount_percent(annotation->total, state->all),
                name_of_binary_of(profile, state->function));
    const int room = MAX_OF(area.width - 2 - term_text_width(amounts), area.width / 2);
    const int used =
        term_text(row, 1, room, TERM_STYLE(.bold = true),
                  name_shortened(name_of(profile, BY_FUNCTION, state->function), room).text);
    term_text(row, 1 + used, area.width - used - 1, TERM_PLAIN, amounts);

    const struct area note = { area.row, 1, MIN_OF(NOTE_MAX_ROWS, area.height), area.width - 2 };
    const int rows = draw_wrapped(note, 0, TERM_STYLE(.colour = TERM_WARNING), annotation->note);
    area_take_top(&area, MIN_OF(rows, note.height));
    ui_draw_grid(view, area);
}

static void draw_graph(struct view *view, struct area area)
{
    const struct source_state *state = view->state;

    graph_draw_function(view->ui, area, state->function);
}

static void describe(const struct view *view, char *out, size_t size)
{
    const struct annotated_row *row = row_at(view, view->grid.cursor);

    if (row && row->line > 0)
        text_format(out, size, "%s:%u", text_file_name(row->file), row->line);
}

static void go_to_sampled(struct view *view, bool forwards)
{
    const size_t count = view->grid.shown.count;

    for (size_t step = 1; step <= count; step++) {
        const size_t position = (view->grid.cursor + (forwards ? step : count - step)) % count;
        if (row_at(view, position) && row_at(view, position)->total.weight > 0) {
            grid_go_to(&view->grid, position);
            return;
        }
    }
}

/* Changes between source and instructions, at the heaviest row of the same line. */
static void switch_page(struct view *view)
{
    struct view *other = ui_view(view->ui, shows_code(view) ? &source_view : &disassembly_view);
    const struct annotated_row *from = row_at(view, view->grid.cursor);
    const struct annotated_row *best = NULL;

    ui_show(view->ui, other);
    view_update(other);
    for (size_t i = 0; from && i < other->grid.shown.count; i++) {
        const struct annotated_row *row = row_at(other, i);
        if (row && row->line == from->line && strcmp(row->file, from->file) == 0 &&
            (!best || row->total.weight > best->total.weight)) {
            best = row;
            grid_go_to(&other->grid, i);
        }
    }
}

static bool act(struct view *view, enum action action)
{
    if (action == ACTION_NEXT_SAMPLED || action == ACTION_PREVIOUS_SAMPLED)
        go_to_sampled(view, action == ACTION_NEXT_SAMPLED);
    else if (action == ACTION_ENTER || action == ACTION_NEXT_PAGE)
        switch_page(view);
    else
        return false;
    return true;
}

static const struct binding bindings[] = {
    { ACTION_ENTER,
      { TERM_KEY_ENTER, 'a' },
      "Source/code",
      "Switch between source and disassembly" },
    { ACTION_PREVIOUS_SAMPLED, { '{' }, "} Sampled rows", "Go to the previous row with samples" },
    { ACTION_NEXT_SAMPLED, { '}', ' ' }, NULL, "Go to the next row with samples" },
    { ACTION_ADD_FILES, { 'A' }, "Add path", "Say where the sources or the symbols are" },
    { 0 },
};

#define SOURCE_VIEW(page)                                                                          \
    {                                                                                              \
        .tab = "Source", .title = (page),                                                          \
        .features = FEATURE_PROFILE | FEATURE_TIMELINE | FEATURE_ROWS, .bindings = bindings,       \
        .state_size = sizeof(struct source_state), .extra_graph_rows = -2, .refresh = refresh,     \
        .deinit = deinit, .enter = enter, .draw = draw, .draw_graph = draw_graph,                  \
        .describe = describe, .act = act,                                                          \
    }

const struct view_ops source_view = SOURCE_VIEW("Source");
const struct view_ops disassembly_view = SOURCE_VIEW("Disassembly");

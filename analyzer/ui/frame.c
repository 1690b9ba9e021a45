/* What surrounds every view: the title, the tabs, the graph, the path, the status and the keys. */
#include <string.h>

#include "analyzer/ui/dialog.h"
#include "analyzer/ui/names.h"
#include "base/clock.h"
#include "base/text.h"

enum {
    LEAST_ROWS = 8,
    LEAST_COLUMNS = 24,
    LEAST_ROWS_FOR_GRAPH = 16,
    LEAST_TABLE_ROWS = 6,
    NOTE_WIDTH = 72,
    MESSAGE_MAX_ROWS = 3,
};

static const struct term_style muted = { .colour = TERM_MUTED };
static const struct term_style strong = { .colour = TERM_ACCENT, .bold = true };

/* Writes words along a row, up to its end. */
struct pen {
    int row, column, end;
};

static struct area write_words(struct pen *pen, struct term_style style, const char *text)
{
    const int width = term_text(pen->row, pen->column, pen->end - pen->column, style, text);

    pen->column += width;
    return (struct area){ pen->row, pen->column - width, 1, width };
}

static bool fits(const struct pen *pen, const char *text)
{
    return pen->column + term_text_width(text) <= pen->end;
}

static void add_target(struct ui *ui, struct target target)
{
    if (ui->target_count < UI_MAX_TARGETS)
        ui->targets[ui->target_count++] = target;
}

static void write_fact(struct pen *pen, struct term_style style, const char *text)
{
    pen->column += 2;
    if (fits(pen, text))
        write_words(pen, style, text);
    else
        pen->column -= 2;
}

static void write_totals(const struct ui *ui, struct pen *pen)
{
    const struct profile_totals *totals = profile_totals(ui->profile);
    const struct record_header *header = &profile_recording(ui->profile, 0)->header;
    const struct term_style bar = { .reverse = true };
    const struct term_style alarm = { .colour = TERM_BAD, .bold = true, .reverse = true };
    bool complete = true;
    char text[128];

    text_format(text, sizeof text, "%.1f s",
                (double)(totals->to_ns - totals->from_ns) / (double)NS_PER_S);
    write_fact(pen, bar, text);
    text_format(text, sizeof text, "%s samples,",
                quantity_count(totals->samples[MEASURE_CPU]).text);
    write_fact(pen, bar, text);
    text_format(text, sizeof text, " %s lost", quantity_count(totals->lost_samples).text);
    write_words(pen, totals->lost_samples ? alarm : bar, text);
    for (size_t i = 0; i < profile_recording_count(ui->profile); i++) {
        const struct recording *recording = profile_recording(ui->profile, i);
        complete &= recording->open || (recording->has_start && recording->has_end);
    }
    if (totals->damaged_bytes > 0 || !complete)
        write_fact(pen, alarm, complete ? "damaged" : "incomplete");
    text_format(text, sizeof text, "%.1f%% named", totals->named_share * 100);
    write_fact(pen, bar, text);
    text_format(text, sizeof text, "%s, %u CPU%s, %u ms", header->arch, header->cpus,
                header->cpus == 1 ? "" : "s", header->interval_ms);
    write_fact(pen, bar, text);
}

static void draw_title(const struct ui *ui)
{
    const struct term_style bold = { .reverse = true, .bold = true };
    const size_t count = profile_recording_count(ui->profile);
    struct pen pen = { 0, 1, term_columns() };
    char text[64];

    term_fill(0, 0, term_columns(), TERM_STYLE(.reverse = true), " ");
    if (ui->live)
        write_words(&pen, bold, "LIVE  ");
    if (count == 0) {
        write_words(&pen, bold, ui->live ? ui->live->source : "PI Profiler");
        return;
    }
    pen.end = MAX_OF(term_columns() - 48, term_columns() / 3);
    write_words(&pen, bold, text_file_name(profile_recording(ui->profile, 0)->path));
    pen.end = term_columns();
    text_format(text, sizeof text, " and %zu more", count - 1);
    if (count > 1)
        write_words(&pen, bold, text);
    write_totals(ui, &pen);
}

static bool starts_tab(const struct ui *ui, size_t index)
{
    const struct view *views = ui->views.items;

    return views[index].ops->key &&
           (index == 0 || views[index - 1].ops->key != views[index].ops->key);
}

static struct quantity_text tab_text(const struct view_ops *ops, bool tight)
{
    struct quantity_text out;

    /* With this one cut, the nine views of a recording fit in 80 columns. */
    text_format(out.text, sizeof out.text, "%c %s", (int)ops->key,
                tight && ops == &memory_view ? "Mem" : ops->tab);
    return out;
}

/* Of the tabs from the view `first` up to the one with `last_key`, or to the end for 0. */
static int tabs_width(const struct ui *ui, size_t first, uint32_t last_key, bool tight)
{
    int width = 0;

    for (size_t i = first; i < ui->views.count; i++) {
        if (!starts_tab(ui, i))
            continue;
        width += term_text_width(tab_text(ui->views.items[i].ops, tight).text) + (tight ? 1 : 2);
        if (ui->views.items[i].ops->key == last_key)
            break;
    }
    return width;
}

static void draw_tabs(struct ui *ui, int row)
{
    const struct view *under = ui->current;
    const bool tight = tabs_width(ui, 0, 0, false) > term_columns();
    struct pen pen = { row, 1, term_columns() };
    size_t first = 0;

    while (under->opener)
        under = under->opener;
    while (tabs_width(ui, first, under->ops->key, tight) > term_columns())
        first++;
    for (size_t i = first; i < ui->views.count; i++) {
        struct view *view = &ui->views.items[i];
        if (!starts_tab(ui, i))
            continue;
        const struct quantity_text text = tab_text(view->ops, tight);
        if (!fits(&pen, text.text)) {
            term_text(row, term_columns() - 1, 1, muted, ">");
            break;
        }
        const bool current = view->ops->key == under->ops->key;
        const struct term_style chosen = { .colour = TERM_ACCENT, .bold = true, .reverse = true };
        const struct area area = write_words(&pen, current ? chosen : TERM_PLAIN, text.text);
        if (!current)
            term_format(row, area.column, 1, strong, "%c", (int)view->ops->key);
        add_target(ui, (struct target){ .area = area, .view = view });
        pen.column += tight ? 1 : 2;
    }
}

static bool is_page_of(const struct view *view, const struct view *current)
{
    return strcmp(view->ops->tab, current->ops->tab) == 0;
}

/* Against the right end of the line, where there is room. */
static void draw_pages(struct ui *ui, struct pen *line)
{
    int width = 0;
    size_t count = 0;

    for (size_t i = 0; i < ui->views.count; i++) {
        if (is_page_of(&ui->views.items[i], ui->current)) {
            width += 2 + term_text_width(ui->views.items[i].ops->title);
            count++;
        }
    }
    struct pen pen = { line->row, line->end - width - 2, line->end };
    if (count < 2 || pen.column < line->column + 2)
        return;
    add_target(
        ui, (struct target){ .area = write_words(&pen, strong, "v"), .action = ACTION_NEXT_PAGE });
    for (size_t i = 0; i < ui->views.count; i++) {
        struct view *view = &ui->views.items[i];
        if (!is_page_of(view, ui->current))
            continue;
        pen.column += 2;
        const struct term_style style = view == ui->current ? TERM_STYLE(.underline = true) : muted;
        add_target(ui, (struct target){ .area = write_words(&pen, style, view->ops->title),
                                        .view = view });
    }
}

static void write_condition(struct pen *pen, const char *what, const char *text)
{
    char words[512];

    text_format(words, sizeof words, "  [%s%s%s]", what, *what ? " " : "", text);
    write_words(pen, TERM_STYLE(.colour = TERM_WARNING), words);
}

static void write_conditions(const struct ui *ui, struct pen *pen)
{
    const struct scope *scope = &ui->scope;

    if (scope->base.measure != MEASURE_CPU)
        write_condition(pen, "", measure_name(scope->base.measure));
    if (scope->base.hide_idle)
        write_condition(pen, "", "idle hidden");
    for (enum key key = 0; key < BY_COUNT; key++) {
        if (scope->base.globs[key])
            write_condition(pen, key_name(key), scope->base.globs[key]);
        if (scope->base.sets[key])
            write_condition(pen, "chosen", name_of_table(key));
    }
    /* The latest comes first, as the row may be too short for all. */
    for (size_t i = scope->count; i > 0; i--) {
        if (scope->steps[i - 1].kind == STEP_TRANSFORM)
            write_condition(pen, "", step_label(&scope->steps[i - 1], ui->profile).text);
    }
}

/* "Threads (encode) > Functions  [kernel hidden]" */
static void draw_path(struct ui *ui, int row)
{
    const struct view *view = ui->current;
    const bool follows_scope = view->ops->features & FEATURE_TIMELINE;
    const size_t own_step = scope_find_rows(&ui->scope, view_table_key(view));
    struct pen pen = { row, 1, term_columns() };
    char times[128];

    for (size_t i = 0; follows_scope && i < own_step; i++) {
        const struct step *step = &ui->scope.steps[i];
        if (step->kind != STEP_ROWS)
            continue;
        write_words(&pen, TERM_PLAIN, name_of_table(step->key));
        write_words(&pen, muted, " (");
        write_words(&pen, TERM_STYLE(.colour = TERM_WARNING), step_label(step, ui->profile).text);
        write_words(&pen, muted, ") > ");
    }
    write_words(&pen, strong, view->ops->title);
    if (*view->grid.filter)
        write_condition(&pen, "rows with", view->grid.filter);
    axis_describe(ui, times, sizeof times);
    if (follows_scope && ui->axis.area.height == 0 && scope_time(&ui->scope))
        write_condition(&pen, "", times);
    if (follows_scope)
        write_conditions(ui, &pen);
    draw_pages(ui, &pen);
}

static int graph_rows(const struct ui *ui, int available)
{
    const int cpus = (int)MIN_OF(profile_totals(ui->profile)->cpus, 1024);
    int rows = clamp_int(term_rows() / 5, 3, 12) + ui->current->ops->extra_graph_rows;

    if (ui->graph.size == GRAPH_TALL)
        rows = available;
    if (ui->graph.per_cpu && cpus > 0)
        rows = MAX_OF(rows / cpus, cpus <= 4 ? 2 : 1) * cpus;
    return MIN_OF(rows, available - LEAST_TABLE_ROWS);
}

static void draw_timeline(struct ui *ui, struct area *rest)
{
    struct view *view = ui->current;
    size_t events = 0;
    char times[128];

    profile_events(ui->profile, &events);
    const int below = events > 0 ? 2 : 1;
    const int rows = graph_rows(ui, rest->height - 1 - below);
    ui->axis.area = area_take_top(rest, 1 + rows + below);

    struct area area = ui->axis.area;
    const struct area graph = area_take_top(&area, 1 + rows);
    if (view->ops->draw_graph && !*view->empty)
        view->ops->draw_graph(view, graph);
    else
        graph_draw_function(ui, graph, ID_NONE);
    axis_describe(ui, times, sizeof times);
    term_text_right(graph.row, 0, term_columns() - 1, strong, times);
    axis_draw_ruler(ui, area.row);
    if (events > 0)
        axis_draw_events(ui, area.row + 1);
}

static void draw_note(struct area area, const char *text)
{
    struct area note = { .width = MIN_OF(NOTE_WIDTH, area.width - 2) };
    const int rows = draw_wrapped(note, 0, TERM_PLAIN, text);
    const int width = term_text_width(text);

    note.height = MIN_OF(rows, area.height);
    note.row = area.row + (area.height - note.height) / 3;
    note.column = area.column + (area.width - MIN_OF(note.width, width)) / 2;
    draw_wrapped(note, 0, TERM_PLAIN, text);
}

void ui_draw_grid(struct view *view, struct area area)
{
    if (view->grid.shown.count == 0 && *view->grid.filter)
        draw_note(area, "No row holds that text. Esc shows all rows.");
    else
        grid_draw(&view->grid, area, view->ui->search, true);
}

static void draw_status(const struct ui *ui, int row)
{
    const struct view *view = ui->current;
    struct area area = { row, 1, 0, term_columns() - 2 };
    char text[2048] = "";

    if (*ui->message && ui->message_is_brief) {
        term_text(row, area.column, area.width, TERM_STYLE(.colour = TERM_WARNING), ui->message);
        return;
    }
    if (*ui->message) {
        area.height = MIN_OF(draw_wrapped(area, 0, TERM_PLAIN, ui->message), MESSAGE_MAX_ROWS);
        area.row -= area.height - 1;
        for (int i = area.row; i <= row; i++)
            term_fill(i, 0, term_columns(), TERM_PLAIN, " ");
        draw_wrapped(
            area, 0,
            TERM_STYLE(.colour = ui->message_is_warning ? TERM_WARNING : TERM_GOOD, .bold = true),
            ui->message);
        return;
    }
    if (view->ops->describe && !*view->empty)
        view->ops->describe(view, text, sizeof text);
    const bool described = *text;
    if (!described && !*view->empty && (view->ops->features & FEATURE_ROWS))
        grid_describe_hidden(&view->grid, text, sizeof text);
    term_text(row, area.column, area.width, described ? TERM_PLAIN : muted, text);
}

static void write_key(struct ui *ui, struct pen *pen, uint32_t key, const char *hint)
{
    const struct view_ops *ops = ui->current->ops;
    /* A hint that starts with a key of its own, as "] Time" does, names a pair. */
    const bool pair = hint[1] == ' ';
    char name[32];

    text_format(name, sizeof name, "%s %.*s", term_key_name(key).text, pair ? 2 : 0, hint);
    hint += pair ? 2 : 0;
    if (pen->column + term_text_width(name) + term_text_width(hint) > pen->end)
        return;
    struct area area = write_words(pen, strong, name);
    area.width += write_words(pen, TERM_PLAIN, hint).width;
    add_target(ui, (struct target){ .area = area,
                                    .action = action_for_key(ops->bindings, ops->features, key) });
    pen->column += 2;
}

static void write_hints(struct ui *ui, struct pen *pen, const struct binding *bindings)
{
    const struct binding *own = ui->current->ops->bindings;

    for (const struct binding *binding = bindings; binding && binding->help; binding++) {
        if (binding->hint && (bindings == own || !bindings_hold(own, binding->keys[0])))
            write_key(ui, pen, binding->keys[0], binding->hint);
    }
}

static void draw_keys(struct ui *ui, int row)
{
    const struct view *view = ui->current;
    const int always_width = (int)strlen("? Help  q Close");
    struct pen pen = { row, 1, term_columns() - always_width - 2 };

    if ((view->ops->features & FEATURE_TIMELINE) && ui->scope.count > 0 && !view->opener)
        write_key(ui, &pen, TERM_KEY_ESCAPE, "Undo");
    if (!*view->empty || !(view->ops->features & FEATURE_ROWS) || view->opener)
        write_hints(ui, &pen, view->ops->bindings);
    for (size_t i = 0; binding_group_at(i); i++) {
        const struct binding_group *group = binding_group_at(i);
        if ((view->ops->features & group->needs) == group->needs)
            write_hints(ui, &pen, group->bindings);
    }
    pen.end = term_columns();
    write_key(ui, &pen, '?', "Help");
    write_key(ui, &pen, 'q', view->opener ? "Close" : "Quit");
}

void ui_draw(struct ui *ui)
{
    struct view *view = ui->current;
    struct area rest = { 1, 0, term_rows() - 3, term_columns() };

    view_update(view);
    term_clear();
    ui->target_count = 0;
    ui->axis.area = (struct area){ 0 };
    if (term_rows() < LEAST_ROWS || term_columns() < LEAST_COLUMNS) {
        draw_wrapped((struct area){ 0, 0, term_rows(), term_columns() }, 0, TERM_PLAIN,
                     "The terminal is too small. Enlarge it, or press q.");
        return;
    }
    draw_title(ui);
    if (view->ops->features & FEATURE_PROFILE)
        draw_tabs(ui, area_take_top(&rest, 1).row);
    if ((view->ops->features & FEATURE_TIMELINE) && ui->graph.size != GRAPH_HIDDEN &&
        term_rows() >= LEAST_ROWS_FOR_GRAPH && profile_recording_count(ui->profile) > 0)
        draw_timeline(ui, &rest);
    draw_path(ui, area_take_top(&rest, 1).row);

    if (*view->empty)
        draw_note(rest, view->empty);
    else if (view->ops->draw)
        view->ops->draw(view, rest);
    else
        ui_draw_grid(view, rest);
    draw_status(ui, term_rows() - 2);
    draw_keys(ui, term_rows() - 1);
}

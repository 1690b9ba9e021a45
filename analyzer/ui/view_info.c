/* What is known of each recording, what went wrong in it, and where its names came from. */
#include <string.h>

#include "analyzer/model/views.h"
#include "analyzer/ui/document.h"
#include "analyzer/ui/screen.h"
#include "base/text.h"

enum {
    LABEL_WIDTH = 22
};

static void add_warning(void *context, const char *text)
{
    struct view *view = context;

    if (table_rows(&view->grid.table) == 0)
        document_heading(view, "Warnings");
    document_line(view, TERM_WARNING, NULL, text);
}

static void add_facts(struct view *view, const struct table *table)
{
    for (size_t i = 0; table_rows(table) > 0 && i < table->columns.count; i++) {
        struct cell_text room;
        const char *text = table_display(table, 0, i, &room);
        if (*text)
            document_line(view, TERM_DEFAULT, table->columns.items[i].title, text);
    }
}

/* "" when the table has no such column. */
static const char *cell_named(const struct table *table, size_t row, const char *name,
                              struct cell_text *room)
{
    const int column = table_find_column(table, name);

    return column < 0 ? "" : table_display(table, row, (size_t)column, room);
}

/* A note has a line for each of its parts. */
static void add_parts(struct view *view, const char *label, const char *text, bool is_note)
{
    for (const char *end = strstr(text, "; "); is_note && end; end = strstr(text, "; ")) {
        char part[4096];
        text_format(part, sizeof part, "%.*s", (int)(end - text), text);
        document_line(view, TERM_DEFAULT, label, part);
        label = "";
        text = end + 2;
    }
    document_line(view, TERM_DEFAULT, label, text);
}

/* Each row under its binary and share, with every other column that says something. */
static void add_binaries(struct view *view, const struct table *table, const char *heading)
{
    if (table_rows(table) > 0)
        document_heading(view, heading);
    for (size_t row = 0; row < table_rows(table); row++) {
        struct cell_text rooms[2];
        char title[512];
        text_format(title, sizeof title, "%s  (%s)", cell_named(table, row, "binary", &rooms[0]),
                    cell_named(table, row, "percent", &rooms[1]));
        document_line(view, TERM_GOOD, NULL, title);
        for (size_t i = 0; i < table->columns.count; i++) {
            const struct column *column = &table->columns.items[i];
            const char *text = table_display(table, row, i, &rooms[0]);
            text_format(title, sizeof title, "  %s", column->title);
            if (*text && strcmp(column->name, "binary") != 0 &&
                strcmp(column->name, "percent") != 0)
                add_parts(view, title, text, column->type == COLUMN_NOTE);
        }
    }
}

static bool add_view(struct view *view, const char *name, const char *heading)
{
    const struct filter everything = { 0 };
    const struct view_request request = { .profile = view->ui->profile, .filter = &everything };
    struct table table = { 0 };

    table_view_find(name)->fill(&table, &request);
    const bool made = !table.failed;
    if (made)
        add_binaries(view, &table, heading);
    table_deinit(&table);
    return made;
}

static bool refresh(struct view *view)
{
    struct profile *profile = view->ui->profile;
    bool made = true;

    document_begin(view, LABEL_WIDTH);
    profile_warnings(profile, add_warning, view);
    for (size_t i = 0; i < profile_recording_count(profile) && made; i++) {
        struct table table = { 0 };
        view_info(&table, profile, i);
        made = !table.failed;
        document_heading(view, text_file_name(profile_recording(profile, i)->path));
        if (made)
            add_facts(view, &table);
        table_deinit(&table);
    }
    if (profile_recording_count(profile) == 0)
        text_copy(view->empty, sizeof view->empty, "No recording has arrived yet.");
    made = made && add_view(view, "symbols", "Where the names came from");
    if (profile_totals(profile)->has_stacks)
        made = made && add_view(view, "stacks", "Where stacks were cut");
    return grid_end(&view->grid) && made;
}

static const struct binding bindings[] = {
    { ACTION_ADD_FILES, { 'A' }, "Add symbols", "Add a ROM file, a sysroot or symbols" },
    { 0 },
};

const struct view_ops info_view = {
    .tab = "Info",
    .title = "Info",
    .key = '9',
    .features = FEATURE_PROFILE,
    .bindings = bindings,
    .state_size = sizeof(struct document),
    .refresh = refresh,
    .draw = document_draw,
    .act = document_act,
};

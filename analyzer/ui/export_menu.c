/* Saves the current table, the raw samples or the selection in another tool's format. */
#include <string.h>
#include <sys/stat.h>

#include "analyzer/export/export.h"
#include "analyzer/report/table_writer.h"
#include "analyzer/ui/dialog.h"
#include "base/text.h"

enum {
    MAX_CHOICES = 32
};

struct choice {
    const struct export_format *format; /* NULL for a table */
    bool samples;                       /* the raw samples instead of the view's table */
    enum table_format table_format;
};

struct choices {
    struct choice choices[MAX_CHOICES];
    struct menu_item items[MAX_CHOICES];
    size_t count;
};

static void offer(struct choices *all, const char *label, const char *note, struct choice choice)
{
    if (all->count == MAX_CHOICES)
        return;
    all->items[all->count] = (struct menu_item){ label, note };
    all->choices[all->count++] = choice;
}

static int save_selection(struct view *view, const struct export_format *format, const char *path,
                          struct error *err)
{
    struct selection *selection = view_open_selection(view);

    if (!selection)
        return error_no_memory(err);
    const int result = export_to_file(format, selection, path, err);
    selection_close(selection);
    return result;
}

/* The tables of the drill-down are saved as `report` writes them, with no rows folded. */
static int save(struct ui *ui, const struct choice *choice, const char *path, struct error *err)
{
    struct view *view = ui->current;
    const enum key key = view_table_key(view);
    const struct filter filter = scope_filter(&ui->scope, key);
    const struct view_request request = { .profile = ui->profile,
                                          .filter = &filter,
                                          .grouping = { .keys = { key },
                                                        .count = !choice->samples } };

    if (choice->format)
        return save_selection(view, choice->format, path, err);
    if (!choice->samples && key == BY_COUNT)
        return table_save(path, &view->grid.table, choice->table_format, err);
    return table_save_view(path, table_view_find(choice->samples ? "samples" : "load"), &request,
                           choice->table_format, err);
}

static int accept(struct ui *ui, const char *path, const void *context, struct error *err)
{
    static const struct menu_item answers[] = { { "Keep it", NULL }, { "Replace it", NULL } };
    struct stat status;

    if (!*path)
        return error_set(err, "Type the name of a file, or press Esc.");
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(err, "%s is not an ordinary file. Type another name.", path);
    if (lstat(path, &status) == 0 &&
        dialog_menu(ui, "That file exists", answers, COUNT_OF(answers), 0) != 1)
        return error_set(err, "Type another name, or press Esc.");
    if (save(ui, context, path, err) < 0)
        return -1;
    ui_say(ui, "Saved %s", path);
    return 0;
}

/* "PI_1_STREAM-functions.csv" */
static void suggest_name(const struct ui *ui, const struct choice *choice,
                         struct line_editor *editor)
{
    const enum key key = view_table_key(ui->current);
    const char *suffix = choice->table_format == TABLE_CSV ? ".csv" : ".json";
    char name[sizeof editor->text];

    text_copy(name, sizeof name, text_file_name(profile_recording(ui->profile, 0)->path));
    if (text_ends_with(name, ".dat"))
        *strrchr(name, '.') = '\0';
    if (choice->format)
        suffix = choice->format->suffix;
    else if (choice->samples)
        text_append(name, sizeof name, "-samples");
    else
        text_append(name, sizeof name, "-%s", key == BY_COUNT ? "table" : key_name(key));
    text_append(name, sizeof name, "%s", suffix);
    line_editor_set(editor, name);
}

void export_menu_run(struct ui *ui)
{
    const struct view *view = ui->current;
    struct choices all = { 0 };

    if (profile_recording_count(ui->profile) == 0) {
        ui_warn(ui, "There is nothing to export yet.");
        return;
    }
    if ((view->ops->features & FEATURE_ROWS) && view->grid.shown.count > 0) {
        offer(&all, "This table", "CSV", (struct choice){ .table_format = TABLE_CSV });
        offer(&all, "This table", "JSON", (struct choice){ .table_format = TABLE_JSON });
    }
    offer(&all, "Raw samples", "CSV",
          (struct choice){ .samples = true, .table_format = TABLE_CSV });
    offer(&all, "Raw samples", "JSON",
          (struct choice){ .samples = true, .table_format = TABLE_JSON });
    for (size_t i = 0; export_format_at(i); i++) {
        const struct export_format *format = export_format_at(i);
        offer(&all, format->name, format->summary, (struct choice){ .format = format });
    }

    const int chosen = dialog_menu(ui, "Export the selection", all.items, all.count, 0);
    if (chosen < 0)
        return;
    struct prompt prompt = {
        .label = "Save as", .is_path = true, .accept = accept, .context = &all.choices[chosen]
    };
    suggest_name(ui, &all.choices[chosen], &prompt.editor);
    dialog_prompt(ui, &prompt);
}

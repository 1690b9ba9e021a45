/* Adds symbol files, source paths and key maps while a recording is open. */
#include "analyzer/ui/dialog.h"

enum addition {
    ADD_ROM,
    ADD_SYSROOT,
    ADD_SYMBOLS,
    ADD_SOURCE_MAP,
    ADD_KEY_MAP,
};

static const struct menu_item items[] = {
    [ADD_ROM] = { "ROM symbol file", "a .symbol file, System.map, vmlinux or linker map" },
    [ADD_SYSROOT] = { "Sysroot", "a folder with the device's files" },
    [ADD_SYMBOLS] = { "Symbols", "an unstripped binary, or a folder to search" },
    [ADD_SOURCE_MAP] = { "Source path", "OLD=NEW: where the build's sources are here" },
    [ADD_KEY_MAP] = { "Key map", "a file of KEY = NAME lines" },
};

static int add_to(struct profile *profile, enum addition addition, const char *text,
                  struct error *err)
{
    static const enum symbol_source sources[] = {
        [ADD_ROM] = SOURCE_ROM,
        [ADD_SYSROOT] = SOURCE_SYSROOT,
        [ADD_SYMBOLS] = SOURCE_SYMBOLS,
    };

    if (addition == ADD_SOURCE_MAP)
        return profile_add_source_map(profile, text, err);
    if (addition == ADD_KEY_MAP)
        return profile_add_key_map(profile, text, err);
    return profile_add_symbols(profile, sources[addition], text, err);
}

/* With new names, the numbers that the views hold stand for nothing any more. */
static void forget_functions(struct ui *ui)
{
    scope_forget_functions(&ui->scope);
    ui->function = ID_NONE;
    if (ui->current->opener && ui->current != ui_view(ui, &recordings_view))
        ui_close_view(ui);
    if (ui->current->opener && (ui->current->ops->features & FEATURE_PROFILE))
        ui_close_view(ui);
    for (size_t i = 0; i < ui->views.count; i++) {
        struct view *view = &ui->views.items[i];
        if ((view->ops->features & FEATURE_PROFILE) && view_table_key(view) != BY_THREAD)
            view_clear(view);
    }
}

static int accept(struct ui *ui, const char *text, const void *context, struct error *err)
{
    const enum addition addition = *(const enum addition *)context;
    const double named_before = profile_totals(ui->profile)->named_share;

    if (!*text)
        return error_set(err, "Type %s, or press Esc.", items[addition].note);
    term_fill(term_rows() - 1, 0, term_columns(), TERM_PLAIN, " ");
    term_format(term_rows() - 1, 1, term_columns() - 1, TERM_PLAIN, "Reading %s", text);
    term_show();
    if (add_to(ui->profile, addition, text, err) < 0)
        return -1;
    ui_invalidate(ui);
    ui_say(ui, "Added %s.", text);
    if (addition <= ADD_SYMBOLS && profile_recording_count(ui->profile) > 0) {
        forget_functions(ui);
        ui_say(ui, "%.1f%% of the samples are named now, %.1f%% before. 9 Info has the details.",
               profile_totals(ui->profile)->named_share * 100, named_before * 100);
    }
    if (ui->baseline && add_to(ui->baseline, addition, text, err) < 0)
        ui_warn(ui, "The baseline: %s", err->message);
    return 0;
}

void files_menu_run(struct ui *ui)
{
    const bool in_source = ui->current->ops == &source_view;
    const int chosen =
        dialog_menu(ui, "Add", items, COUNT_OF(items), in_source ? ADD_SOURCE_MAP : ADD_ROM);

    if (chosen < 0)
        return;

    const enum addition addition = (enum addition)chosen;
    struct prompt prompt = { .label = items[addition].label,
                             .hint = items[addition].note,
                             .is_path = addition != ADD_SOURCE_MAP,
                             .accept = accept,
                             .context = &addition };
    dialog_prompt(ui, &prompt);
}

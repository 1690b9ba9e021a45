/* The recordings of a folder, to open one, several merged, or a baseline. A row's tag is the index
 * of its entry. */
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "analyzer/model/summary.h"
#include "analyzer/ui/dialog.h"
#include "base/quantity.h"
#include "base/text.h"

struct entry {
    const char *path;
    const char *problem; /* why it cannot be opened, or NULL */
    struct summary summary;
    bool is_folder;
    bool checked;
};

struct list_state {
    char folder[PATH_MAX]; /* "" for the current one, or else ending in '/' */
    bool listed;
    int problem; /* the errno of listing it, or 0 */
    ARRAY(struct entry) entries;
    struct arena texts;
};

static void deinit(struct view *view)
{
    struct list_state *state = view->state;

    ARRAY_DEINIT(&state->entries);
    arena_deinit(&state->texts);
    state->listed = false;
}

static bool is_named_like_recording(const char *name)
{
    const char *suffix = strrchr(name, '.');

    return suffix && strcasecmp(suffix, ".dat") == 0;
}

static bool add_entry(struct list_state *state, const char *name)
{
    char path[PATH_MAX];
    struct stat status;
    struct error err;

    if ((name[0] == '.' && strcmp(name, "..") != 0) ||
        !text_format(path, sizeof path, "%s%s", state->folder, name) || stat(path, &status) < 0)
        return true;
    if (!S_ISDIR(status.st_mode) && !(S_ISREG(status.st_mode) && is_named_like_recording(name)))
        return true;

    const char *kept_path = arena_text(&state->texts, path, strlen(path));
    struct entry *entry = kept_path ? ARRAY_PUSH(&state->entries) : NULL;
    if (!entry)
        return false;
    entry->path = kept_path;
    entry->is_folder = S_ISDIR(status.st_mode);
    if (entry->is_folder || summary_read(&entry->summary, path, &err) == 0)
        return true;
    entry->summary = (struct summary){ .file_bytes = (uint64_t)status.st_size };
    entry->problem = arena_text(&state->texts, err.message, strlen(err.message));
    return entry->problem != NULL;
}

/* The newest recording first, and folders last. */
static int compare_entries(const void *one, const void *other)
{
    const struct entry *a = one;
    const struct entry *b = other;

    if (a->is_folder != b->is_folder)
        return a->is_folder ? 1 : -1;
    if (a->summary.wall_start_us != b->summary.wall_start_us)
        return a->summary.wall_start_us > b->summary.wall_start_us ? -1 : 1;
    return strverscmp(a->path, b->path);
}

static bool list_folder(struct list_state *state)
{
    DIR *folder = opendir(*state->folder ? state->folder : ".");
    bool made = true;

    state->listed = true;
    state->problem = folder ? 0 : errno;
    if (!folder)
        return true;
    for (const struct dirent *item = readdir(folder); item && made; item = readdir(folder))
        made = add_entry(state, item->d_name);
    closedir(folder);
    ARRAY_SORT(&state->entries, compare_entries);
    return made;
}

/* Without the trace that every recording has, unless it is alone. */
static const char *telling_traces(const char *traces)
{
    static const char always[] = "address,";

    return text_starts_with(traces, always) ? traces + strlen(always) : traces;
}

static void add_row(struct table *table, const struct entry *entry, size_t index)
{
    const struct summary *summary = &entry->summary;
    const time_t seconds = (time_t)(summary->wall_start_us / 1000000);
    struct tm parts;
    char date[32] = "";

    table_add_row(table, index);
    table_put_format(table, "%s%s", text_file_name(entry->path), entry->is_folder ? "/" : "");
    if (entry->problem)
        table_put_text(table, "(unreadable)");
    if (entry->is_folder || entry->problem)
        return;
    if (localtime_r(&seconds, &parts))
        strftime(date, sizeof date, "%Y-%m-%d %H:%M", &parts);
    table_put_format(table, "%s", date);
    table_put_format(table, "%s%s", quantity_clock(summary->duration_ns).text,
                     summary->complete ? "" : " cut");
    table_put_text(table, summary->device);
    table_put_text(table, telling_traces(summary->traces));
    table_put_unsigned(table, summary->file_bytes);
    table_put_unsigned(table, summary->samples);
    table_put_text(table, summary->arch);
    table_put_text(table, *summary->target ? summary->target : "the whole system");
}

static struct row_look look(const void *context, uint64_t tag)
{
    const struct list_state *state = context;
    const struct entry *entry = &state->entries.items[tag];
    const uint8_t colour = entry->problem ? TERM_MUTED : TERM_DEFAULT;

    return (struct row_look){ .checked = entry->checked,
                              .no_check_box = entry->is_folder,
                              .style = { .colour = entry->is_folder ? TERM_ACCENT : colour } };
}

/* The newest recording is often the one that is to be compared, and no baseline for itself. */
static void pass_over_open_recording(struct view *view)
{
    const struct list_state *state = view->state;
    const struct profile *profile = view->ui->profile;
    const struct entry *entries = state->entries.items;

    if (profile_recording_count(profile) > 0 && view->grid.shown.count > 1 &&
        !entries[grid_tag_at(&view->grid, 1)].is_folder &&
        strcmp(text_file_name(entries[grid_tag_at(&view->grid, 0)].path),
               text_file_name(profile_recording(profile, 0)->path)) == 0)
        grid_go_to(&view->grid, 1);
}

static bool refresh(struct view *view)
{
    static const struct column columns[] = {
        { "file", "Recording", COLUMN_TEXT, false },   { "date", "Date", COLUMN_TEXT, false },
        { "length", "Length", COLUMN_TEXT, false },    { "device", "Device", COLUMN_TEXT, false },
        { "traces", "Traces", COLUMN_TEXT, false },    { "bytes", "Size", COLUMN_BYTES, true },
        { "samples", "Samples", COLUMN_NUMBER, true }, { "arch", "CPU", COLUMN_TEXT, true },
        { "target", "Target", COLUMN_TEXT, true },
    };
    struct list_state *state = view->state;
    struct table *table = grid_begin(&view->grid);

    view->grid.style = (struct grid_style){ .check_boxes = true, .look = look, .context = state };
    if (!state->listed && !list_folder(state))
        return false;
    table_add_columns(table, columns, COUNT_OF(columns));
    for (size_t i = 0; i < state->entries.count; i++)
        add_row(table, &state->entries.items[i], i);
    if (!grid_end(&view->grid))
        return false;
    if (view->ui->choosing_baseline && !view->grid.moved)
        pass_over_open_recording(view);
    return true;
}

static void enter(struct view *view)
{
    deinit(view);
    grid_deinit(&view->grid);
    view->stamp = 0;
}

static struct entry *current_entry(const struct view *view)
{
    const struct list_state *state = view->state;
    uint64_t tag = 0;

    return grid_current(&view->grid, &tag) ? &state->entries.items[tag] : NULL;
}

static void draw(struct view *view, struct area area)
{
    const struct list_state *state = view->state;
    const char *folder = *state->folder ? state->folder : "this folder";
    const int row = area_take_top(&area, 1).row;
    const struct term_style warning = { .colour = TERM_WARNING };

    if (state->problem)
        term_format(row, 1, area.width - 1, warning, "Cannot list %s: %s. Press p to type a path.",
                    folder, strerror(state->problem));
    else if (state->entries.count == 0 || state->entries.items[0].is_folder)
        term_format(row, 1, area.width - 1, warning,
                    "No recordings in %s. Make one with: piprof run -- COMMAND", folder);
    else
        term_format(row, 1, area.width - 1, TERM_PLAIN, "%s in %s.",
                    view->ui->choosing_baseline ? "Choose the baseline" : "Choose what to open",
                    folder);
    ui_draw_grid(view, area);
}

static void describe(const struct view *view, char *out, size_t size)
{
    const struct entry *entry = current_entry(view);

    if (entry && entry->problem)
        text_copy(out, size, entry->problem);
}

static int open_paths(struct ui *ui, const char *const *paths, size_t count, struct error *err)
{
    struct profile *profile = ui_load(ui, paths, count, err);

    if (!profile)
        return -1;
    if (!ui->choosing_baseline) {
        ui_adopt(ui, profile);
        return 0;
    }
    /* The Compare pages borrow names from the old baseline. */
    for (size_t i = 0; i < ui->views.count; i++) {
        if (ui->views.items[i].ops->key == compare_functions_view.key)
            view_clear(&ui->views.items[i]);
    }
    if (ui->baseline)
        profile_close(ui->baseline);
    ui->baseline = profile;
    ui_close_view(ui);
    return 0;
}

static int open_folder(struct view *view, const char *path, struct error *err)
{
    struct list_state *state = view->state;
    char folder[PATH_MAX];

    if (!realpath(path, folder))
        return error_set(err, "%s: %s", path, strerror(errno));
    text_format(state->folder, sizeof state->folder, "%s%s", folder, folder[1] ? "/" : "");
    enter(view);
    return 0;
}

static int open_chosen(struct view *view, struct error *err)
{
    const struct list_state *state = view->state;
    const struct entry *current = current_entry(view);
    const char **paths = calloc(state->entries.count + 1, sizeof *paths);
    size_t count = 0;
    int result = 0;

    if (!paths)
        return error_no_memory(err);
    /* Merged recordings follow one another from the oldest. */
    for (size_t i = state->entries.count; i > 0; i--) {
        if (state->entries.items[i - 1].checked)
            paths[count++] = state->entries.items[i - 1].path;
    }
    if (count == 0 && current)
        paths[count++] = current->path;
    if (current && current->is_folder)
        result = open_folder(view, current->path, err);
    else if (count > 0)
        result = open_paths(view->ui, paths, count, err);
    free(paths);
    return result;
}

static int accept_path(struct ui *ui, const char *path, const void *context, struct error *err)
{
    struct stat status;

    (void)context;
    if (stat(path, &status) < 0)
        return error_set(err, "%s: %s. Tab completes a name.", path, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return open_folder(ui->current, path, err);
    if (!S_ISREG(status.st_mode))
        return error_set(err, "%s is not a file. For a stream, use piview receive --live.", path);
    return open_paths(ui, &path, 1, err);
}

static void ask_for_path(struct view *view)
{
    const struct list_state *state = view->state;
    struct prompt prompt = { .label = "Open",
                             .hint = "A recording, a debug-port log or a folder. Tab completes.",
                             .is_path = true,
                             .accept = accept_path };

    line_editor_set(&prompt.editor, state->folder);
    dialog_prompt(view->ui, &prompt);
}

static bool act(struct view *view, enum action action)
{
    struct entry *entry = current_entry(view);
    struct error err;

    if (action == ACTION_ENTER) {
        if (open_chosen(view, &err) < 0)
            ui_warn(view->ui, "%s", err.message);
    } else if (action == ACTION_CHECK) {
        if (entry && !entry->is_folder)
            entry->checked = !entry->checked;
    } else if (action == ACTION_EDIT) {
        ask_for_path(view);
    } else {
        return false;
    }
    return true;
}

static const struct binding bindings[] = {
    { ACTION_ENTER, { TERM_KEY_ENTER }, "Open", "Open the checked recordings as one, or this row" },
    { ACTION_CHECK, { ' ' }, "Merge", "Check or uncheck this recording" },
    { ACTION_EDIT, { 'p' }, "Type a path", "Type the path of a recording or a folder" },
    { ACTION_ADD_FILES, { 'A' }, "Add symbols", "Add a ROM file, a sysroot or symbols" },
    { 0 },
};

const struct view_ops recordings_view = {
    .tab = "Recordings",
    .title = "Recordings",
    .features = FEATURE_ROWS | FEATURE_SORTING,
    .bindings = bindings,
    .state_size = sizeof(struct list_state),
    .refresh = refresh,
    .deinit = deinit,
    .enter = enter,
    .draw = draw,
    .describe = describe,
    .act = act,
};

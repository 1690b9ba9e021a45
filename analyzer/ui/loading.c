/* Opens recordings, with a progress bar once that takes long enough to notice. */
#include "analyzer/model/exact_series.h"
#include "analyzer/model/view_exact_parts.h"
#include "analyzer/ui/screen.h"
#include "base/clock.h"
#include "base/quantity.h"
#include "base/text.h"

enum {
    PROGRESS_STEP_MS = 100,
    PROGRESS_WIDTH = 64,
};

struct loading {
    struct ui *ui;
    const char *path;
    uint64_t due_ns;
    bool cancelled;
};

static void draw_progress(const char *path, const char *stage, uint64_t done, uint64_t total)
{
    const int width = MIN_OF(PROGRESS_WIDTH, term_columns());
    const int row = term_rows() / 2 - 3;
    const int column = (term_columns() - width) / 2;
    const int inside = width - 4;

    term_clear();
    term_box(row, column, 5, width, text_file_name(path));
    term_text(row + 1, column + 2, inside, TERM_PLAIN, stage);
    if (total > 0) {
        const double share = (double)MIN_OF(done, total) / (double)total;
        const int bar = inside - 5;
        for (int i = 0; i < bar; i++)
            term_fill(row + 2, column + 2 + i, 1, TERM_STYLE(.colour = TERM_ACCENT),
                      term_bar_right((int)((share * bar - i) * TERM_BAR_STEPS)));
        term_format(row + 2, column + 2 + bar, 5, TERM_PLAIN, " %3.0f%%", share * 100);
    } else {
        term_text(row + 2, column + 2, inside, TERM_PLAIN, quantity_count(done).text);
    }
    term_text(row + 3, column + 2, inside, TERM_STYLE(.colour = TERM_MUTED), "Esc Cancel");
    term_show();
}

static bool report_progress(void *context, const char *stage, uint64_t done, uint64_t total)
{
    struct loading *loading = context;

    if (clock_now_ns() < loading->due_ns)
        return !loading->cancelled;
    for (;;) {
        const struct term_event event = term_wait(-1, 0);
        if (event.kind == TERM_TIMEOUT)
            break;
        loading->ui->quit |= event.kind == TERM_QUIT;
        if (event.kind == TERM_QUIT || (event.kind == TERM_KEY && event.key == TERM_KEY_ESCAPE)) {
            loading->cancelled = true;
            return false;
        }
        ui_hold_event(loading->ui, event);
    }
    draw_progress(loading->path, stage, done, total);
    loading->due_ns = clock_now_ns() + PROGRESS_STEP_MS * NS_PER_MS;
    return !loading->cancelled;
}

struct profile *ui_load(struct ui *ui, const char *const *paths, size_t count, struct error *err)
{
    struct loading loading = { .ui = ui, .due_ns = clock_now_ns() + PROGRESS_STEP_MS * NS_PER_MS };
    const struct progress progress = { report_progress, &loading };
    struct profile *profile = profile_open_like(ui->profile, err);

    for (size_t i = 0; profile && i < count; i++) {
        loading.path = paths[i];
        if (profile_load(profile, paths[i], &progress, err) < 0) {
            profile_close(profile);
            return NULL;
        }
    }
    return profile;
}

static void show_first_warning(void *context, const char *text)
{
    struct ui *ui = context;

    if (*ui->message)
        return;
    /* Nobody asked for it, so it must not cover the table. */
    ui_warn(ui, "Warning (9 Info): %s", text);
    ui->message_is_brief = true;
}

/* For someone who has read no manual. */
static void show_first_steps(struct ui *ui)
{
    size_t events = 0;

    if (profile_has_heap(ui->profile)) {
        ui_say(ui, "B shows the heap and its leaks, and v turns the pages.");
        return;
    }
    if (profile_has_exact_calls(ui->profile) || view_counts_were_made(ui->profile)) {
        ui_say(ui, "X shows exact calls, counts and coverage, and v turns the pages.");
        return;
    }
    profile_events(ui->profile, &events);
    ui_say(ui, "%s, 3 lists what ran, and a opens its source.",
           events > 0 ? "m selects the time after an event" : "Drag or [ and ] select a time");
}

void ui_adopt(struct ui *ui, struct profile *profile)
{
    const bool first = ui->profile == ui->options->profile && !ui->options->live;

    for (size_t i = 0; i < ui->views.count; i++)
        view_clear(&ui->views.items[i]);
    if (ui->profile != ui->options->profile)
        profile_close(ui->profile);
    ui->profile = profile;
    scope_reset(&ui->scope, first ? ui->options->filter : NULL);
    graph_deinit(&ui->graph);
    ui->axis = (struct axis){ 0 };
    ui->function = ID_NONE;
    ui->current = ui_view(ui, &threads_view);
    ui_invalidate(ui);
    ui->message[0] = '\0';
    profile_warnings(profile, show_first_warning, ui);
    if (!*ui->message && first)
        show_first_steps(ui);
}

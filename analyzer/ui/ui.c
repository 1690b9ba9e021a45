#include "analyzer/ui/ui.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/ui/screen.h"
#include "base/clock.h"
#include "base/text.h"

enum {
    LIVE_REFRESH_MS = 400
};

uint64_t ui_stamp(const struct ui *ui, enum key key, bool with_times)
{
    return (scope_stamp(&ui->scope, key, with_times) + 2 * ui->changes) | 1;
}

void ui_invalidate(struct ui *ui)
{
    ui->generation = profile_generation(ui->profile);
    ui->changes++;
}

void ui_say(struct ui *ui, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(ui->message, sizeof ui->message, format, arguments);
    va_end(arguments);
    ui->message_is_warning = false;
    ui->message_is_brief = false;
}

void ui_warn(struct ui *ui, const char *format, ...)
{
    va_list arguments;

    ui->message_is_warning = true;
    ui->message_is_brief = false;
    va_start(arguments, format);
    vsnprintf(ui->message, sizeof ui->message, format, arguments);
    va_end(arguments);
}

struct view *ui_view(const struct ui *ui, const struct view_ops *ops)
{
    struct view *view = ui->views.items;

    while (view->ops != ops)
        view++;
    return view;
}

void ui_show(struct ui *ui, struct view *view)
{
    struct view *from = ui->current;
    const uint32_t function = view_subject(from).function;

    if (view == from)
        return;
    if (function != ID_NONE)
        ui->function = function;
    /* Pages of one tab stand in for each other, and nothing but help opens over such a view. */
    const bool replaces = !from->ops->key && view->ops != &help_view;
    if (!view->ops->key)
        view->opener = replaces ? from->opener : from;
    ui->current = view;
    if (view->ops->enter)
        view->ops->enter(view);
}

void ui_close_view(struct ui *ui)
{
    if (ui->current->opener)
        ui->current = ui->current->opener;
    else
        ui->quit = true;
}

bool ui_push_step(struct ui *ui, struct step step)
{
    if (scope_push(&ui->scope, step))
        return true;
    ui_warn(ui, "There are too many steps. Esc undoes one, and U all.");
    return false;
}

bool ui_narrow(struct ui *ui, enum key key, struct id_set rows)
{
    struct view *origin = ui->current;

    scope_leave_rows(&ui->scope, view_table_key(origin));
    scope_leave_rows(&ui->scope, key);
    return ui_push_step(ui,
                        (struct step){ .kind = STEP_ROWS,
                                       .key = key,
                                       .rows = rows,
                                       .origin = view_table_key(origin) == key ? origin : NULL });
}

void ui_hold_event(struct ui *ui, struct term_event event)
{
    if (ui->held_count < UI_MAX_HELD_EVENTS)
        ui->held_events[ui->held_count++] = event;
}

/* True when the screen should be drawn. */
static bool feed_live(struct ui *ui)
{
    struct error err;
    const int more = ui->live->pump(ui->live->context, ui->profile, &err);

    if (more < 0)
        ui_warn(ui, "%s", err.message);
    else if (more == 0)
        ui_say(ui, "The stream has ended.");
    if (more <= 0)
        ui->live = NULL;
    else if (clock_now_ns() < ui->live_due_ns)
        return false;

    if (more <= 0 || ui->generation != profile_generation(ui->profile))
        ui_invalidate(ui);
    /* Refreshing gets at most a third of the time, however long the stream grows. */
    const uint64_t started_ns = clock_now_ns();
    view_update(ui->current);
    const uint64_t now_ns = clock_now_ns();
    ui->live_due_ns = now_ns + MAX_OF(LIVE_REFRESH_MS * NS_PER_MS, 2 * (now_ns - started_ns));
    return true;
}

static struct term_event next_event(struct ui *ui)
{
    if (ui->held_count > 0) {
        const struct term_event event = ui->held_events[0];
        memmove(ui->held_events, ui->held_events + 1, --ui->held_count * sizeof event);
        return event;
    }
    while (ui->live) {
        const struct term_event event =
            term_wait(ui->live->descriptor(ui->live->context), LIVE_REFRESH_MS);
        const bool draw = feed_live(ui);
        if (event.kind != TERM_TIMEOUT && event.kind != TERM_READABLE)
            return event;
        if (draw)
            return (struct term_event){ .kind = TERM_REDRAW };
    }
    return term_wait(-1, -1);
}

struct term_event ui_wait(struct ui *ui)
{
    const struct term_event event = next_event(ui);

    if (event.kind == TERM_QUIT)
        ui->quit = true;
    return event;
}

/* A held key or a drag can outrun the drawing of a large profile, which then waits for a pause. */
static bool is_repeated(struct ui *ui, const struct term_event *event)
{
    if (ui->held_count == 0) {
        const struct term_event next = term_wait(-1, 0);
        if (next.kind == TERM_TIMEOUT)
            return false;
        ui_hold_event(ui, next);
    }
    const struct term_event *next = &ui->held_events[0];
    return next->kind == event->kind && next->key == event->key && next->mouse == event->mouse;
}

static void run(struct ui *ui)
{
    bool draw = true;

    while (!ui->quit) {
        if (draw) {
            ui_draw(ui);
            term_show();
        }
        const struct term_event event = ui_wait(ui);
        ui_handle(ui, &event);
        draw = !is_repeated(ui, &event);
    }
}

static void close_ui(struct ui *ui)
{
    for (size_t i = 0; i < ui->views.count; i++) {
        view_clear(&ui->views.items[i]);
        free(ui->views.items[i].state);
    }
    ARRAY_DEINIT(&ui->views);
    scope_reset(&ui->scope, NULL);
    graph_deinit(&ui->graph);
    if (ui->baseline)
        profile_close(ui->baseline);
    if (ui->profile != ui->options->profile)
        profile_close(ui->profile);
    free(ui);
}

static struct ui *open_ui(const struct ui_options *options)
{
    struct ui *ui = calloc(1, sizeof *ui);

    if (!ui)
        return NULL;
    ui->options = options;
    ui->profile = options->profile;
    ui->live = options->live;
    ui->function = ID_NONE;
    scope_reset(&ui->scope, options->filter);
    for (size_t i = 0; view_ops_at(i); i++) {
        struct view *view = ARRAY_PUSH(&ui->views);
        if (view)
            *view = (struct view){ .ops = view_ops_at(i),
                                   .ui = ui,
                                   .state = calloc(1, MAX_OF(view_ops_at(i)->state_size, 1)) };
        if (!view || !view->state) {
            close_ui(ui);
            return NULL;
        }
    }
    ui->current = ui_view(ui, options->live ? &threads_view : &recordings_view);
    return ui;
}

static int open_first_recordings(struct ui *ui, struct error *err)
{
    if (ui->options->path_count == 0)
        return 0;

    struct profile *profile = ui_load(ui, ui->options->paths, ui->options->path_count, err);
    if (!profile)
        return ui->quit ? 0 : -1;
    ui_adopt(ui, profile);
    return 0;
}

int ui_run(const struct ui_options *options, struct error *err)
{
    struct ui *ui = open_ui(options);

    if (!ui)
        return error_no_memory(err);
    int result = term_start(err);
    if (result == 0)
        result = open_first_recordings(ui, err);
    if (result == 0) {
        term_use_mouse(true);
        run(ui);
    }
    term_stop();
    close_ui(ui);
    return result;
}

#include <time.h>

#include "base/quantity.h"
#include "base/text.h"
#include "device/ui/dialog.h"
#include "device/ui/frame.h"
#include "device/ui/pages.h"
#include "device/ui/recording_list.h"

enum {
    WIDTH_FOR_DATES = 58
};

static size_t count_rows(const struct menu *menu, const struct page *page)
{
    const struct recording_list *list = page->state;

    (void)menu;
    return list->recordings.count;
}

static int draw_totals(const struct menu *menu, const struct page *page, struct area area)
{
    const struct recording_list *list = page->state;
    const size_t count = list->recordings.count;
    char totals[128] = "No recordings here";

    (void)menu;
    if (count > 0)
        text_format(totals, sizeof totals, "%s file%s, %s", quantity_count(count).text,
                    count == 1 ? "" : "s", quantity_size(list->total_bytes).text);
    if (list->free_bytes > 0) /* a file system in memory may report no size */
        text_append(totals, sizeof totals, "; %s free", quantity_size(list->free_bytes).text);
    area.height = MIN_OF(area.height, 1);
    return frame_paragraph(area, TERM_STYLE(.colour = TERM_MUTED), totals);
}

static struct quantity_text date_of(const struct listed_recording *recording)
{
    struct quantity_text date = { "" };
    struct tm local;

    if (localtime_r(&recording->changed.tv_sec, &local))
        strftime(date.text, sizeof date.text, "%Y-%m-%d %H:%M", &local);
    return date;
}

static bool is_being_written(const struct menu *menu, const struct page *page, size_t index)
{
    return session_is_locked(&menu->session) &&
           recording_list_is_file(page->state, index, menu->session.status.file);
}

static void describe(const struct menu *menu, const struct page *page, size_t index,
                     struct row *row)
{
    const struct recording_list *list = page->state;
    const struct listed_recording *recording = &list->recordings.items[index];

    text_copy(row->label, sizeof row->label, recording->name);
    if (is_being_written(menu, page, index))
        text_copy(row->value, sizeof row->value, "(recording)");
    else if (frame_width() >= WIDTH_FOR_DATES)
        text_format(row->value, sizeof row->value, "%s %9s", date_of(recording).text,
                    quantity_size(recording->bytes).text);
    else
        text_copy(row->value, sizeof row->value, quantity_size(recording->bytes).text);
    text_copy(row->hint, sizeof row->hint, "Copy it to the PC and open it with: piview ");
    text_append_shell_word(row->hint, sizeof row->hint, recording->name);
}

static const char *offer(const struct menu *menu, const struct page *page, enum menu_action action)
{
    if (count_rows(menu, page) == 0)
        return NULL;
    if (action == MENU_DELETE)
        return "Delete";
    return action == MENU_SELECT ? "Details" : NULL;
}

static bool refuse_while_written(struct menu *menu)
{
    const bool written = is_being_written(menu, menu->page, menu->page->selected);

    if (written)
        page_notify(menu, "It is being written; s stops");
    return written;
}

static void delete_selected(struct menu *menu)
{
    struct error err;

    session_refresh(&menu->session); /* a recording may have begun since the question */
    if (refuse_while_written(menu))
        return;
    if (recording_list_delete(menu->page->state, menu->page->selected, &err) < 0)
        dialog_tell(menu, "Not deleted", "%s", err.message);
}

static void act(struct menu *menu, struct page *page, enum menu_action action)
{
    static const struct dialog_answer answers[] = {
        { "Keep it", NULL },
        { "Delete it", delete_selected },
        { NULL, NULL },
    };
    const struct recording_list *list = page->state;
    const struct listed_recording *recording = &list->recordings.items[page->selected];
    struct row row = { 0 };

    if (action == MENU_SELECT) {
        describe(menu, page, page->selected, &row);
        dialog_tell(menu, "Recording", "%s\n%s bytes, %s\n\n%s", recording->name,
                    quantity_count(recording->bytes).text, date_of(recording).text, row.hint);
    } else if (!refuse_while_written(menu)) {
        text_format(row.label, sizeof row.label, "Delete %s (%s) for good?", recording->name,
                    quantity_size(recording->bytes).text);
        dialog_ask(menu, "Delete", row.label, answers);
    }
}

static void deinit(void *state)
{
    recording_list_deinit(state);
}

static const struct page_ops ops = {
    .state_size = sizeof(struct recording_list),
    .deinit = deinit,
    .draw_panel = draw_totals,
    .count = count_rows,
    .describe = describe,
    .offer = offer,
    .act = act,
};

void recordings_page_open(struct menu *menu)
{
    struct page *page = page_open(menu, &ops, "Recordings");
    const struct session *session = &menu->session;
    char dir[PATH_MAX];
    struct error err;

    /* A recording under way may have been started from another folder. */
    if (session_is_locked(session) && session->status.file[0] == '/')
        text_format(dir, sizeof dir, "%.*s",
                    (int)(text_file_name(session->status.file) - session->status.file),
                    session->status.file);
    else
        text_copy(dir, sizeof dir, session->next.dir);
    if (page && recording_list_read(page->state, dir, &err) < 0) {
        page_close(menu);
        dialog_tell(menu, "Recordings", "%s", err.message);
    }
}

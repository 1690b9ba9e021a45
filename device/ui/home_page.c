#include "base/array.h"
#include "base/text.h"
#include "device/ui/pages.h"
#include "device/ui/recorder_actions.h"
#include "device/ui/status_panel.h"

enum {
    ROOMY_PANEL_LINES = 7 /* with this many, the panel keeps a blank line below it */
};

static const struct item {
    const char *label;
    const char *hint;
    void (*choose)(struct menu *menu); /* NULL for a page of settings */
    enum setting_page group;
} items[] = {
    { .label = "Start",
      .hint = "Record in the background, until you stop it",
      .choose = recorder_start_or_stop },
    { .label = "Tracing options", .hint = "What to record, and how often", .group = PAGE_TRACING },
    { .label = "Output settings",
      .hint = "Where the recording goes, and when it ends",
      .group = PAGE_OUTPUT },
    { .label = "Advanced options",
      .hint = "The other traces' intervals and sources",
      .group = PAGE_ADVANCED },
    { .label = "Recordings",
      .hint = "List and delete the recordings in the folder",
      .choose = recordings_page_open },
};

static int draw_panel(const struct menu *menu, const struct page *page, struct area area)
{
    (void)page;
    /* All the rows show, if that leaves the panel anything. */
    area.height = MAX_OF(area.height + 1 - (int)COUNT_OF(items), MIN_OF(area.height, 1));

    const int gap = area.height >= ROOMY_PANEL_LINES;
    area.height -= gap;
    return status_panel_draw(menu, area) + gap;
}

static size_t count_rows(const struct menu *menu, const struct page *page)
{
    (void)menu;
    (void)page;
    return COUNT_OF(items);
}

static void describe(const struct menu *menu, const struct page *page, size_t index,
                     struct row *row)
{
    const struct item *item = &items[index];
    const bool locked = session_is_locked(&menu->session);
    const bool stops = locked && item->choose == recorder_start_or_stop;

    (void)page;
    text_copy(row->label, sizeof row->label, stops ? "Stop" : item->label);
    text_copy(row->hint, sizeof row->hint, stops ? "Finish the recording" : item->hint);
    row->muted = locked && !item->choose;
    if (row->muted)
        text_copy(row->value, sizeof row->value, "(locked)");
}

static const char *offer(const struct menu *menu, const struct page *page, enum menu_action action)
{
    const struct session *session = &menu->session;

    (void)page;
    if (action == MENU_SELECT)
        return "Select";
    if (action == MENU_START_STOP)
        return session_is_locked(session) ? "Stop" : "Start";
    if (action == MENU_SNAPSHOT && session->status.state == STATE_SAMPLING &&
        session->status.keep_ns > 0)
        return "Snapshot";
    if (action == MENU_MARK && session->status.state == STATE_SAMPLING)
        return "Mark";
    if (action == MENU_DETAILS && (session->status.state || session->trouble.message[0]))
        return "Details";
    return NULL;
}

static void act(struct menu *menu, struct page *page, enum menu_action action)
{
    const struct item *item = &items[page->selected];

    if (action == MENU_START_STOP)
        recorder_start_or_stop(menu);
    else if (action == MENU_SNAPSHOT)
        recorder_snapshot(menu);
    else if (action == MENU_MARK)
        recorder_mark(menu);
    else if (action == MENU_DETAILS)
        details_page_open(menu);
    else if (item->choose)
        item->choose(menu);
    else
        settings_page_open(menu, item->group, item->label);
}

static const struct page_ops ops = {
    .draw_panel = draw_panel,
    .count = count_rows,
    .describe = describe,
    .offer = offer,
    .act = act,
};

void home_page_open(struct menu *menu)
{
    page_open(menu, &ops, "PI Profiler");
}

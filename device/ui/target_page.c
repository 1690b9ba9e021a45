#include <string.h>

#include "base/term/line_editor.h"
#include "base/term/term.h"
#include "base/text.h"
#include "device/ui/dialog.h"
#include "device/ui/edit.h"
#include "device/ui/pages.h"
#include "device/ui/process_list.h"

/* The rows above the processes. A filter hides them. */
enum {
    ROW_WHOLE_SYSTEM,
    ROW_BY_NAME,
    ROW_LAUNCH,
    FIXED_ROWS
};

struct picker {
    struct process_list list;
    struct line_editor filter;
    bool filtering;
};

static size_t fixed_rows(const struct picker *picker)
{
    return picker->filtering ? 0 : FIXED_ROWS;
}

static bool passes(const struct picker *picker, const struct listed_process *process)
{
    const char *wanted = picker->filter.text;
    char pid[16];

    if (!picker->filtering)
        return true;
    if (wanted[strspn(wanted, "0123456789")])
        return strcasestr(process->name, wanted) || strcasestr(process->command, wanted);
    text_format(pid, sizeof pid, "%d", (int)process->pid);
    return text_starts_with(pid, wanted);
}

/* NULL for a fixed row, and past the last. */
static const struct listed_process *process_at(const struct picker *picker, size_t index)
{
    size_t row = fixed_rows(picker);

    for (size_t i = 0; i < picker->list.processes.count; i++) {
        if (passes(picker, &picker->list.processes.items[i]) && row++ == index)
            return &picker->list.processes.items[i];
    }
    return NULL;
}

static size_t count_rows(const struct menu *menu, const struct page *page)
{
    const struct picker *picker = page->state;
    size_t count = fixed_rows(picker);

    (void)menu;
    for (size_t i = 0; i < picker->list.processes.count; i++)
        count += passes(picker, &picker->list.processes.items[i]);
    return count;
}

static int draw_filter(const struct menu *menu, const struct page *page, struct area area)
{
    const struct picker *picker = page->state;

    if (!picker->filtering)
        return 0;
    term_text(area.row, area.column, 2, TERM_STYLE(.bold = true), "/ ");
    line_editor_draw(&picker->filter, area.row, area.column + 2, area.width - 2, TERM_PLAIN);
    if (count_rows(menu, page) == 0)
        term_text(area.row + 1, area.column + 2, area.width - 2, TERM_STYLE(.colour = TERM_MUTED),
                  "No process matches");
    return 1;
}

static void describe(const struct menu *menu, const struct page *page, size_t index,
                     struct row *row)
{
    const struct listed_process *process = process_at(page->state, index);

    if (process) {
        text_copy(row->label, sizeof row->label, process->name);
        text_format(row->value, sizeof row->value, "%d", (int)process->pid);
        text_copy(row->hint, sizeof row->hint, process->command);
    } else if (index == ROW_WHOLE_SYSTEM) {
        text_copy(row->label, sizeof row->label, "Whole system");
        text_copy(row->hint, sizeof row->hint, "Every process, the kernel and idle time");
    } else if (index == ROW_LAUNCH) {
        text_copy(row->label, sizeof row->label, "Launch a command");
        text_copy(row->value, sizeof row->value, menu->session.next.launch);
        text_copy(row->hint, sizeof row->hint,
                  "Start runs it, and records it from its first moment");
    } else {
        text_copy(row->label, sizeof row->label, "By name, now or when it starts");
        text_copy(row->value, sizeof row->value, menu->session.next.process);
        text_copy(row->hint, sizeof row->hint, settings_find("process")->help);
    }
}

static const char *offer(const struct menu *menu, const struct page *page, enum menu_action action)
{
    if (action == MENU_SELECT && count_rows(menu, page) > 0)
        return "Choose";
    return action == MENU_FILTER && !page_is_typing(page) ? "Filter" : NULL;
}

/* The file must lose every kind of target, also one that this menu's options have overruled. */
static int store_whole_system(struct menu *menu, struct error *err)
{
    for (size_t i = 0; i < settings_count(); i++) {
        if (settings_at(i)->page == PAGE_TARGET && edit_apply(menu, settings_at(i), "", err) < 0)
            return -1;
    }
    return 0;
}

static int accept_target(struct menu *menu, const struct prompt *prompt, const char *text,
                         struct error *err)
{
    const bool is_blank = !text[strspn(text, " ")];

    if (session_set(&menu->session, prompt->setting, text, err) < 0)
        return -1;
    page_close(menu);
    return is_blank ? store_whole_system(menu, err) : edit_apply(menu, prompt->setting, text, err);
}

static void preview_launch(const struct menu *menu, const char *text, char *out, size_t size)
{
    (void)menu;
    if (!strchr(text, '>'))
        text_copy(out, size, "It gets no terminal; add >FILE to keep its output.");
}

static void ask_for_target(struct menu *menu, const char *name,
                           void (*preview)(const struct menu *, const char *, char *, size_t))
{
    const struct setting *setting = settings_find(name);
    const struct prompt prompt = {
        .title = setting->label,
        .help = setting->help,
        .setting = setting,
        .preview = preview,
        .accept = accept_target,
    };

    dialog_prompt(menu, &prompt, settings_get(&menu->session.next, setting).text);
}

static void choose(struct menu *menu, struct page *page)
{
    const struct listed_process *process = process_at(page->state, page->selected);
    struct error err;
    int result = 0;

    if (process) {
        /* Not stored: in a later menu, the number could be another process's. */
        char pid[16];
        text_format(pid, sizeof pid, "%d", (int)process->pid);
        page_close(menu);
        result = session_set(&menu->session, settings_find("pid"), pid, &err);
    } else if (page->selected == ROW_WHOLE_SYSTEM) {
        page_close(menu);
        result = store_whole_system(menu, &err);
    } else if (page->selected == ROW_BY_NAME) {
        ask_for_target(menu, "process", NULL);
    } else {
        ask_for_target(menu, "launch", preview_launch);
    }
    if (result < 0)
        dialog_tell(menu, "Not changed", "%s", err.message);
}

static void act(struct menu *menu, struct page *page, enum menu_action action)
{
    struct picker *picker = page->state;

    if (action == MENU_SELECT) {
        choose(menu, page);
        return;
    }
    picker->filtering = true;
    line_editor_set(&picker->filter, "");
    page->selected = 0;
}

static bool is_typing(const struct page *page)
{
    const struct picker *picker = page->state;

    return picker->filtering;
}

static void type(struct menu *menu, struct page *page, uint32_t key)
{
    struct picker *picker = page->state;

    if (key == TERM_KEY_UP || key == TERM_KEY_DOWN || key == TERM_KEY_PAGE_UP ||
        key == TERM_KEY_PAGE_DOWN) {
        page_move(menu, menu_action_of(key));
    } else if (key == TERM_KEY_ENTER) {
        if (count_rows(menu, page) > 0)
            choose(menu, page);
    } else {
        picker->filtering = line_editor_press(&picker->filter, key) != LINE_EDITOR_CANCELLED;
        page->selected = 0;
    }
}

static void deinit(void *state)
{
    struct picker *picker = state;

    process_list_deinit(&picker->list);
}

static const struct page_ops ops = {
    .state_size = sizeof(struct picker),
    .deinit = deinit,
    .draw_panel = draw_filter,
    .count = count_rows,
    .describe = describe,
    .offer = offer,
    .act = act,
    .is_typing = is_typing,
    .type = type,
};

void target_page_open(struct menu *menu)
{
    struct page *page = page_open(menu, &ops, "Target");
    struct error err;

    if (!page)
        return;

    struct picker *picker = page->state;
    if (process_list_read(&picker->list, &err) < 0)
        dialog_tell(menu, "No processes", "%s", err.message);
}

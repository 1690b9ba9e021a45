#include <string.h>

#include "base/text.h"
#include "device/settings/preset.h"
#include "device/ui/edit.h"
#include "device/ui/pages.h"

/* The target has a page of its own, which the first row of the tracing options opens. */
static size_t leading_rows(const struct page *page)
{
    const enum setting_page *group = page->state;

    return *group == PAGE_TRACING;
}

/* NULL for the target's row, and past the last. */
static const struct setting *setting_at(const struct page *page, size_t index)
{
    const enum setting_page *group = page->state;
    size_t row = leading_rows(page);

    for (size_t i = 0; i < settings_count(); i++) {
        if (settings_at(i)->page == *group && row++ == index)
            return settings_at(i);
    }
    return NULL;
}

static size_t count_rows(const struct menu *menu, const struct page *page)
{
    size_t count = leading_rows(page);

    (void)menu;
    while (setting_at(page, count))
        count++;
    return count;
}

static void describe_value(const struct setting *setting, const char *text, struct row *row)
{
    const bool is_off = !*text || (setting->type != SETTING_TEXT &&
                                   (strcmp(text, "off") == 0 || strcmp(text, "none") == 0));
    struct setting_text item;

    while (settings_next_item(&text, &item))
        text_append(row->value, sizeof row->value, "%s%s", row->value[0] ? ", " : "", item.text);
    if (!row->value[0])
        text_copy(row->value, sizeof row->value,
                  setting->offset == offsetof(struct settings, dir) ? "(current)" : "(none)");
    else if (setting->offset == offsetof(struct settings, baud) && strcmp(row->value, "0") == 0)
        text_copy(row->value, sizeof row->value, "(automatic)");
    if (is_off)
        row->value_style.colour = TERM_MUTED;
    else if (setting->type == SETTING_SWITCH)
        row->value_style = TERM_STYLE(.colour = TERM_GOOD, .bold = true);
}

static const char *const preset_purposes[] = {
    [PRESET_NONE] = "Choose the traces below yourself, or take a preset",
    [PRESET_SNAPSHOT] = "Shows where the time goes",
    [PRESET_MEMORY] = "Shows who allocates, and what leaks",
    [PRESET_COVERAGE] = "Shows what never runs in a program built with -finstrument-functions",
};

static void describe(const struct menu *menu, const struct page *page, size_t index,
                     struct row *row)
{
    const struct settings *settings = session_settings(&menu->session);
    const struct setting *setting = setting_at(page, index);

    row->muted = session_is_locked(&menu->session);
    if (!setting) {
        text_copy(row->label, sizeof row->label, "Target");
        text_copy(row->value, sizeof row->value, edit_describe_target(settings).text);
        text_copy(row->hint, sizeof row->hint,
                  "Record the whole system or chosen processes, or launch a command");
        return;
    }
    text_copy(row->label, sizeof row->label, setting->label);
    const bool is_preset = setting->offset == offsetof(struct settings, preset);
    text_format(row->hint, sizeof row->hint, "%s (--%s)",
                is_preset ? preset_purposes[settings->preset] : setting->help, setting->name);
    if (preset_governs(setting) && preset_list(settings))
        text_append(row->hint, sizeof row->hint, ". A change is kept with the preset.");
    describe_value(setting, settings_get(settings, setting).text, row);
}

static const char *offer(const struct menu *menu, const struct page *page, enum menu_action action)
{
    const struct setting *setting = setting_at(page, page->selected);

    if (session_is_locked(&menu->session))
        return action == MENU_SELECT ? "Locked" : NULL;
    if (action == MENU_SELECT && setting)
        return setting->type == SETTING_SWITCH || setting->choices ? "Switch" : "Edit";
    if (action == MENU_SELECT)
        return "Choose";
    if (action == MENU_DELETE && setting &&
        strcmp(settings_get(&menu->session.next, setting).text, setting->initial) != 0)
        return "Default";
    return NULL;
}

static const char *next_choice(const char *const *choices, const char *present)
{
    size_t i = 0;

    while (choices[i + 1] && strcmp(choices[i], present) != 0)
        i++;
    return choices[i + 1] ? choices[i + 1] : choices[0];
}

static void act(struct menu *menu, struct page *page, enum menu_action action)
{
    static const char *const switch_choices[] = { "off", "on", NULL };
    const struct setting *setting = setting_at(page, page->selected);

    if (session_is_locked(&menu->session))
        page_notify(menu, "Locked while sampling; s stops");
    else if (!setting)
        target_page_open(menu);
    else if (action == MENU_DELETE)
        edit_apply_or_tell(menu, setting, setting->initial);
    else if (setting->type == SETTING_SWITCH || setting->choices)
        edit_apply_or_tell(menu, setting,
                           next_choice(setting->choices ? setting->choices : switch_choices,
                                       settings_get(&menu->session.next, setting).text));
    else if (setting->type == SETTING_LIST)
        items_page_open(menu, setting);
    else
        edit_prompt(menu, setting);
}

static const struct page_ops ops = {
    .state_size = sizeof(enum setting_page),
    .count = count_rows,
    .describe = describe,
    .offer = offer,
    .act = act,
};

void settings_page_open(struct menu *menu, enum setting_page group, const char *title)
{
    struct page *page = page_open(menu, &ops, title);

    if (page)
        *(enum setting_page *)page->state = group;
}

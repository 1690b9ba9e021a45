#include "base/text.h"
#include "device/ui/dialog.h"
#include "device/ui/edit.h"
#include "device/ui/pages.h"

struct items {
    const struct setting *setting;
};

/* False past the last item, which is where the row that adds one stands. */
static bool find_item(const struct menu *menu, const struct page *page, size_t index,
                      struct setting_text *item)
{
    const struct items *items = page->state;
    const struct setting_text all = settings_get(&menu->session.next, items->setting);
    const char *list = all.text;

    while (settings_next_item(&list, item)) {
        if (index-- == 0)
            return true;
    }
    return false;
}

static size_t count_rows(const struct menu *menu, const struct page *page)
{
    struct setting_text item;
    size_t count = 0;

    while (find_item(menu, page, count, &item))
        count++;
    return count + 1;
}

static void describe(const struct menu *menu, const struct page *page, size_t index,
                     struct row *row)
{
    const struct items *items = page->state;
    struct setting_text item;

    if (find_item(menu, page, index, &item))
        text_copy(row->label, sizeof row->label, item.text);
    else
        text_format(row->label, sizeof row->label, "Add %s", items->setting->placeholder);
    text_copy(row->hint, sizeof row->hint, items->setting->help);
}

static const char *offer(const struct menu *menu, const struct page *page, enum menu_action action)
{
    struct setting_text item;
    const bool on_item = find_item(menu, page, page->selected, &item);

    if (action == MENU_SELECT)
        return on_item ? "Edit" : "Add";
    return action == MENU_DELETE && on_item ? "Delete" : NULL;
}

/* An empty text removes the item; an index past the last adds one. */
static int replace_item(struct menu *menu, const struct prompt *prompt, const char *text,
                        struct error *err)
{
    const struct setting_text all = settings_get(&menu->session.next, prompt->setting);
    const char *list = all.text;
    char joined[2 * SETTING_TEXT_BYTES] = "";
    struct setting_text item;

    for (size_t i = 0; settings_next_item(&list, &item) || i <= prompt->item; i++) {
        const char *kept = i == prompt->item ? text : item.text;
        if (*kept)
            text_append(joined, sizeof joined, "%s%s", joined[0] ? "\n" : "", kept);
    }
    return edit_apply(menu, prompt->setting, joined, err);
}

static void act(struct menu *menu, struct page *page, enum menu_action action)
{
    const struct items *items = page->state;
    const struct prompt prompt = {
        .title = items->setting->label,
        .help = items->setting->placeholder,
        .setting = items->setting,
        .item = page->selected,
        .accept = replace_item,
    };
    struct setting_text item;
    struct error err;

    if (action == MENU_SELECT)
        dialog_prompt(menu, &prompt, find_item(menu, page, page->selected, &item) ? item.text : "");
    else if (replace_item(menu, &prompt, "", &err) < 0)
        dialog_tell(menu, "Not changed", "%s", err.message);
}

static const struct page_ops ops = {
    .state_size = sizeof(struct items),
    .count = count_rows,
    .describe = describe,
    .offer = offer,
    .act = act,
};

void items_page_open(struct menu *menu, const struct setting *setting)
{
    struct page *page = page_open(menu, &ops, setting->label);

    if (page)
        *(struct items *)page->state = (struct items){ setting };
}

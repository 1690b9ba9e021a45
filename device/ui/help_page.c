#include "base/term/term.h"
#include "base/text.h"
#include "base/version.h"
#include "device/ui/dialog.h"
#include "device/ui/pages.h"

static void list_keys(char *out, size_t size)
{
    for (enum menu_action action = 0; action < MENU_ACTION_COUNT; action++) {
        const struct menu_binding *binding = menu_binding_of(action);
        char names[64] = "";
        for (size_t i = 0; i < MENU_KEYS_PER_ACTION && binding->keys[i]; i++)
            text_append(names, sizeof names, "%s ", term_key_name(binding->keys[i]).text);
        text_append(out, size, "%-14s%s\n", names, binding->meaning);
    }
}

void help_page_open(struct menu *menu)
{
    const struct page *page = menu->page;
    struct row row = { 0 };
    char text[4096] = "";

    if (page->selected < page_count(menu, page))
        page->ops->describe(menu, page, page->selected, &row);
    if (row.hint[0])
        text_format(text, sizeof text, "%s: %s\n\n", row.label, row.hint);
    list_keys(text, sizeof text);
    dialog_tell(menu, "Help",
                "%s\nSampling goes on when you leave the menu or log out. Run piprof again to "
                "come back to it.\n\nSettings are saved as you change them, in %s\n\n"
                "PI Profiler " PI_VERSION,
                text, menu->session.settings_path);
}

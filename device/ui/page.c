#include "device/ui/page.h"

#include <stdarg.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/text.h"

struct page *page_open(struct menu *menu, const struct page_ops *ops, const char *title)
{
    struct page *page = calloc(1, sizeof *page);
    void *state = calloc(1, MAX_OF(ops->state_size, 1));

    if (!page || !state) {
        free(page);
        free(state);
        page_notify(menu, "Out of memory");
        return NULL;
    }
    *page = (struct page){ .ops = ops, .below = menu->page, .state = state };
    text_copy(page->title, sizeof page->title, title);
    menu->page = page;
    return page;
}

void page_close(struct menu *menu)
{
    struct page *page = menu->page;

    menu->page = page->below;
    if (page->ops->deinit)
        page->ops->deinit(page->state);
    free(page->state);
    free(page);
}

void page_close_all(struct menu *menu)
{
    while (menu->page)
        page_close(menu);
}

void page_return_home(struct menu *menu)
{
    while (menu->page->below)
        page_close(menu);
}

size_t page_count(const struct menu *menu, const struct page *page)
{
    return page->ops->count ? page->ops->count(menu, page) : 0;
}

bool page_is_typing(const struct page *page)
{
    return page->ops->is_typing && page->ops->is_typing(page);
}

const char *page_offer(const struct menu *menu, const struct page *page, enum menu_action action)
{
    const char *word = page->ops->offer ? page->ops->offer(menu, page, action) : NULL;

    if (word)
        return word;
    if (page_is_typing(page))
        return action == MENU_BACK ? "Cancel" : NULL;
    if (action == MENU_HELP && !page->ops->scrolls)
        return "Help";
    if (action == MENU_BACK && page->below)
        return "Back";
    if (action == MENU_CLOSE && !page->below)
        return "Exit";
    return NULL;
}

void page_move(struct menu *menu, enum menu_action action)
{
    struct page *page = menu->page;
    const size_t count = page_count(menu, page);
    const size_t last = count > 0 ? count - 1 : 0;
    const size_t height = (size_t)MAX_OF(menu->list_height, 1);

    if (action == MENU_UP || action == MENU_PAGE_UP)
        page->selected -= MIN_OF(page->selected, action == MENU_UP ? 1 : height);
    else if (action == MENU_DOWN || action == MENU_PAGE_DOWN)
        page->selected = MIN_OF(page->selected + (action == MENU_DOWN ? 1 : height), last);
    else if (action == MENU_FIRST || action == MENU_LAST)
        page->selected = action == MENU_FIRST ? 0 : last;
}

void page_notify(struct menu *menu, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(menu->notice, sizeof menu->notice, format, arguments);
    va_end(arguments);
}

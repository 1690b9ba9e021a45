#include <stdarg.h>

#include "base/array.h"
#include "base/text.h"
#include "device/ui/dialog.h"
#include "device/ui/frame.h"

struct told {
    char text[12 * 1024];
};

/* Wraps up to line `index`, which it leaves in `row`, and returns how many came before. */
static size_t find_line(const struct page *page, size_t index, struct row *row)
{
    const struct told *told = page->state;
    const char *text = told->text;
    size_t count = 0;

    while (frame_next_line(&text, frame_width(), row->label, sizeof row->label) && count < index)
        count++;
    return count;
}

static size_t count_lines(const struct menu *menu, const struct page *page)
{
    struct row row;

    (void)menu;
    return find_line(page, SIZE_MAX, &row);
}

static void describe(const struct menu *menu, const struct page *page, size_t index,
                     struct row *row)
{
    (void)menu;
    find_line(page, index, row);
}

static const char *offer(const struct menu *menu, const struct page *page, enum menu_action action)
{
    (void)menu;
    (void)page;
    return action == MENU_SELECT ? "Close" : NULL;
}

static void act(struct menu *menu, struct page *page, enum menu_action action)
{
    (void)page;
    (void)action;
    page_close(menu);
}

static const struct page_ops ops = {
    .state_size = sizeof(struct told),
    .scrolls = true,
    .count = count_lines,
    .describe = describe,
    .offer = offer,
    .act = act,
};

void dialog_tell(struct menu *menu, const char *title, const char *format, ...)
{
    struct page *page = page_open(menu, &ops, title);
    va_list arguments;

    if (!page)
        return;

    struct told *told = page->state;
    va_start(arguments, format);
    vsnprintf(told->text, sizeof told->text, format, arguments);
    va_end(arguments);
}

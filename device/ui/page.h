/* The menu is a stack of pages, of which the top one is shown. A page is a panel above a list of
 * rows, and may lack either. A new page is one file with a struct page_ops. */
#ifndef DEVICE_UI_PAGE_H
#define DEVICE_UI_PAGE_H

#include "base/term/draw.h"
#include "device/ui/keys.h"
#include "device/ui/session.h"

struct menu {
    struct session session;
    struct page *page; /* the top one; the menu ends when there is none */
    char notice[128];  /* shown until the next key */
    int list_height;   /* as last drawn */
    unsigned marks;    /* set from this menu in the present recording */
    bool told_unsaved; /* the user has seen why settings cannot be stored */
    uint64_t
        passing_state; /* shown instead of the engine's while it is awaited; else STATE_READY */
};

struct area {
    int row;
    int column;
    int height;
    int width;
};

struct row {
    char label[512];
    char value[256]; /* against the right edge */
    char hint[512];  /* below the list where there is room, and on the help page */
    struct term_style value_style;
    bool muted;
};

struct page {
    const struct page_ops *ops;
    struct page *below;
    void *state;
    char title[64];
    size_t selected;
    size_t top; /* the first row on the screen */
};

/* Any function may be NULL. */
struct page_ops {
    size_t state_size;
    bool scrolls; /* its rows are lines of text, of which none is selected */
    void (*deinit)(void *state);
    /* Draws at the top of `area`, and returns how many lines it took. */
    int (*draw_panel)(const struct menu *menu, const struct page *page, struct area area);
    size_t (*count)(const struct menu *menu, const struct page *page);
    /* `row` comes zeroed. */
    void (*describe)(const struct menu *menu, const struct page *page, size_t index,
                     struct row *row);
    /* The key bar's word for an action that the page takes now, else NULL. */
    const char *(*offer)(const struct menu *menu, const struct page *page, enum menu_action action);
    /* Called only for what is on offer. It may open and close pages, itself included. */
    void (*act)(struct menu *menu, struct page *page, enum menu_action action);
    /* While this is true, every key goes to `type`. */
    bool (*is_typing)(const struct page *page);
    void (*type)(struct menu *menu, struct page *page, uint32_t key);
};

/* Puts a page on top, with a zeroed state. Without memory it leaves a notice and returns NULL. */
struct page *page_open(struct menu *menu, const struct page_ops *ops, const char *title);
void page_close(struct menu *menu);
void page_close_all(struct menu *menu);
/* Closes all but the first. */
void page_return_home(struct menu *menu);

size_t page_count(const struct menu *menu, const struct page *page);
bool page_is_typing(const struct page *page);
/* The word for an action that the page, or else the menu as a whole, takes now; or NULL. */
const char *page_offer(const struct menu *menu, const struct page *page, enum menu_action action);
/* Applies MENU_UP to MENU_LAST to the top page, and ignores other actions. */
void page_move(struct menu *menu, enum menu_action action);

void page_notify(struct menu *menu, const char *format, ...) PRINTF_LIKE(2);

#endif

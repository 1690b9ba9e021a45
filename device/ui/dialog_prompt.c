#include <string.h>

#include "base/array.h"
#include "base/term/line_editor.h"
#include "base/term/term.h"
#include "base/text.h"
#include "device/ui/dialog.h"
#include "device/ui/frame.h"

enum {
    MAX_FIELD_WIDTH = 78
};

struct open_prompt {
    struct prompt prompt;
    struct line_editor editor;
    bool untouched;
    char preview[1024];
    struct error refusal; /* of the text as it stands; "" for none */
};

static int draw(const struct menu *menu, const struct page *page, struct area area)
{
    const struct open_prompt *open = page->state;
    const bool refused = open->refusal.message[0] != '\0';
    const int width = MIN_OF(area.width, MAX_FIELD_WIDTH);
    struct area help = area;

    (void)menu;
    help.height = area.height / 3;

    struct area rest = frame_below(
        area, frame_paragraph(help, TERM_STYLE(.colour = TERM_MUTED), open->prompt.help));
    term_text(rest.row, rest.column, 2, TERM_STYLE(.bold = true), "> ");
    line_editor_draw(&open->editor, rest.row, rest.column + 2, width - 2,
                     TERM_STYLE(.underline = true));
    if (open->untouched && term_text_width(open->editor.text) < width - 2)
        term_text(rest.row, rest.column + 2, width - 2, TERM_STYLE(.reverse = true),
                  open->editor.text);
    frame_paragraph(frame_below(rest, 2), TERM_STYLE(.colour = refused ? TERM_BAD : TERM_DEFAULT),
                    refused ? open->refusal.message : open->preview);
    return area.height;
}

static const char *offer(const struct menu *menu, const struct page *page, enum menu_action action)
{
    (void)menu;
    (void)page;
    return action == MENU_SELECT ? "OK" : NULL;
}

static bool is_typing(const struct page *page)
{
    (void)page;
    return true;
}

static void update_preview(const struct menu *menu, struct open_prompt *open)
{
    open->preview[0] = '\0';
    if (open->prompt.preview)
        open->prompt.preview(menu, open->editor.text, open->preview, sizeof open->preview);
}

/* The prompt steps aside first, so that `accept` finds the page that asked on top. */
static void accept_text(struct menu *menu, struct page *page)
{
    struct open_prompt *open = page->state;

    menu->page = page->below;

    const int result = open->prompt.accept(menu, &open->prompt, open->editor.text, &open->refusal);
    page->below = menu->page;
    menu->page = page;
    if (result == 0)
        page_close(menu);
}

static void type(struct menu *menu, struct page *page, uint32_t key)
{
    struct open_prompt *open = page->state;

    if (open->untouched && key >= ' ' && key != TERM_KEY_BACKSPACE && key < TERM_KEY_UP)
        line_editor_set(&open->editor, "");
    open->untouched = false;
    open->refusal.message[0] = '\0';
    switch (line_editor_press(&open->editor, key)) {
    case LINE_EDITOR_EDITING:
        update_preview(menu, open);
        break;
    case LINE_EDITOR_ACCEPTED:
        accept_text(menu, page);
        break;
    case LINE_EDITOR_CANCELLED:
        page_close(menu);
        break;
    }
}

static const struct page_ops ops = {
    .state_size = sizeof(struct open_prompt),
    .draw_panel = draw,
    .offer = offer,
    .is_typing = is_typing,
    .type = type,
};

void dialog_prompt(struct menu *menu, const struct prompt *prompt, const char *initial)
{
    struct page *page = page_open(menu, &ops, prompt->title);

    if (!page)
        return;

    struct open_prompt *open = page->state;
    open->prompt = *prompt;
    open->untouched = true;
    line_editor_set(&open->editor, initial);
    update_preview(menu, open);
}

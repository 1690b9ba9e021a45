#include "device/ui/frame.h"

#include <ctype.h>
#include <string.h>

#include "base/array.h"
#include "base/term/term.h"
#include "base/text.h"

enum {
    MARGIN = 1,
    FRAME_LINES = 4, /* the title, the key bar and two rules */
    POINTER_WIDTH = 2,
    MAX_LIST_WIDTH = 78,  /* beyond it, values would stand too far from their labels */
    HINT_LINES = 3,       /* with the blank one above */
    LINES_WORTH_HINT = 9, /* a list that keeps this many gives up lines for the hint */
    KEY_GAP = 2,
};

#define MUTED TERM_STYLE(.colour = TERM_MUTED)

int frame_width(void)
{
    return MAX_OF(term_columns() - 2 * MARGIN, 1);
}

struct area frame_below(struct area area, int lines)
{
    lines = MIN_OF(lines, area.height);
    area.row += lines;
    area.height -= lines;
    return area;
}

bool frame_next_line(const char **text, int width, char *line, size_t size)
{
    if (!**text)
        return false;
    text_format(line, size, "%.*s", (int)strcspn(*text, "\n"), *text);

    const size_t length = term_text_wrap(line, width);
    line[length] = '\0';
    *text += length;
    *text += strspn(*text, " ");
    if (**text == '\n')
        ++*text;
    return true;
}

int frame_paragraph(struct area area, struct term_style style, const char *text)
{
    char line[1024];
    int count = 0;

    for (; count < area.height && frame_next_line(&text, area.width, line, sizeof line); count++) {
        if (count == area.height - 1 && *text) /* the last line runs on, and so shows the cut */
            text_append(line, sizeof line, " %.*s", (int)strcspn(text, "\n"), text);
        term_text(area.row + count, area.column, area.width, style, line);
    }
    return count;
}

static void draw_title(const struct menu *menu)
{
    const struct status *status = &menu->session.status;
    const uint64_t state = menu->passing_state ? menu->passing_state : status->state;
    struct term_style style = { .bold = true };
    char name[16];

    text_copy(name, sizeof name, status_state_name(state));
    name[0] = (char)toupper((unsigned char)name[0]);
    if (state == STATE_SAMPLING)
        style.colour = TERM_GOOD;
    else if (state == STATE_INITIALIZING || state == STATE_STOPPING)
        style.colour = TERM_WARNING;
    else if (status->failure[0])
        style.colour = TERM_BAD;

    const int taken = term_text_right(0, MARGIN, frame_width(), style, name);
    term_text(0, MARGIN, frame_width() - taken - 1, TERM_STYLE(.bold = true), menu->page->title);
}

/* `glyph` at its right end says that the list goes on in that direction. */
static void draw_rule(int row, bool goes_on, enum term_glyph glyph)
{
    term_fill(row, MARGIN, frame_width(), MUTED, term_glyph(TERM_GLYPH_HORIZONTAL));
    if (goes_on)
        term_format(row, MARGIN + frame_width() - 4, 3, TERM_PLAIN, " %s ", term_glyph(glyph));
}

static void draw_notice(const struct menu *menu, int row)
{
    const struct session *session = &menu->session;
    const char *notice = menu->notice;

    if (!*notice && !menu->page->below && !menu->passing_state) {
        if (session->trouble.message[0])
            notice = "No contact: i tells why";
        else if (session->status.failure[0])
            notice = "It ended early: i tells why";
        else if (session->status.command_status != 0)
            notice = "The command failed: press i";
        else if (session->status.notices[0])
            notice = "There are warnings: press i";
    }
    if (*notice)
        term_format(row, MARGIN + 1, frame_width() - 5,
                    TERM_STYLE(.colour = TERM_WARNING, .bold = true), " %s ", notice);
}

static void draw_row(const struct row *row, bool selected, int line, struct area area)
{
    struct term_style style = { .colour = row->muted && !selected ? TERM_MUTED : TERM_DEFAULT,
                                .reverse = selected };
    const int column = area.column + POINTER_WIDTH;
    const int width = area.width - POINTER_WIDTH;
    /* When both cannot be whole, each gets at least half. */
    const int value_room = MAX_OF(width - term_text_width(row->label) - 2, width / 2);

    term_fill(line, area.column, area.width, style, " ");
    term_text(line, area.column, POINTER_WIDTH, style, selected ? ">" : "");

    const int value_width = MIN_OF(term_text_width(row->value), value_room);
    term_text(line, column, width - (value_width > 0 ? value_width + 1 : 0), style, row->label);
    term_text(line, column + width - value_width, value_width,
              selected || row->muted ? style : row->value_style, row->value);
}

static void scroll_into_view(struct page *page, size_t count, size_t height)
{
    const size_t last_top = count > height ? count - height : 0;

    if (page->ops->scrolls) {
        page->top = page->selected = MIN_OF(page->selected, last_top);
        return;
    }
    page->selected = MIN_OF(page->selected, count > 0 ? count - 1 : 0);
    if (page->selected >= page->top + height)
        page->top = page->selected + 1 - height;
    page->top = MIN_OF(page->top, MIN_OF(page->selected, last_top));
}

static void draw_list(struct menu *menu, size_t count, struct area area)
{
    struct page *page = menu->page;
    const int room = area.height - HINT_LINES;
    const bool has_hint =
        !page->ops->scrolls && room > 0 && (count <= (size_t)room || room >= LINES_WORTH_HINT);
    const size_t height = (size_t)MAX_OF(has_hint ? room : area.height, 1);
    const size_t shown = MIN_OF(height, count);
    struct area list = area;

    list.width = MIN_OF(area.width, MAX_LIST_WIDTH);
    menu->list_height = (int)height;
    scroll_into_view(page, count, height);
    for (size_t i = 0; i < shown; i++) {
        const bool selected = page->top + i == page->selected;
        struct row row = { 0 };
        page->ops->describe(menu, page, page->top + i, &row);
        if (page->ops->scrolls)
            term_text(area.row + (int)i, area.column, area.width, TERM_PLAIN, row.label);
        else
            draw_row(&row, selected, area.row + (int)i, list);
        if (selected && has_hint)
            frame_paragraph(frame_below(list, (int)shown + 1), MUTED, row.hint);
    }
}

static int key_width(enum menu_action action, const char *word)
{
    return term_text_width(term_key_name(menu_binding_of(action)->keys[0]).text) + 1 +
           term_text_width(word) + KEY_GAP;
}

static void draw_keys(const struct menu *menu, int row)
{
    /* On a narrow screen, these give way in this order. */
    static const enum menu_action expendable[] = { MENU_MARK, MENU_DETAILS, MENU_HELP,
                                                   MENU_SELECT };
    const char *words[MENU_ACTION_COUNT];
    int width = -KEY_GAP;
    int column = MARGIN;

    for (enum menu_action action = 0; action < MENU_ACTION_COUNT; action++) {
        words[action] = page_offer(menu, menu->page, action);
        width += words[action] ? key_width(action, words[action]) : 0;
    }
    for (size_t i = 0; i < COUNT_OF(expendable) && width > frame_width(); i++) {
        const enum menu_action action = expendable[i];
        width -= words[action] ? key_width(action, words[action]) : 0;
        words[action] = NULL;
    }
    for (enum menu_action action = 0; action < MENU_ACTION_COUNT; action++) {
        if (!words[action])
            continue;
        column +=
            term_text(row, column, term_columns(), TERM_STYLE(.colour = TERM_ACCENT, .bold = true),
                      term_key_name(menu_binding_of(action)->keys[0]).text);
        column += term_format(row, column, term_columns(), TERM_PLAIN, " %s", words[action]);
        column += KEY_GAP;
    }
}

void frame_show(struct menu *menu)
{
    const struct page *page = menu->page;
    const size_t count = page_count(menu, page);
    const int height = MAX_OF(term_rows() - FRAME_LINES, 1);
    struct area area = { .row = 2, .column = MARGIN, .height = height, .width = frame_width() };

    term_clear();
    draw_title(menu);
    if (page->ops->draw_panel) {
        struct area panel = area;
        panel.height -= count > 0; /* the selected row always shows */
        area = frame_below(area, page->ops->draw_panel(menu, page, panel));
    }
    if (count > 0)
        draw_list(menu, count, area);
    draw_rule(1, count > 0 && page->top > 0, TERM_GLYPH_UP);
    draw_rule(height + 2, count > page->top + (size_t)menu->list_height, TERM_GLYPH_DOWN);
    draw_notice(menu, height + 2);
    if (!menu->passing_state)
        draw_keys(menu, height + 3);
    term_show();
}

#include "analyzer/ui/dialog.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"

enum {
    TEXT_BOX_WIDTH = 110,
    NUMBERED_ITEMS = 10, /* 1 to 9, then 0 */
};

int draw_wrapped(struct area area, int skipped_rows, struct term_style style, const char *text)
{
    int rows = 0;

    for (; *text; rows++) {
        char line[2048];
        text_copy(line, MIN_OF(strcspn(text, "\n") + 1, sizeof line), text);
        const size_t length = term_text_wrap(line, area.width);
        line[length] = '\0';
        if (rows >= skipped_rows && rows - skipped_rows < area.height)
            term_text(area.row + rows - skipped_rows, area.column, area.width, style, line);
        text += length;
        if (*text == ' ' || *text == '\n')
            text++;
    }
    return rows;
}

static void expand_home(struct line_editor *editor)
{
    const char *home = getenv("HOME");
    char path[sizeof editor->text];

    if (home && text_starts_with(editor->text, "~/") &&
        text_format(path, sizeof path, "%s%s", home, editor->text + 1))
        line_editor_set(editor, path);
}

/* Extends the path by what all fitting names share, and lists them in `choices`. */
static void complete_path(struct line_editor *editor, char *choices, size_t size)
{
    const char *start = text_file_name(editor->text);
    char path[sizeof editor->text];
    char shared[NAME_MAX + 1] = "";
    size_t matches = 0;
    struct stat status;

    text_copy(path, (size_t)(start - editor->text) + 1, editor->text);
    DIR *folder = opendir(*path ? path : ".");
    if (!folder)
        return;
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        if (!text_starts_with(entry->d_name, start) || (entry->d_name[0] == '.' && !*start))
            continue;
        if (matches++ == 0)
            text_copy(shared, sizeof shared, entry->d_name);
        while (!text_starts_with(entry->d_name, shared))
            shared[strlen(shared) - 1] = '\0';
        text_append(choices, size, "%s  ", entry->d_name);
    }
    closedir(folder);

    text_append(path, sizeof path, "%s", shared);
    if (matches == 1 && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        text_append(path, sizeof path, "/");
    if (matches > 0)
        line_editor_set(editor, path);
}

static void draw_prompt(struct ui *ui, const struct prompt *prompt, const char *note, bool failed)
{
    const int row = term_rows() - 1;
    struct area above = { row, 1, 0, term_columns() - 2 };

    ui_draw(ui);
    above.height = clamp_int(draw_wrapped(above, 0, TERM_PLAIN, note), 1, 4);
    above.row -= above.height;
    for (int i = above.row; i <= row; i++)
        term_fill(i, 0, term_columns(), TERM_PLAIN, " ");
    draw_wrapped(above, 0, TERM_STYLE(.colour = failed ? TERM_WARNING : TERM_MUTED, .bold = failed),
                 note);
    const int used =
        1 + term_format(row, 1, term_columns() / 2, TERM_STYLE(.colour = TERM_ACCENT, .bold = true),
                        "%s: ", prompt->label);
    line_editor_draw(&prompt->editor, row, used, term_columns() - used - 1, TERM_PLAIN);
    term_show();
}

bool dialog_prompt(struct ui *ui, struct prompt *prompt)
{
    const char *hint = prompt->hint ? prompt->hint : "";
    struct error note = { "" };
    bool failed = false;

    while (!ui->quit) {
        draw_prompt(ui, prompt, *note.message ? note.message : hint, failed);
        const struct term_event event = ui_wait(ui);
        if (event.kind != TERM_KEY)
            continue;
        note.message[0] = '\0';
        failed = false;

        const enum line_editor_result result = line_editor_press(&prompt->editor, event.key);
        if (result == LINE_EDITOR_CANCELLED)
            return false;
        if (prompt->is_path && (event.key == TERM_KEY_TAB || result == LINE_EDITOR_ACCEPTED))
            expand_home(&prompt->editor);
        if (prompt->is_path && event.key == TERM_KEY_TAB)
            complete_path(&prompt->editor, note.message, sizeof note.message);
        if (prompt->changed)
            prompt->changed(ui, prompt->editor.text);
        if (result != LINE_EDITOR_ACCEPTED)
            continue;
        failed =
            prompt->accept && prompt->accept(ui, prompt->editor.text, prompt->context, &note) < 0;
        if (!failed)
            return true;
    }
    return false;
}

/* Draws the screen with a box in its middle, and returns the box's inside. */
static struct area draw_box(struct ui *ui, const char *title, int height, int width,
                            const char *keys)
{
    struct area inside = { .height = MIN_OF(height, term_rows() - 3),
                           .width = MIN_OF(width, term_columns() - 4) };

    inside.row = (term_rows() - 1 - inside.height) / 2;
    inside.column = (term_columns() - inside.width) / 2;
    ui_draw(ui);
    term_box(inside.row - 1, inside.column - 2, inside.height + 2, inside.width + 4, title);
    term_fill(term_rows() - 1, 0, term_columns(), TERM_PLAIN, " ");
    term_text(term_rows() - 1, 1, term_columns() - 1, TERM_PLAIN, keys);
    return inside;
}

struct menu {
    const char *title;
    const struct menu_item *items;
    int count, cursor, top;
    struct area inside;
};

static void draw_menu(struct ui *ui, struct menu *menu)
{
    int label_width = term_text_width(menu->title);
    int note_width = 0;

    for (int i = 0; i < menu->count; i++) {
        const int label = term_text_width(menu->items[i].label);
        const int note = menu->items[i].note ? term_text_width(menu->items[i].note) + 2 : 0;
        label_width = MAX_OF(label_width, label);
        note_width = MAX_OF(note_width, note);
    }
    const struct area inside = draw_box(ui, menu->title, menu->count, 4 + label_width + note_width,
                                        "Enter Choose   Esc Cancel");
    menu->inside = inside;
    menu->top = clamp_int(menu->top, MAX_OF(menu->cursor - inside.height + 1, 0), menu->cursor);
    for (int i = menu->top; i < MIN_OF(menu->count, menu->top + inside.height); i++) {
        const int row = inside.row + i - menu->top;
        const bool current = i == menu->cursor;
        const struct term_style style = { .reverse = current };
        term_fill(row, inside.column, inside.width, style, " ");
        term_format(row, inside.column, inside.width, style, "%c%c %s", current ? '>' : ' ',
                    i < NUMBERED_ITEMS ? '0' + (i + 1) % NUMBERED_ITEMS : ' ',
                    menu->items[i].label);
        if (menu->items[i].note)
            term_text(row, inside.column + label_width + 5, inside.width - label_width - 5,
                      current ? style : TERM_STYLE(.colour = TERM_MUTED), menu->items[i].note);
    }
    term_show();
}

/* How far the action moves in a list of `count` lines; 0 when it is no movement. */
static int distance_of(enum action action, int page, int count)
{
    switch (action) {
    case ACTION_UP:
        return -1;
    case ACTION_DOWN:
        return 1;
    case ACTION_PAGE_UP:
        return -page;
    case ACTION_PAGE_DOWN:
        return page;
    case ACTION_FIRST:
        return -count;
    case ACTION_LAST:
        return count;
    default:
        return 0;
    }
}

int dialog_menu(struct ui *ui, const char *title, const struct menu_item *items, size_t count,
                size_t first)
{
    struct menu menu = {
        .title = title, .items = items, .count = (int)count, .cursor = (int)first
    };

    while (!ui->quit && count > 0) {
        draw_menu(ui, &menu);
        const struct term_event event = ui_wait(ui);
        if (event.kind == TERM_MOUSE && event.mouse == TERM_MOUSE_PRESS) {
            const int chosen = menu.top + event.row - menu.inside.row;
            const bool hit =
                area_holds(menu.inside, event.row, event.column) && chosen < menu.count;
            return hit ? chosen : -1;
        }
        if (event.kind != TERM_KEY)
            continue;
        const enum action action = action_for_key(NULL, 0, event.key);
        if (event.key == TERM_KEY_ENTER)
            return menu.cursor;
        const uint32_t numbered = event.key == '0' ? NUMBERED_ITEMS - 1 : event.key - '1';
        if (numbered < MIN_OF(count, NUMBERED_ITEMS))
            return (int)numbered;
        if (action == ACTION_BACK || action == ACTION_CLOSE)
            break;
        menu.cursor += distance_of(action, menu.inside.height, menu.count);
        menu.cursor = clamp_int(menu.cursor, 0, menu.count - 1);
    }
    return -1;
}

void dialog_text(struct ui *ui, const char *title, const char *text)
{
    int top = 0;

    while (!ui->quit) {
        const struct area measured = { .width = MIN_OF(TEXT_BOX_WIDTH, term_columns() - 4) };
        const int rows = draw_wrapped(measured, 0, TERM_PLAIN, text);
        const struct area inside =
            draw_box(ui, title, rows, measured.width, "Up Down Scroll   Esc Close");
        top = clamp_int(top, 0, rows - inside.height);
        draw_wrapped(inside, top, TERM_PLAIN, text);
        term_show();

        const struct term_event event = ui_wait(ui);
        if (event.kind != TERM_KEY)
            continue;
        const int distance = distance_of(action_for_key(NULL, 0, event.key), inside.height, rows);
        if (distance == 0)
            return;
        top += distance;
    }
}

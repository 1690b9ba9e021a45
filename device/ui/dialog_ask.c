#include "base/text.h"
#include "device/ui/dialog.h"
#include "device/ui/frame.h"

struct question {
    char text[512];
    const struct dialog_answer *answers;
    size_t count;
};

static int draw_question(const struct menu *menu, const struct page *page, struct area area)
{
    const struct question *question = page->state;

    (void)menu;
    area.height -= (int)question->count;
    return area.height > 0 ? frame_paragraph(area, TERM_PLAIN, question->text) + 1 : 0;
}

static size_t count_answers(const struct menu *menu, const struct page *page)
{
    const struct question *question = page->state;

    (void)menu;
    return question->count;
}

static void describe(const struct menu *menu, const struct page *page, size_t index,
                     struct row *row)
{
    const struct question *question = page->state;

    (void)menu;
    text_copy(row->label, sizeof row->label, question->answers[index].label);
}

static const char *offer(const struct menu *menu, const struct page *page, enum menu_action action)
{
    (void)menu;
    (void)page;
    return action == MENU_SELECT ? "Choose" : NULL;
}

static void act(struct menu *menu, struct page *page, enum menu_action action)
{
    const struct question *question = page->state;
    const struct dialog_answer *answer = &question->answers[page->selected];

    (void)action;
    page_close(menu);
    if (answer->choose)
        answer->choose(menu);
}

static const struct page_ops ops = {
    .state_size = sizeof(struct question),
    .draw_panel = draw_question,
    .count = count_answers,
    .describe = describe,
    .offer = offer,
    .act = act,
};

void dialog_ask(struct menu *menu, const char *title, const char *question,
                const struct dialog_answer *answers)
{
    struct page *page = page_open(menu, &ops, title);

    if (!page)
        return;

    struct question *state = page->state;
    text_copy(state->text, sizeof state->text, question);
    state->answers = answers;
    while (answers[state->count].label)
        state->count++;
}

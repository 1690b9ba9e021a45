/* Pages that tell the user something, offer a choice or ask for a line of text. */
#ifndef DEVICE_UI_DIALOG_H
#define DEVICE_UI_DIALOG_H

#include "device/ui/page.h"

/* Text that wraps and scrolls. */
void dialog_tell(struct menu *menu, const char *title, const char *format, ...) PRINTF_LIKE(3);

struct dialog_answer {
    const char *label; /* NULL ends a list of answers */
    /* Called once the question has closed. May be NULL. */
    void (*choose)(struct menu *menu);
};

/* `answers` must outlive the page. The first is selected, so it should do no harm. */
void dialog_ask(struct menu *menu, const char *title, const char *question,
                const struct dialog_answer *answers);

struct prompt {
    const char *title;
    const char *help;
    const struct setting *setting; /* for the two functions; may be NULL */
    size_t item;                   /* likewise */
    /* Describes what the text would do, as it is typed. May be NULL. */
    void (*preview)(const struct menu *menu, const char *text, char *out, size_t size);
    /* A failure keeps the prompt open and shows the message. Otherwise the prompt has closed, and
     * pages that this opened are on top. */
    int (*accept)(struct menu *menu, const struct prompt *prompt, const char *text,
                  struct error *err);
};

/* `initial` is shown selected: typing replaces it, and other keys edit it. */
void dialog_prompt(struct menu *menu, const struct prompt *prompt, const char *initial);

#endif

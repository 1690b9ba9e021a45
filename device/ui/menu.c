#include "device/ui/menu.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/message.h"
#include "base/quantity.h"
#include "base/term/term.h"
#include "base/text.h"
#include "device/ui/frame.h"
#include "device/ui/pages.h"
#include "device/ui/recorder_actions.h"

/* What a key does on a page that has no use of its own for it. */
static void act_anywhere(struct menu *menu, enum menu_action action)
{
    const bool leaves_page = action == MENU_BACK || action == MENU_CLOSE;

    if (leaves_page && menu->page->below)
        page_close(menu);
    else if (action == MENU_CLOSE || action == MENU_EXIT)
        recorder_exit(menu);
    else if (action == MENU_START_STOP)
        recorder_start_or_stop(menu);
    else if (action == MENU_HELP && page_offer(menu, menu->page, action))
        help_page_open(menu);
    else
        page_move(menu, action);
}

static void press(struct menu *menu, uint32_t key)
{
    struct page *page = menu->page;
    const enum menu_action action = menu_action_of(key);

    menu->notice[0] = '\0';
    if (page_is_typing(page))
        page->ops->type(menu, page, key);
    else if (page->ops->offer && page->ops->offer(menu, page, action))
        page->ops->act(menu, page, action);
    else
        act_anywhere(menu, action);
}

static void run(struct menu *menu)
{
    while (menu->page) {
        frame_show(menu);

        const struct term_event event =
            term_wait(-1, clock_timeout_ms(menu->session.refresh_due_ns));
        if (event.kind == TERM_QUIT)
            page_close_all(menu);
        else if (event.kind == TERM_KEY)
            press(menu, event.key);
        else if (event.kind == TERM_TIMEOUT)
            recorder_poll(menu);
    }
}

/* The screen is gone, so what the user needs next goes where it stays. */
static void say_farewell(const struct session *session)
{
    const struct status *status = &session->status;
    char command[2 * PATH_MAX] = "piview ";

    if (status_is_active(status)) {
        message_print("the recording goes on; 'piprof' comes back to it, 'piprof stop' ends it");
    } else if (session->saw_recording && status->file[0]) {
        text_append_shell_word(command, sizeof command, status->file);
        message_print("%s: %s samples, %s lost, %s; open it with: %s", text_file_name(status->file),
                      quantity_count(status->samples).text,
                      quantity_count(status->lost_samples).text, quantity_size(status->bytes).text,
                      command);
    }
}

int menu_run(const struct settings *settings, const char *settings_path, struct error *err)
{
    if (!term_available())
        return error_set(err, "the menu needs a terminal; in scripts use 'piprof run' or "
                              "'piprof start' (see 'piprof --help')");

    struct menu *menu = calloc(1, sizeof *menu);
    if (!menu)
        return error_no_memory(err);
    menu->session.next = *settings;
    menu->session.settings_path = settings_path;
    session_refresh(&menu->session);

    const int result = term_start(err);
    if (result == 0) {
        home_page_open(menu);
        run(menu);
        term_stop();
        say_farewell(&menu->session);
    }
    free(menu);
    return result;
}

#include "device/ui/recorder_actions.h"

#include "base/text.h"
#include "device/engine/control.h"
#include "device/ui/dialog.h"
#include "device/ui/frame.h"
#include "device/ui/pages.h"

/* Shows `state` for as long as the engine takes. False when a page now tells of a failure. */
static bool pass_through(struct menu *menu, enum engine_state state)
{
    const bool starting = state == STATE_INITIALIZING;
    struct session *session = &menu->session;
    struct error err;

    page_return_home(menu);
    menu->page->selected = 0;
    menu->passing_state = state;
    frame_show(menu);

    const int result = starting ? session_start(session, &err) : session_stop(session, &err);
    menu->passing_state = STATE_READY;
    if (result < 0)
        dialog_tell(menu, starting ? "Cannot start" : "Cannot stop", "%s", err.message);
    else if (session->status.failure[0])
        details_page_open(menu);
    return result == 0 && !session->status.failure[0];
}

void recorder_start_or_stop(struct menu *menu)
{
    if (session_is_locked(&menu->session)) {
        pass_through(menu, STATE_STOPPING);
    } else {
        menu->marks = 0;
        pass_through(menu, STATE_INITIALIZING);
    }
}

void recorder_mark(struct menu *menu)
{
    char text[32];
    struct error err;

    text_format(text, sizeof text, "menu mark %u", menu->marks + 1);
    if (control_mark(text, &err) < 0)
        dialog_tell(menu, "Not marked", "%s", err.message);
    else
        page_notify(menu, "Mark %u is set", ++menu->marks);
}

void recorder_snapshot(struct menu *menu)
{
    struct status status;
    struct error err;

    page_notify(menu, "Writing a snapshot");
    frame_show(menu);
    menu->notice[0] = '\0';
    if (control_snapshot(&status, &err) < 0)
        dialog_tell(menu, "No snapshot", "%s", err.message);
    else if (status.port[0])
        page_notify(menu, "Sent to %s", status.port);
    else
        page_notify(menu, "Wrote %s", text_file_name(status.file));
    session_refresh(&menu->session);
}

static void stop_and_exit(struct menu *menu)
{
    if (pass_through(menu, STATE_STOPPING))
        page_close_all(menu);
}

void recorder_exit(struct menu *menu)
{
    static const struct dialog_answer answers[] = {
        { "Leave it sampling", page_close_all },
        { "Stop it, then exit", stop_and_exit },
        { "Stay here", NULL },
        { NULL, NULL },
    };

    page_return_home(menu);
    if (session_is_locked(&menu->session))
        dialog_ask(menu, "Exit", "A recording is under way. It can go on without the menu.",
                   answers);
    else
        page_close_all(menu);
}

void recorder_poll(struct menu *menu)
{
    const bool was_active = session_is_locked(&menu->session);

    session_refresh(&menu->session);
    if (was_active && menu->session.status.state == STATE_FINISHED &&
        menu->session.status.failure[0])
        details_page_open(menu);
}

#include "device/ui/session.h"

#include <string.h>

#include "base/clock.h"
#include "device/engine/control.h"
#include "device/settings/preset.h"
#include "device/settings/settings_file.h"

/* Each refresh costs the device a wake-up of the engine and, on a serial line, some bytes. */
#define REFRESH_NS NS_PER_S
/* An engine that does not answer holds the menu up, so the keys get a turn in between. */
#define RETRY_NS (10 * NS_PER_S)

static void read_running_settings(struct session *session)
{
    struct buffer content = { 0 };
    struct error unknown_key; /* of a newer engine; the lines before it still hold */

    settings_init(&session->running);
    buffer_put(&content, session->status.settings, strlen(session->status.settings));
    settings_file_parse(&session->running, &content, &unknown_key);
    buffer_deinit(&content);
}

static void take_status(struct session *session, const struct status *status)
{
    const bool same_settings =
        session_is_locked(session) && strcmp(session->status.settings, status->settings) == 0;

    session->status = *status;
    session->refresh_due_ns = clock_now_ns() + REFRESH_NS;
    session->saw_recording |= status_is_active(status);
    if (status_is_active(status) && !same_settings)
        read_running_settings(session);
}

void session_refresh(struct session *session)
{
    struct status status = { 0 };

    if (control_status(&status, &session->trouble) < 0) {
        session->refresh_due_ns = clock_now_ns() + RETRY_NS;
        return;
    }
    session->trouble.message[0] = '\0';
    take_status(session, &status);
}

int session_start(struct session *session, struct error *err)
{
    struct status status = { 0 };

    if (control_start(&session->next, &status, err) < 0) {
        session_refresh(session);
        return -1;
    }
    session->saw_recording = true;
    take_status(session, &status);
    return 0;
}

int session_stop(struct session *session, struct error *err)
{
    struct status status = { 0 };

    if (control_stop(&status, err) == 0) {
        take_status(session, &status);
        return 0;
    }
    /* A recording that has just ended by itself is as good as stopped. */
    session_refresh(session);
    return session_is_locked(session) ? -1 : 0;
}

bool session_is_locked(const struct session *session)
{
    return status_is_active(&session->status);
}

const struct settings *session_settings(const struct session *session)
{
    return session_is_locked(session) ? &session->running : &session->next;
}

int session_set(struct session *session, const struct setting *setting, const char *text,
                struct error *err)
{
    if (session_is_locked(session))
        return error_set(err, "settings are locked while sampling; stop first");
    return settings_set(&session->next, setting, text, err);
}

/* With no preset, the traces are the file's own again. */
static void choose_traces(struct session *session)
{
    struct settings stored;
    struct error unused;

    settings_init(&stored);
    settings_file_load(&stored, session->settings_path, false, &unused);
    for (size_t i = 0; i < settings_count(); i++) {
        const struct setting *setting = settings_at(i);
        if (preset_governs(setting))
            settings_set(&session->next, setting, settings_get(&stored, setting).text, &unused);
    }
    preset_apply(&session->next);
}

/* Keeps the traces and the chosen preset in step after a change, and returns what to store. */
static const struct setting *follow_preset(struct session *session, const struct setting *changed)
{
    const struct setting *list = preset_list(&session->next);
    struct error unused;

    if (changed == settings_find("preset") || changed == list)
        choose_traces(session);
    if (!list || !preset_governs(changed))
        return changed;
    settings_set(&session->next, list, preset_describe_traces(&session->next).text, &unused);
    return list;
}

enum session_change session_change(struct session *session, const struct setting *setting,
                                   const char *text, struct error *err)
{
    if (session_set(session, setting, text, err) < 0)
        return CHANGE_REFUSED;
    if (settings_file_store(&session->next, follow_preset(session, setting), session->settings_path,
                            err) < 0)
        return CHANGE_UNSAVED;
    return CHANGE_DONE;
}

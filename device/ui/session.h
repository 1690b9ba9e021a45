/* What the menu knows of the settings and the engine. It draws nothing. */
#ifndef DEVICE_UI_SESSION_H
#define DEVICE_UI_SESSION_H

#include "device/engine/status.h"
#include "device/settings/settings.h"

struct session {
    struct settings next;    /* for the next recording */
    struct settings running; /* of the recording under way, whoever started it */
    const char *settings_path;
    struct status status;
    struct error trouble; /* why the engine could not be asked; "" when it could */
    uint64_t refresh_due_ns;
    bool saw_recording; /* one was under way at some time since the menu opened */
};

enum session_change {
    CHANGE_DONE,
    CHANGE_REFUSED,
    CHANGE_UNSAVED, /* it holds until the menu ends */
};

/* Asks the engine how it stands. */
void session_refresh(struct session *session);
int session_start(struct session *session, struct error *err);
int session_stop(struct session *session, struct error *err);

/* No setting changes while a recording is under way. */
bool session_is_locked(const struct session *session);
/* The settings to show: those of the recording under way, or else the next one's. */
const struct settings *session_settings(const struct session *session);

/* Changes a setting for this menu alone. */
int session_set(struct session *session, const struct setting *setting, const char *text,
                struct error *err);
/* Changes a setting and stores it; under a preset, a trace's switch is stored in that preset.
 * `err` is filled unless the result is CHANGE_DONE. */
enum session_change session_change(struct session *session, const struct setting *setting,
                                   const char *text, struct error *err);

#endif

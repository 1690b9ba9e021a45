/* What wants the flight recorder to write a snapshot: callers, keys and the load. */
#ifndef DEVICE_ENGINE_SNAPSHOT_WISHES_H
#define DEVICE_ENGINE_SNAPSHOT_WISHES_H

#include "base/array.h"
#include "base/key_codes.h"
#include "device/engine/control_server.h"
#include "device/settings/settings.h"
#include "format/record.h"

enum {
    SNAPSHOT_REASON_BYTES = 80
};

struct snapshot_wishes {
    bool on_key[KEY_CODE_MAX + 1];
    double above_percent; /* 100 or more when the load is no trigger */
    uint64_t keep_ns;

    bool is_load_high;
    bool owes_load_snapshot;
    uint64_t seconds_to_wait; /* before the next snapshot for the load */

    char reason[SNAPSHOT_REASON_BYTES]; /* of the snapshot that is wanted; "" when none is */
    ARRAY(struct control_call) callers;
    size_t served_callers; /* the first so many wait for the snapshot under way */
};

/* Fails on settings that do not go together. Turns the buttons trace on where a key needs it. */
int snapshot_wishes_settle(struct settings *settings, struct error *err);

void snapshot_wishes_init(struct snapshot_wishes *wishes, const struct settings *settings);
/* Callers that still wait are put off until the server closes. */
void snapshot_wishes_deinit(struct snapshot_wishes *wishes, struct control_server *server);

void snapshot_wishes_see_button(struct snapshot_wishes *wishes, const struct record_button *button);
/* Once for each second. */
void snapshot_wishes_see_load(struct snapshot_wishes *wishes, unsigned load_percent);
/* False when memory runs out. */
bool snapshot_wishes_add_caller(struct snapshot_wishes *wishes, const struct control_call *call);

/* The snapshot that was wanted has begun. */
void snapshot_wishes_begin(struct snapshot_wishes *wishes);
/* It has ended, and its callers get `status`. */
void snapshot_wishes_answer(struct snapshot_wishes *wishes, const struct status *status);

#endif

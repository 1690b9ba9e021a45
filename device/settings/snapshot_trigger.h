/* What makes the flight recorder write a snapshot by itself: one item of snapshot-on. */
#ifndef DEVICE_SETTINGS_SNAPSHOT_TRIGGER_H
#define DEVICE_SETTINGS_SNAPSHOT_TRIGGER_H

#include "base/error.h"

struct snapshot_trigger {
    char key[64]; /* as it was typed; "" for a load */
    double load_percent;
};

/* Reads "KEY" or "load>PERCENT". Whether such a key exists is for the caller to find out. */
int snapshot_trigger_parse(const char *text, struct snapshot_trigger *out, struct error *err);

#endif

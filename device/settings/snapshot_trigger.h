/* What makes the flight recorder write a snapshot by itself: one item of snapshot-on. */
#ifndef DEVICE_SETTINGS_SNAPSHOT_TRIGGER_H
#define DEVICE_SETTINGS_SNAPSHOT_TRIGGER_H

#include <stdint.h>

#include "base/error.h"

struct snapshot_trigger {
    uint32_t key; /* its evdev code; 0 for a load */
    double load_percent;
};

/* Reads "KEY" or "load>PERCENT". */
int snapshot_trigger_parse(const char *text, struct snapshot_trigger *out, struct error *err);

#endif

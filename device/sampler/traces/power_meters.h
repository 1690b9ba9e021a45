/* Finds what measures power on this device, and reads it in the units of a power record. */
#ifndef DEVICE_SAMPLER_TRACES_POWER_METERS_H
#define DEVICE_SAMPLER_TRACES_POWER_METERS_H

#include "base/array.h"
#include "device/sampler/traces/sensor.h"
#include "format/record_traces.h"

enum meter_file {
    METER_VOLTAGE,
    METER_CURRENT,
    METER_POWER,
    METER_CHARGE,
    METER_STORED_ENERGY, /* of a battery that counts in microwatt-hours */
    METER_SPENT_ENERGY,  /* a rising count of microjoules */
    METER_STATUS,
    METER_PRESENT,
    METER_FILES
};

struct power_reading {
    int64_t voltage_uv; /* each may be VALUE_UNKNOWN */
    int64_t current_ua;
    int64_t power_uw;
    int64_t charge_uah;
    char status[32];
};

struct power_meter {
    char name[SENSOR_NAME_BYTES];
    int fds[METER_FILES];
    int64_t scale; /* from the files' voltage and current to micro-units */
    int64_t nominal_voltage_uv;
    int64_t full_charge_uah;
    int64_t energy_range_uj; /* where the count of spent energy wraps */

    /* The trace's. */
    int64_t spent_uj;
    uint64_t spent_at_ns;
    struct power_reading stored;
    bool is_stored;
};

/* A zeroed list is empty. */
struct power_meters {
    ARRAY(struct power_meter) list;
    bool some_were_denied;
    bool out_of_memory;
};

/* Takes the power supplies; and hwmon and powercap too, unless power flows through a supply. */
void power_meters_find(struct power_meters *meters, const char *root);
void power_meters_deinit(struct power_meters *meters);

/* All but spent energy. False when the meter gives nothing now, as a battery that was taken out. */
bool power_meter_read(const struct power_meter *meter, struct power_reading *out);

#endif

/* Voltage, current, power and charge. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "device/sampler/trace.h"
#include "device/sampler/traces/power_meters.h"

struct power {
    const struct trace_host *host;
    struct power_meters meters;
};

static void put_stored(const struct power *power, const struct power_meter *meter, uint32_t phase,
                       uint64_t time_ns)
{
    struct record record = { .type = RECORD_POWER };

    record.power = (struct record_power){
        .time_ns = journal_time(power->host->journal, time_ns),
        .phase = phase,
        .supply = meter->name,
        .voltage_uv = meter->stored.voltage_uv,
        .current_ua = meter->stored.current_ua,
        .power_uw = meter->stored.power_uw,
        .charge_uah = meter->stored.charge_uah,
        .full_charge_uah = meter->full_charge_uah,
        .status = meter->stored.status,
    };
    journal_put(power->host->journal, &record);
}

static bool is_same(const struct power_reading *a, const struct power_reading *b)
{
    return a->voltage_uv == b->voltage_uv && a->current_ua == b->current_ua &&
           a->power_uw == b->power_uw && a->charge_uah == b->charge_uah &&
           strcmp(a->status, b->status) == 0;
}

/* `reading` is NULL when the meter gives none. */
static void store(const struct power *power, struct power_meter *meter,
                  const struct power_reading *reading, enum trace_moment moment, uint64_t time_ns)
{
    uint32_t phase = 0;

    if (!reading) {
        if (meter->is_stored)
            put_stored(power, meter, PHASE_GONE, time_ns);
        meter->is_stored = false;
    } else if (trace_phase(moment, !meter->is_stored, !is_same(reading, &meter->stored), &phase)) {
        meter->stored = *reading;
        meter->is_stored = true;
        put_stored(power, meter, phase, time_ns);
    }
}

/* The mean power since the reading before is stored at the start of that stretch, since a value
 * holds until the next one. */
static void read_spent_energy(const struct power *power, struct power_meter *meter, uint64_t now_ns)
{
    const int64_t before_uj = meter->spent_uj;
    const uint64_t before_ns = meter->spent_at_ns;
    struct power_reading reading;

    meter->spent_uj = sensor_number(meter->fds[METER_SPENT_ENERGY], 1);
    meter->spent_at_ns = now_ns;
    if (before_uj < 0 || meter->spent_uj < 0) {
        store(power, meter, NULL, TRACE_DUE, before_ns);
        return;
    }

    int64_t used_uj = meter->spent_uj - before_uj;
    if (used_uj < 0 && meter->energy_range_uj >= before_uj)
        used_uj += meter->energy_range_uj;
    const double mean_uw = (double)used_uj * (double)NS_PER_S / (double)(now_ns - before_ns);
    const bool is_known = mean_uw >= 0 && mean_uw < (double)INT64_MAX;

    power_meter_read(meter, &reading);
    reading.power_uw = is_known ? (int64_t)mean_uw : VALUE_UNKNOWN;
    store(power, meter, is_known ? &reading : NULL, TRACE_DUE, before_ns);
}

static uint64_t read_power(void *trace, enum trace_moment moment, uint64_t now_ns)
{
    struct power *power = trace;
    const uint32_t interval_ms = power->host->settings->power_interval_ms;

    for (size_t i = 0; i < power->meters.list.count; i++) {
        struct power_meter *meter = &power->meters.list.items[i];
        struct power_reading reading;

        if (meter->fds[METER_SPENT_ENERGY] < 0) {
            store(power, meter, power_meter_read(meter, &reading) ? &reading : NULL, moment,
                  now_ns);
            continue;
        }
        if (moment == TRACE_FIRST || trace_rate_is_due(interval_ms, meter->spent_at_ns, now_ns))
            read_spent_energy(power, meter, now_ns);
        if (meter->is_stored)
            store(power, meter, &meter->stored, moment, now_ns);
    }
    return trace_next_ns(power->host, interval_ms, now_ns);
}

static void close_power(void *trace)
{
    struct power *power = trace;

    power_meters_deinit(&power->meters);
    free(power);
}

static void *open_power(const struct trace_host *host, bool *fatal, struct error *err)
{
    struct power *power = trace_allocate(sizeof *power, fatal, err);

    if (!power)
        return NULL;
    power->host = host;
    power_meters_find(&power->meters, host->root);
    if (power->meters.out_of_memory) {
        error_no_memory(err);
    } else if (power->meters.list.count > 0) {
        if (power->meters.some_were_denied)
            journal_notice(host->journal, "some power meters may not be read; run as root");
        return power;
    } else if (power->meters.some_were_denied) {
        error_set(err, "the power meters may not be read; run as root");
    } else {
        error_set(err, "/sys/class has no meter in power_supply, hwmon or powercap; load its "
                       "driver, or name its file with --counter");
    }
    close_power(power);
    return NULL;
}

static void describe_power(const void *trace, char *out, size_t size)
{
    const struct power *power = trace;

    for (size_t i = 0; i < power->meters.list.count; i++)
        text_append(out, size, "%s%s", i > 0 ? ", " : "", power->meters.list.items[i].name);
}

static bool wants_power(const struct settings *settings)
{
    return settings->power;
}

const struct trace_ops power_trace = {
    .name = "power",
    .is_wanted = wants_power,
    .open = open_power,
    .read = read_power,
    .close = close_power,
    .describe = describe_power,
    .is_paced = true,
};

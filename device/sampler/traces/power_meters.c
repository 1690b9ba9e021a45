#include "device/sampler/traces/power_meters.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"

enum {
    MICRO_PER_MILLI = 1000,
    MOST_HWMON_CHANNELS = 32
};

static struct power_meter blank_meter(void)
{
    struct power_meter meter = {
        .scale = 1,
        .nominal_voltage_uv = VALUE_UNKNOWN,
        .full_charge_uah = VALUE_UNKNOWN,
        .energy_range_uj = VALUE_UNKNOWN,
        .spent_uj = VALUE_UNKNOWN,
    };

    for (size_t i = 0; i < METER_FILES; i++)
        meter.fds[i] = -1;
    return meter;
}

static void close_meter(struct power_meter *meter)
{
    for (size_t i = 0; i < METER_FILES; i++)
        file_close(&meter->fds[i]);
}

void power_meters_deinit(struct power_meters *meters)
{
    for (size_t i = 0; i < meters->list.count; i++)
        close_meter(&meters->list.items[i]);
    ARRAY_DEINIT(&meters->list);
}

static bool tells_power(const struct power_meter *meter)
{
    return meter->fds[METER_CURRENT] >= 0 || meter->fds[METER_POWER] >= 0 ||
           meter->fds[METER_SPENT_ENERGY] >= 0;
}

/* Takes the meter's files over. Several chips of one kind are told apart by their folders. */
static void add_meter(struct power_meters *meters, struct power_meter *meter, const char *folder)
{
    for (size_t i = 0; i < meters->list.count; i++) {
        if (strcmp(meters->list.items[i].name, meter->name) == 0)
            text_append(meter->name, sizeof meter->name, " (%s)", text_file_name(folder));
    }

    struct power_meter *slot = ARRAY_PUSH(&meters->list);
    meters->out_of_memory |= !slot;
    if (slot)
        *slot = *meter;
    else
        close_meter(meter);
}

/* Opens FOLDER/STEM+ENDING, or else the same with the other ending. */
static int open_either(struct power_meters *meters, const char *folder, const char *stem,
                       const char *ending, const char *other_ending)
{
    int fd = sensor_open("%s/%s%s", folder, stem, ending);

    if (fd < 0 && errno == ENOENT && other_ending)
        fd = sensor_open("%s/%s%s", folder, stem, other_ending);
    meters->some_were_denied |= fd < 0 && errno == EACCES;
    return fd;
}

static int64_t read_once(struct power_meters *meters, const char *folder, const char *name,
                         const char *other_name)
{
    int fd = open_either(meters, folder, "", name, other_name);
    const int64_t number = sensor_number(fd, 1);

    file_close(&fd);
    return number;
}

static int64_t charge_of(int64_t energy_uwh, int64_t voltage_uv)
{
    if (energy_uwh < 0 || energy_uwh > INT64_MAX / 1000000 || voltage_uv <= 0)
        return VALUE_UNKNOWN;
    return energy_uwh * 1000000 / voltage_uv;
}

static void add_supply(void *context, const char *folder)
{
    struct power_meters *meters = context;
    struct power_meter meter = blank_meter();
    int *fds = meter.fds;

    /* The battery of a mouse or a pen, which a reading would have to ask over the air. */
    if (strcmp(sensor_line("%s/scope", folder).text, "Device") == 0)
        return;
    fds[METER_VOLTAGE] = open_either(meters, folder, "voltage", "_now", "_avg");
    fds[METER_CURRENT] = open_either(meters, folder, "current", "_now", "_avg");
    fds[METER_POWER] = open_either(meters, folder, "power", "_now", "_avg");
    fds[METER_CHARGE] = open_either(meters, folder, "charge", "_now", "_avg");
    if (fds[METER_CHARGE] < 0)
        fds[METER_STORED_ENERGY] = open_either(meters, folder, "energy", "_now", "_avg");
    if (!tells_power(&meter) && fds[METER_VOLTAGE] < 0 && fds[METER_CHARGE] < 0) {
        close_meter(&meter);
        return;
    }
    fds[METER_STATUS] = sensor_open("%s/status", folder);
    fds[METER_PRESENT] = sensor_open("%s/present", folder);

    meter.nominal_voltage_uv = read_once(meters, folder, "voltage_min_design", "voltage_now");
    meter.full_charge_uah = read_once(meters, folder, "charge_full", "charge_full_design");
    if (meter.full_charge_uah == VALUE_UNKNOWN)
        meter.full_charge_uah =
            charge_of(read_once(meters, folder, "energy_full", "energy_full_design"),
                      meter.nominal_voltage_uv);
    text_copy(meter.name, sizeof meter.name, text_file_name(folder));
    add_meter(meters, &meter, folder);
}

/* Files of one number need not be of one rail, but their labels tell: "vin", "iin" and "pin". */
static bool is_same_rail(const char *label, const char *other)
{
    return !*label || !*other || strcmp(label + 1, other + 1) == 0;
}

static void add_hwmon_channel(struct power_meters *meters, const char *folder, unsigned number)
{
    static const struct {
        enum meter_file file;
        const char *type;
    } parts[] = {
        { METER_POWER, "power" },
        { METER_SPENT_ENERGY, "energy" },
        { METER_CURRENT, "curr" },
        { METER_VOLTAGE, "in" },
    };
    struct power_meter meter = blank_meter();
    struct sensor_text rail = { "" };

    meter.scale = MICRO_PER_MILLI;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const enum meter_file file = parts[i].file;
        char stem[16];
        if ((file == METER_SPENT_ENERGY && tells_power(&meter)) ||
            (file == METER_VOLTAGE && !tells_power(&meter)))
            continue;
        text_format(stem, sizeof stem, "%s%u", parts[i].type, number);
        const struct sensor_text label = sensor_line("%s/%s_label", folder, stem);
        if (is_same_rail(rail.text, label.text))
            meter.fds[file] = open_either(meters, folder, stem, "_input", "_average");
        if (meter.fds[file] >= 0 && !rail.text[0])
            rail = label;
    }
    if (!tells_power(&meter))
        return;
    if (!rail.text[0])
        text_format(rail.text, sizeof rail.text, "%u", number);
    text_format(meter.name, sizeof meter.name, "%.30s %.40s", sensor_line("%s/name", folder).text,
                rail.text);
    add_meter(meters, &meter, folder);
}

static void add_hwmon(void *context, const char *folder)
{
    char path[PATH_MAX];
    char parent_class[PATH_MAX];

    /* The kernel shows each supply as a chip as well. */
    text_format(path, sizeof path, "%s/device/subsystem", folder);
    if (realpath(path, parent_class) && text_ends_with(parent_class, "/power_supply"))
        return;
    for (unsigned number = 1; number <= MOST_HWMON_CHANNELS; number++)
        add_hwmon_channel(context, folder, number);
}

static void add_powercap(void *context, const char *folder)
{
    struct power_meters *meters = context;
    struct power_meter meter = blank_meter();

    meter.fds[METER_SPENT_ENERGY] = open_either(meters, folder, "", "energy_uj", NULL);
    if (meter.fds[METER_SPENT_ENERGY] < 0)
        meter.fds[METER_POWER] = open_either(meters, folder, "", "power_uw", NULL);
    if (!tells_power(&meter))
        return;
    meter.energy_range_uj = read_once(meters, folder, "max_energy_range_uj", NULL);
    text_format(meter.name, sizeof meter.name, "%.60s", sensor_line("%s/name", folder).text);
    add_meter(meters, &meter, folder);
}

/* A charger with nothing plugged in, or an empty battery bay, has the files and no power. */
static bool some_meter_gives_power(const struct power_meters *meters)
{
    struct power_reading now;

    for (size_t i = 0; i < meters->list.count; i++) {
        if (power_meter_read(&meters->list.items[i], &now) &&
            (now.power_uw > 0 || (now.current_ua != VALUE_UNKNOWN && now.current_ua != 0)))
            return true;
    }
    return false;
}

void power_meters_find(struct power_meters *meters, const char *root)
{
    sensor_visit(root, "/sys/class/power_supply", "", add_supply, meters);
    if (some_meter_gives_power(meters))
        return;
    sensor_visit(root, "/sys/class/hwmon", "hwmon", add_hwmon, meters);
    sensor_visit(root, "/sys/class/powercap", "", add_powercap, meters);
}

bool power_meter_read(const struct power_meter *meter, struct power_reading *out)
{
    const int *fds = meter->fds;

    *out = (struct power_reading){
        .voltage_uv = sensor_number(fds[METER_VOLTAGE], meter->scale),
        .current_ua = sensor_number(fds[METER_CURRENT], meter->scale),
        .power_uw = sensor_number(fds[METER_POWER], 1),
        .charge_uah = sensor_number(fds[METER_CHARGE], 1),
    };
    if (out->charge_uah == VALUE_UNKNOWN)
        out->charge_uah =
            charge_of(sensor_number(fds[METER_STORED_ENERGY], 1), meter->nominal_voltage_uv);
    sensor_read(fds[METER_STATUS], out->status, sizeof out->status);
    out->status[strcspn(out->status, "\n")] = '\0';

    /* The ABI has a discharge negative, but ACPI and several other drivers give its size. */
    if (out->current_ua > 0 && strcmp(out->status, "Discharging") == 0)
        out->current_ua = -out->current_ua;
    if (out->power_uw != VALUE_UNKNOWN)
        out->power_uw = llabs(out->power_uw);
    return sensor_number(fds[METER_PRESENT], 1) != 0 &&
           (out->voltage_uv != VALUE_UNKNOWN || out->current_ua != VALUE_UNKNOWN ||
            out->power_uw != VALUE_UNKNOWN || out->charge_uah != VALUE_UNKNOWN);
}

/* The frequencies of CPUs and of other devices, and temperatures. */
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "device/sampler/traces/counter_source.h"
#include "device/sampler/traces/sensor.h"

enum {
    MOST_HWMON_CHANNELS = 32
};

struct sensor_kind {
    const char *quantity;
    const char *unit;
    uint32_t decimals; /* between the kernel's unit and ours */
};

static const struct sensor_kind cpu_kilohertz = { "frequency", "MHz", 3 };
static const struct sensor_kind device_hertz = { "frequency", "MHz", 6 };
static const struct sensor_kind millidegrees = { "temperature", "C", 3 };

struct sensor {
    char name[SENSOR_NAME_BYTES];
    const struct sensor_kind *kind;
    int fd;
};

struct sensors {
    ARRAY(struct sensor) list;
    bool out_of_memory;
};

/* Takes `fd` over. Several sensors of one name are told apart by their folders. */
static void add_sensor(struct sensors *sensors, int fd, const struct sensor_kind *kind,
                       const char *subject, const char *folder)
{
    struct sensor *sensor = fd < 0 ? NULL : ARRAY_PUSH(&sensors->list);

    if (!sensor) {
        sensors->out_of_memory |= fd >= 0;
        file_close(&fd);
        return;
    }
    *sensor = (struct sensor){ .kind = kind, .fd = fd };
    text_format(sensor->name, sizeof sensor->name, "%.60s %s", subject, kind->quantity);
    for (const struct sensor *other = sensors->list.items; other < sensor; other++) {
        if (strcmp(other->name, sensor->name) == 0)
            text_append(sensor->name, sizeof sensor->name, " (%s)", text_file_name(folder));
    }
}

/* A policy is the CPUs that share a clock, and has the number of the first. */
static void add_cpu_policy(void *context, const char *folder)
{
    char subject[32];

    text_format(subject, sizeof subject, "cpu%s", text_file_name(folder) + strlen("policy"));
    add_sensor(context, sensor_open("%s/scaling_cur_freq", folder), &cpu_kilohertz, subject,
               folder);
}

static void add_devfreq(void *context, const char *folder)
{
    add_sensor(context, sensor_open("%s/cur_freq", folder), &device_hertz, text_file_name(folder),
               folder);
}

static void add_thermal_zone(void *context, const char *folder)
{
    add_sensor(context, sensor_open("%s/temp", folder), &millidegrees,
               sensor_line("%s/type", folder).text, folder);
}

static void add_hwmon(void *context, const char *folder)
{
    const struct sensor_text chip = sensor_line("%s/name", folder);

    /* Asking a disk for its temperature keeps it awake. */
    if (strcmp(chip.text, "drivetemp") == 0 || strcmp(chip.text, "nvme") == 0)
        return;
    for (unsigned number = 1; number <= MOST_HWMON_CHANNELS; number++) {
        const int fd = sensor_open("%s/temp%u_input", folder, number);
        char subject[SENSOR_NAME_BYTES];
        if (fd < 0)
            continue;

        struct sensor_text label = sensor_line("%s/temp%u_label", folder, number);
        if (!label.text[0])
            text_format(label.text, sizeof label.text, "%u", number);
        text_format(subject, sizeof subject, "%s %s", chip.text, label.text);
        add_sensor(context, fd, &millidegrees, subject, folder);
    }
}

static size_t count_of_kind(const struct sensors *sensors, const struct sensor_kind *kind)
{
    size_t count = 0;

    for (size_t i = 0; i < sensors->list.count; i++)
        count += sensors->list.items[i].kind == kind;
    return count;
}

static int open_sensors(void *state, const struct trace_host *host, struct error *err)
{
    struct sensors *sensors = state;

    if (!host->settings->counters)
        return 0;
    sensor_visit(host->root, "/sys/devices/system/cpu/cpufreq", "policy", add_cpu_policy, sensors);
    sensor_visit(host->root, "/sys/class/devfreq", "", add_devfreq, sensors);
    sensor_visit(host->root, "/sys/class/thermal", "thermal_zone", add_thermal_zone, sensors);
    /* Where there are zones, hwmon mostly repeats them. */
    if (count_of_kind(sensors, &millidegrees) == 0)
        sensor_visit(host->root, "/sys/class/hwmon", "hwmon", add_hwmon, sensors);
    return sensors->out_of_memory ? error_no_memory(err) : sensors->list.count > 0;
}

static void read_sensors(void *state, struct counter_table *table, uint64_t now_ns)
{
    const struct sensors *sensors = state;

    for (size_t i = 0; i < sensors->list.count; i++) {
        const struct sensor *sensor = &sensors->list.items[i];
        counter_table_set(table, (struct record_counter){
                                     .time_ns = now_ns,
                                     .name = sensor->name,
                                     .unit = sensor->kind->unit,
                                     .value = sensor_number(sensor->fd, 1),
                                     .decimals = sensor->kind->decimals,
                                 });
    }
}

static void close_sensors(void *state)
{
    struct sensors *sensors = state;

    for (size_t i = 0; i < sensors->list.count; i++)
        file_close(&sensors->list.items[i].fd);
    ARRAY_DEINIT(&sensors->list);
}

static void describe_sensors(const void *state, char *out, size_t size)
{
    text_append(out, size, "CPU clocks (%zu), device clocks (%zu), temperatures (%zu)",
                count_of_kind(state, &cpu_kilohertz), count_of_kind(state, &device_hertz),
                count_of_kind(state, &millidegrees));
}

const struct counter_source sensor_counters = {
    sizeof(struct sensors), open_sensors, read_sensors, close_sensors, describe_sensors,
};

/* The rows of the settings table. A new setting is a field of struct settings and a row here. */
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/prefix.h"
#include "base/serial.h"
#include "base/tcp_address.h"
#include "device/settings/count_pattern.h"
#include "device/settings/preset.h"
#include "device/settings/settings.h"
#include "device/settings/snapshot_trigger.h"

#define AT(field) offsetof(struct settings, field)

#define TRACE(key, field, menu_label, start, text)                                                 \
    {                                                                                              \
        .name = (key), .label = (menu_label), .help = (text), .initial = (start),                  \
        .type = SETTING_SWITCH, .page = PAGE_TRACING, .offset = AT(field)                          \
    }

#define TRACE_INTERVAL(key, field, menu_label, start, text)                                        \
    {                                                                                              \
        .name = (key), .label = (menu_label), .placeholder = "MS", .help = (text),                 \
        .initial = (start), .type = SETTING_NUMBER, .page = PAGE_ADVANCED, .offset = AT(field),    \
        .min = 1, .max = 3600000                                                                   \
    }

#define PRESET_TRACES(key, field, menu_label, start)                                               \
    {                                                                                              \
        .name = "preset-" key, .label = (menu_label), .placeholder = "LIST",                       \
        .help = "The traces that this preset turns on", .initial = (start), .type = SETTING_TEXT,  \
        .page = PAGE_ADVANCED, .offset = AT(field), .check = preset_check_traces                   \
    }

static const char *const preset_choices[] = {
    [PRESET_NONE] = "none",
    [PRESET_SNAPSHOT] = "snapshot",
    [PRESET_MEMORY] = "memory",
    [PRESET_COVERAGE] = "coverage",
    NULL,
};

static const char *const sampler_choices[] = {
    [SAMPLER_AUTO] = "auto",
    [SAMPLER_PERF] = "perf",
    [SAMPLER_PTRACE] = "ptrace",
    NULL,
};

static int check_pids(const char *text, struct error *err)
{
    uint32_t pids[SETTINGS_MOST_PIDS];

    if (*text && settings_parse_pids(text, pids) == 0)
        return error_set(err, "pid '%s' is not valid; give up to %d process numbers, as in 412,587",
                         text, SETTINGS_MOST_PIDS);
    return 0;
}

static int check_counter(const char *text, struct error *err)
{
    const char *equals = strchr(text, '=');

    if (!equals || equals == text || equals[1] == '\0')
        return error_set(err, "counter '%s' is not valid; give NAME=FILE", text);
    return 0;
}

static int check_count(const char *text, struct error *err)
{
    struct count_pattern pattern;

    return count_pattern_parse(text, &pattern, err);
}

static int check_port(const char *text, struct error *err)
{
    struct tcp_addresses addresses;

    if (!tcp_address_is_meant(text))
        return 0;
    if (tcp_address_parse(text, &addresses, err) < 0)
        return error_prefix(err, "port");
    if (tcp_address_port(&addresses.items[0]) == 0)
        return error_set(err, "port '%s' is not valid; give a port number from 1 to 65535", text);
    return 0;
}

static int check_baud(const char *text, struct error *err)
{
    uint32_t baud = 0;

    return strcmp(text, "0") == 0 ? 0 : serial_parse_baud(text, &baud, err);
}

static int check_trigger(const char *text, struct error *err)
{
    struct snapshot_trigger trigger;

    return snapshot_trigger_parse(text, &trigger, err);
}

static const struct setting table[] = {
    {
        .name = "pid",
        .label = "Process ids",
        .placeholder = "PID[,PID]",
        .help = "Record these processes instead of the whole system",
        .initial = "",
        .type = SETTING_TEXT,
        .page = PAGE_TARGET,
        .offset = AT(pids),
        .check = check_pids,
    },
    {
        .name = "process",
        .label = "Process name",
        .placeholder = "NAME",
        .help = "Record the processes of this name, or wait for one",
        .initial = "",
        .type = SETTING_TEXT,
        .page = PAGE_TARGET,
        .offset = AT(process),
    },
    {
        .name = "launch",
        .label = "Launch",
        .placeholder = "COMMAND",
        .help = "Start this in the background, and record it",
        .initial = "",
        .type = SETTING_TEXT,
        .page = PAGE_TARGET,
        .offset = AT(launch),
    },
    {
        .name = "preset",
        .label = "Preset",
        .placeholder = "NAME",
        .help = "Traces for a purpose: snapshot, memory or coverage",
        .initial = "none",
        .type = SETTING_CHOICE,
        .page = PAGE_TRACING,
        .offset = AT(preset),
        .choices = preset_choices,
    },
    {
        .name = "interval",
        .label = "Interval (ms)",
        .placeholder = "MS",
        .help = "Milliseconds between samples, 1 to 10000",
        .initial = "1",
        .type = SETTING_NUMBER,
        .page = PAGE_TRACING,
        .offset = AT(interval_ms),
        .min = 1,
        .max = 10000,
    },
    TRACE("binaries", binaries, "Dynamic binaries", "on", "Record which binary is mapped where"),
    TRACE("calls", calls, "Function calls", "off", "Record the call stack of each sample"),
    TRACE("off-cpu", off_cpu, "Off-CPU time", "off", "Record where and how long threads wait"),
    TRACE("memory", memory, "Memory", "off", "Record the memory of processes and the system"),
    TRACE("priority", priority, "Thread priority", "off", "Record each thread's priority"),
    TRACE("power", power, "Power", "off", "Record voltage, current and charge"),
    TRACE("buttons", buttons, "Buttons and touch", "off", "Record key presses and touches"),
    TRACE("counters", counters, "Counters", "off",
          "Record frequency, temperature, interrupts and GPU"),
    TRACE("heap", heap, "Heap and leaks", "off", "Record a command's allocations and leaks"),
    TRACE("instrument", instrument, "Exact calls", "off",
          "Time every call in -finstrument-functions code"),
    TRACE("coverage", coverage, "Coverage", "off", "Record which instrumented functions run"),
    {
        .name = "count",
        .label = "Count calls",
        .placeholder = "PATTERN",
        .help = "Count BINARY:FUNCTION or syscall:NAME; repeatable",
        .initial = "",
        .type = SETTING_LIST,
        .page = PAGE_TRACING,
        .offset = AT(count_list),
        .check = check_count,
    },
    {
        .name = "prefix",
        .label = "File prefix",
        .placeholder = "TEXT",
        .help = "Start of the file name; # becomes the next number",
        .initial = PREFIX_DEFAULT,
        .type = SETTING_TEXT,
        .page = PAGE_OUTPUT,
        .offset = AT(prefix),
        .check = prefix_check,
    },
    {
        .name = "dir",
        .label = "Folder",
        .placeholder = "DIR",
        .help = "Folder for recordings, if not the current one",
        .initial = "",
        .type = SETTING_TEXT,
        .page = PAGE_OUTPUT,
        .is_path = true,
        .offset = AT(dir),
    },
    {
        .name = "port",
        .label = "Debug port",
        .placeholder = "PORT",
        .help = "Stream to a DEVICE, tcp:HOST:PORT or -, not to a file",
        .initial = "",
        .type = SETTING_TEXT,
        .page = PAGE_OUTPUT,
        .offset = AT(port),
        .check = check_port,
    },
    {
        .name = "baud",
        .label = "Port speed",
        .placeholder = "N",
        .help = "Speed of a serial port; 0 chooses by itself",
        .initial = "0",
        .type = SETTING_NUMBER,
        .page = PAGE_OUTPUT,
        .offset = AT(baud),
        .max = UINT32_MAX,
        .check = check_baud,
    },
    {
        .name = "keep",
        .label = "Keep only last",
        .placeholder = "TIME",
        .help = "Hold only this long, until a snapshot writes it",
        .initial = "off",
        .type = SETTING_TIME,
        .page = PAGE_OUTPUT,
        .offset = AT(keep_ns),
        .min = NS_PER_MS,
    },
    {
        .name = "snapshot-on",
        .label = "Snapshot on",
        .placeholder = "WHEN",
        .help = "Take a snapshot on a KEY or load>PERCENT; repeatable",
        .initial = "",
        .type = SETTING_LIST,
        .page = PAGE_OUTPUT,
        .offset = AT(snapshot_on),
        .check = check_trigger,
    },
    {
        .name = "duration",
        .label = "Stop after",
        .placeholder = "TIME",
        .help = "Stop after this long: 250ms, 5s, 2m",
        .initial = "off",
        .type = SETTING_TIME,
        .page = PAGE_OUTPUT,
        .offset = AT(duration_ns),
        .min = NS_PER_MS,
    },
    {
        .name = "max-size",
        .label = "Stop at size",
        .placeholder = "SIZE",
        .help = "Stop before the file outgrows this: 500K, 20M",
        .initial = "off",
        .type = SETTING_SIZE,
        .page = PAGE_OUTPUT,
        .offset = AT(max_size_bytes),
        .min = 2048,
    },
    TRACE_INTERVAL("memory-interval", memory_interval_ms, "Memory every (ms)", "250",
                   "Milliseconds between memory readings"),
    TRACE_INTERVAL("priority-interval", priority_interval_ms, "Priority every (ms)", "3000",
                   "Milliseconds between priority readings"),
    TRACE_INTERVAL("power-interval", power_interval_ms, "Power every (ms)", "250",
                   "Milliseconds between power readings"),
    TRACE_INTERVAL("counter-interval", counter_interval_ms, "Counters every (ms)", "250",
                   "Milliseconds between counter readings"),
    {
        .name = "counter",
        .label = "Own counters",
        .placeholder = "NAME=FILE",
        .help = "Record the number in this file; repeatable",
        .initial = "",
        .type = SETTING_LIST,
        .page = PAGE_ADVANCED,
        .is_path = true,
        .offset = AT(counter_list),
        .check = check_counter,
    },
    {
        .name = "log",
        .label = "Logs",
        .placeholder = "FILE",
        .help = "Turn this log's new lines into marks; repeatable",
        .initial = "",
        .type = SETTING_LIST,
        .page = PAGE_ADVANCED,
        .is_path = true,
        .offset = AT(log_list),
    },
    {
        .name = "key-names",
        .label = "Name typed keys",
        .help = "Store which letter and digit keys were pressed",
        .initial = "off",
        .type = SETTING_SWITCH,
        .page = PAGE_ADVANCED,
        .offset = AT(key_names),
    },
    {
        .name = "unwind-dir",
        .label = "Unwind rules",
        .placeholder = "DIR",
        .help = "Folder of rule files from piview mksym",
        .initial = "",
        .type = SETTING_TEXT,
        .page = PAGE_ADVANCED,
        .is_path = true,
        .offset = AT(unwind_dir),
    },
    {
        .name = "sampler",
        .label = "Sampler",
        .placeholder = "KIND",
        .help = "auto, perf or ptrace",
        .initial = "auto",
        .type = SETTING_CHOICE,
        .page = PAGE_ADVANCED,
        .offset = AT(sampler),
        .choices = sampler_choices,
    },
    {
        .name = "repeat",
        .label = "Repeats of run",
        .placeholder = "N",
        .help = "Have run record its command this many times",
        .initial = "1",
        .type = SETTING_NUMBER,
        .page = PAGE_ADVANCED,
        .offset = AT(repeat),
        .min = 1,
        .max = 10000,
    },
    PRESET_TRACES("snapshot", preset_snapshot, "Snapshot preset", "binaries calls"),
    PRESET_TRACES("memory", preset_memory, "Memory preset", "binaries memory heap"),
    PRESET_TRACES("coverage", preset_coverage, "Coverage preset", "binaries coverage"),
};

size_t settings_count(void)
{
    return COUNT_OF(table);
}

const struct setting *settings_at(size_t index)
{
    return &table[index];
}

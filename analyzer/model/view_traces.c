/* The views that list what the slower traces stored. */
#include <stdlib.h>

#include "analyzer/model/labels.h"
#include "analyzer/model/matcher.h"
#include "analyzer/model/view_parts.h"
#include "base/clock.h"

static const struct column time_column[] = { { "time_s", "Time (s)", COLUMN_SECONDS, false } };

/* One trace of values. Its rows are the time, its own columns and the phase. */
struct trace_table {
    enum record_type type;
    bool of_processes, of_threads;
    const struct column *columns;
    size_t column_count;
    void (*put)(struct table *table, const struct reading *reading);
};

static void put_known(struct table *table, int64_t value)
{
    if (value == VALUE_UNKNOWN)
        table_put_empty(table);
    else
        table_put_integer(table, value);
}

static void add_reading(struct table *table, struct profile *profile,
                        const struct trace_table *trace, const struct reading *reading,
                        uint64_t from_ns)
{
    static const char *const phases[] = { "first", "changed", "changed", "last", "gone" };
    const uint64_t time_ns = MAX_OF(reading->time_ns, from_ns);

    table_add_row(table, time_ns);
    table_put_seconds(table, time_ns);
    if (trace->of_threads) {
        view_put_key(table, profile, BY_PROCESS, profile_thread(profile, reading->owner)->process);
        view_put_key(table, profile, BY_THREAD, reading->owner);
    } else if (trace->of_processes) {
        view_put_key(table, profile, BY_PROCESS, reading->owner);
    }
    trace->put(table, reading);
    table_put_text(table, reading->time_ns < from_ns ? "held" : phases[reading->phase]);
}

static bool reading_passes(struct matcher *matcher, const struct trace_table *trace,
                           const struct reading *reading)
{
    if (reading->type != trace->type)
        return false;
    if (trace->of_threads)
        return matcher_passes(matcher, BY_THREAD, reading->owner);
    return !trace->of_processes || matcher_passes(matcher, BY_PROCESS, reading->owner);
}

static int compare_readings(const void *left, const void *right, void *context)
{
    const struct reading *readings = context;
    const size_t a = *(const size_t *)left;
    const size_t b = *(const size_t *)right;

    if (readings[a].time_ns != readings[b].time_ns)
        return readings[a].time_ns < readings[b].time_ns ? -1 : 1;
    return a < b ? -1 : a > b;
}

/* Only changes are stored, so a stretch of time starts with the values that hold then. */
static size_t pick_readings(const struct view_request *request, const struct trace_table *trace,
                            size_t *picked, bool *settled)
{
    const struct trace_store *traces = &request->profile->traces;
    const struct view_times times = view_times(request);
    struct matcher matcher = { .profile = request->profile, .filter = request->filter };
    size_t count = 0;

    for (size_t i = traces->readings.count; i-- > 0;) {
        const struct reading *reading = &traces->readings.items[i];
        if (!reading_passes(&matcher, trace, reading))
            continue;
        const bool holds = reading->time_ns < times.from_ns && !settled[reading->subject] &&
                           reading->phase != PHASE_GONE && reading->phase != PHASE_LAST &&
                           times.from_ns < request->profile->totals.to_ns;
        settled[reading->subject] |= reading->time_ns <= times.from_ns;
        if (holds || view_times_hold(times, reading->time_ns))
            picked[count++] = i;
    }
    matcher_deinit(&matcher);
    qsort_r(picked, count, sizeof *picked, compare_readings, traces->readings.items);
    return count;
}

static void list_readings(struct table *table, const struct view_request *request,
                          const struct trace_table *trace)
{
    static const struct column phase[] = { { "phase", "Phase", COLUMN_TEXT, false } };
    const struct trace_store *traces = &request->profile->traces;
    size_t *picked = calloc(traces->readings.count + 1, sizeof *picked);
    bool *settled = calloc(traces->subject_states.count + 1, sizeof *settled);
    const size_t count = picked && settled ? pick_readings(request, trace, picked, settled) : 0;

    table->failed |= !picked || !settled;
    VIEW_ADD_COLUMNS(table, time_column);
    if (trace->of_processes)
        view_add_key_columns(table, BY_PROCESS);
    if (trace->of_threads)
        view_add_key_columns(table, BY_THREAD);
    table_add_columns(table, trace->columns, trace->column_count);
    VIEW_ADD_COLUMNS(table, phase);
    for (size_t i = 0; i < count; i++)
        add_reading(table, request->profile, trace, &traces->readings.items[picked[i]],
                    request->filter->from_ns);
    free(picked);
    free(settled);
}

static void put_priority(struct table *table, const struct reading *reading)
{
    /* By the kernel's numbers, which are the same on every processor. */
    static const char *const policies[] = {
        "SCHED_OTHER", "SCHED_FIFO", "SCHED_RR",       "SCHED_BATCH",
        "SCHED_ISO",   "SCHED_IDLE", "SCHED_DEADLINE", "SCHED_EXT",
    };
    const struct record_priority *priority = &reading->priority;

    if (priority->policy < COUNT_OF(policies))
        table_put_text(table, policies[priority->policy]);
    else if (priority->policy == POLICY_SYMBIAN)
        table_put_text(table, "symbian");
    else
        table_put_format(table, "policy %u", (unsigned)priority->policy);
    put_known(table, priority->priority);
    put_known(table, priority->policy == POLICY_SYMBIAN ? VALUE_UNKNOWN : priority->nice);
}

void view_priority(struct table *table, const struct view_request *request)
{
    static const struct column columns[] = {
        { "policy", "Policy", COLUMN_TEXT, false },
        { "priority", "Priority", COLUMN_ID, false },
        { "nice", "Nice", COLUMN_ID, false },
    };
    static const struct trace_table trace = { RECORD_PRIORITY,   true,        true, columns,
                                              COUNT_OF(columns), put_priority };

    list_readings(table, request, &trace);
}

static void put_memory(struct table *table, const struct reading *reading)
{
    table_put_unsigned(table, reading->memory.rss_bytes);
    table_put_unsigned(table, reading->memory.heap_bytes);
    table_put_unsigned(table, reading->memory.stack_bytes);
}

void view_memory(struct table *table, const struct view_request *request)
{
    static const struct column columns[] = {
        { "rss_bytes", "Resident", COLUMN_BYTES, false },
        { "heap_bytes", "Heap", COLUMN_BYTES, false },
        { "stack_bytes", "Stack", COLUMN_BYTES, false },
    };
    static const struct trace_table trace = { RECORD_MEMORY,     true,      false, columns,
                                              COUNT_OF(columns), put_memory };

    list_readings(table, request, &trace);
}

static void put_region(struct table *table, const struct reading *reading)
{
    table_put_text(table, reading->region.kind);
    table_put_text(table, reading->region.name);
    if (reading->region.object == 0 && !*reading->region.name)
        table_put_empty(table);
    else
        table_put_unsigned(table, reading->region.object);
    table_put_unsigned(table, reading->region.size_bytes);
    put_known(table, reading->region.resident_bytes);
    table_put_unsigned(table, reading->region.count);
}

void view_regions(struct table *table, const struct view_request *request)
{
    static const struct column columns[] = {
        { "kind", "Kind", COLUMN_TEXT, false },
        { "name", "Name", COLUMN_TEXT, false },
        { "object", "Object", COLUMN_ID, true },
        { "size_bytes", "Size", COLUMN_BYTES, false },
        { "resident_bytes", "Resident", COLUMN_BYTES, false },
        { "count", "Count", COLUMN_NUMBER, false },
    };
    static const struct trace_table trace = { RECORD_REGION,     true,      false, columns,
                                              COUNT_OF(columns), put_region };

    list_readings(table, request, &trace);
}

static void put_system_memory(struct table *table, const struct reading *reading)
{
    const struct record_system_memory *memory = &reading->system_memory;

    table_put_unsigned(table, memory->used_bytes);
    table_put_unsigned(table, memory->free_bytes);
    table_put_unsigned(table, memory->used_bytes + memory->free_bytes);
}

void view_system_memory(struct table *table, const struct view_request *request)
{
    static const struct column columns[] = {
        { "used_bytes", "Used", COLUMN_BYTES, false },
        { "free_bytes", "Free", COLUMN_BYTES, false },
        { "total_bytes", "Total", COLUMN_BYTES, false },
    };
    static const struct trace_table trace = {
        RECORD_SYSTEM_MEMORY, false, false, columns, COUNT_OF(columns), put_system_memory
    };

    list_readings(table, request, &trace);
}

static void put_power(struct table *table, const struct reading *reading)
{
    const struct record_power *power = &reading->power;

    table_put_text(table, power->supply);
    table_put_real(table, reading_power_mw(power));
    table_put_real(table, reading_milli(power->voltage_uv));
    table_put_real(table, reading_milli(power->current_ua));
    table_put_real(table, reading_milli(power->charge_uah));
    table_put_real(table, reading_milli(power->full_charge_uah));
    table_put_text(table, power->status);
}

void view_power(struct table *table, const struct view_request *request)
{
    static const struct column columns[] = {
        { "supply", "Supply", COLUMN_TEXT, false },
        { "power_mw", "mW", COLUMN_REAL, false },
        { "voltage_mv", "mV", COLUMN_REAL, false },
        { "current_ma", "mA", COLUMN_REAL, false },
        { "charge_mah", "mAh", COLUMN_REAL, false },
        { "full_charge_mah", "Full mAh", COLUMN_REAL, true },
        { "status", "Status", COLUMN_TEXT, false },
    };
    static const struct trace_table trace = { RECORD_POWER,      false,    false, columns,
                                              COUNT_OF(columns), put_power };

    list_readings(table, request, &trace);
}

static void put_counter(struct table *table, const struct reading *reading)
{
    table_put_text(table, reading->counter.name);
    if (reading->counter.decimals == 0)
        table_put_integer(table, reading->counter.value);
    else
        table_put_real(table, reading_counter_value(&reading->counter));
    table_put_text(table, reading->counter.unit);
}

void view_counters(struct table *table, const struct view_request *request)
{
    static const struct column columns[] = {
        { "counter", "Counter", COLUMN_TEXT, false },
        { "value", "Value", COLUMN_REAL, false },
        { "unit", "Unit", COLUMN_TEXT, false },
    };
    static const struct trace_table trace = { RECORD_COUNTER,    false,      false, columns,
                                              COUNT_OF(columns), put_counter };

    list_readings(table, request, &trace);
}

static void list_events(struct table *table, const struct view_request *request,
                        enum event_kind kind, void (*put)(struct table *, const struct event *))
{
    static const struct column users_columns[] = {
        { "label", "Label", COLUMN_TEXT, false },
        { "comment", "Comment", COLUMN_TEXT, false },
    };
    const struct view_times times = view_times(request);
    size_t count = 0;
    const struct event *events = profile_events(request->profile, &count);

    VIEW_ADD_COLUMNS(table, users_columns);
    for (size_t i = 0; i < count; i++) {
        const struct event *event = &events[i];
        if (event->kind != kind || !view_times_hold(times, event->time_ns))
            continue;
        table_add_row(table, i);
        table_put_seconds(table, event->time_ns);
        put(table, event);
        table_put_text(table, event->label == event->name ? "" : event->label);
        table_put_text(table, event->comment);
    }
}

static void put_button(struct table *table, const struct event *event)
{
    table_put_text(table, event_action_name(event));
    table_put_text(table, event->name);
    table_put_unsigned(table, event->code);
    put_known(table, event->x);
    put_known(table, event->y);
    table_put_text(table, event->source);
}

void view_buttons(struct table *table, const struct view_request *request)
{
    static const struct column columns[] = {
        { "action", "Action", COLUMN_TEXT, false },
        { "key", "Key", COLUMN_TEXT, false },
        { "code", "Code", COLUMN_ID, false },
        { "x", "X", COLUMN_ID, false },
        { "y", "Y", COLUMN_ID, false },
        { "device", "Device", COLUMN_TEXT, false },
    };

    VIEW_ADD_COLUMNS(table, time_column);
    VIEW_ADD_COLUMNS(table, columns);
    list_events(table, request, EVENT_BUTTON, put_button);
}

static void put_mark(struct table *table, const struct event *event)
{
    table_put_text(table, event->source);
    put_known(table, event->pid != 0 ? (int64_t)event->pid : VALUE_UNKNOWN);
    table_put_text(table, event->name);
}

void view_marks(struct table *table, const struct view_request *request)
{
    static const struct column columns[] = {
        { "source", "Source", COLUMN_TEXT, false },
        { "pid", "PID", COLUMN_ID, false },
        { "text", "Text", COLUMN_TEXT, false },
    };

    VIEW_ADD_COLUMNS(table, time_column);
    VIEW_ADD_COLUMNS(table, columns);
    list_events(table, request, EVENT_MARK, put_mark);
}

static void add_map(struct table *table, struct profile *profile, size_t index)
{
    const struct code_map *map = &profile->traces.code_maps.items[index];

    table_add_row(table, index);
    table_put_seconds(table, map->from_ns);
    if (map->to_ns == TIME_NEVER)
        table_put_empty(table);
    else
        table_put_seconds(table, map->to_ns);
    view_put_key(table, profile, BY_PROCESS, map->process);
    table_put_unsigned(table, map->start);
    table_put_unsigned(table, map->length);
    table_put_unsigned(table, map->offset);
    view_put_key(table, profile, BY_BINARY, map->binary);
    table_put_format(table, "%s", identity_hex(&map->identity).text);
}

void view_maps(struct table *table, const struct view_request *request)
{
    static const struct column end[] = { { "end_s", "Until (s)", COLUMN_SECONDS, false } };
    static const struct column place[] = {
        { "address", "Address", COLUMN_ADDRESS, false },
        { "size_bytes", "Size", COLUMN_BYTES, false },
        { "offset", "Offset", COLUMN_ADDRESS, true },
    };
    static const struct column identity[] = { { "identity", "Identity", COLUMN_TEXT, true } };
    struct profile *profile = request->profile;
    struct matcher matcher = { .profile = profile, .filter = request->filter };
    const struct view_times times = view_times(request);

    VIEW_ADD_COLUMNS(table, time_column);
    VIEW_ADD_COLUMNS(table, end);
    view_add_key_columns(table, BY_PROCESS);
    VIEW_ADD_COLUMNS(table, place);
    view_add_key_columns(table, BY_BINARY);
    VIEW_ADD_COLUMNS(table, identity);
    for (size_t i = 0; i < profile->traces.code_maps.count; i++) {
        const struct code_map *map = &profile->traces.code_maps.items[i];
        const uint64_t exit_ns =
            map->process == ID_NONE ? TIME_NEVER : profile_process(profile, map->process)->exit_ns;
        if (map->from_ns < times.to_ns && MIN_OF(map->to_ns, exit_ns) >= times.from_ns &&
            matcher_passes(&matcher, BY_PROCESS, map->process) &&
            matcher_passes(&matcher, BY_BINARY, map->binary))
            add_map(table, profile, i);
    }
    table_sort(table, 0, false);
    matcher_deinit(&matcher);
}

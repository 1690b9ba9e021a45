#include "analyzer/model/trace_store.h"

#include <math.h>

#include "analyzer/model/intake.h"

void trace_store_deinit(struct trace_store *traces)
{
    for (size_t i = 0; i < traces->series.count; i++)
        ARRAY_DEINIT(&traces->series.items[i].points);
    ARRAY_DEINIT(&traces->series);
    ARRAY_DEINIT(&traces->readings);
    ARRAY_DEINIT(&traces->subject_states);
    ARRAY_DEINIT(&traces->stored_events);
    ARRAY_DEINIT(&traces->events);
    ARRAY_DEINIT(&traces->key_mappings);
    ARRAY_DEINIT(&traces->labels);
    ARRAY_DEINIT(&traces->code_maps);
    hash_map_deinit(&traces->subject_numbers);
    hash_map_deinit(&traces->series_numbers);
}

#define HASH_OF(...)                                                                               \
    hash_bytes((const uint64_t[]){ __VA_ARGS__ }, sizeof((const uint64_t[]){ __VA_ARGS__ }))

double reading_milli(int64_t micro)
{
    return micro == VALUE_UNKNOWN ? NAN : (double)micro / 1e3;
}

double reading_power_mw(const struct record_power *power)
{
    if (power->power_uw != VALUE_UNKNOWN)
        return reading_milli(power->power_uw);
    return fabs(reading_milli(power->voltage_uv) * reading_milli(power->current_ua)) / 1e3;
}

double reading_counter_value(const struct record_counter *counter)
{
    return (double)counter->value / pow(10, counter->decimals);
}

/* A priority stays with a thread through its renames. */
static uint64_t task_of(const struct profile *profile, uint32_t thread)
{
    return (uint64_t)profile_thread(profile, thread)->process << 32 |
           profile_thread(profile, thread)->tid;
}

static uint64_t series_key(const struct profile *profile, enum series_kind kind, uint32_t owner,
                           const char *name)
{
    if (kind == SERIES_PRIORITY)
        return task_of(profile, owner);
    return owner != ID_NONE ? owner : (uintptr_t)name;
}

const struct series *trace_store_find(const struct profile *profile, enum series_kind kind,
                                      uint32_t owner, const char *name)
{
    const uint32_t number =
        hash_map_get(&profile->traces.series_numbers, series_key(profile, kind, owner, name), kind);

    return number != 0 ? &profile->traces.series.items[number - 1] : NULL;
}

static void add_point(struct profile *profile, struct series *series, struct point point)
{
    if (series->points.count > 0)
        point.time_ns =
            MAX_OF(point.time_ns, series->points.items[series->points.count - 1].time_ns);
    (void)STORE_APPEND(profile, &series->points, point);
}

static void plot(struct profile *profile, const struct reading *reading, enum series_kind kind,
                 const char *name, const char *unit, double value)
{
    struct trace_store *traces = &profile->traces;
    const struct series fresh = {
        kind, store_raw_text(profile, name), unit, reading->owner, { 0 }
    };
    const uint64_t key = series_key(profile, kind, fresh.owner, fresh.name);
    uint32_t number = hash_map_get(&traces->series_numbers, key, kind);

    if (number == 0) {
        if (isnan(value) || !STORE_APPEND(profile, &traces->series, fresh))
            return;
        number = (uint32_t)traces->series.count;
        store_check(profile, hash_map_put(&traces->series_numbers, key, kind, number));
    }
    struct series *series = &traces->series.items[number - 1];
    add_point(profile, series, (struct point){ reading->time_ns, value });
    if (reading->phase == PHASE_GONE)
        add_point(profile, series, (struct point){ reading->time_ns, NAN });
}

/* Keeps a reading, unless it only restates what is known. Both hashes tell things apart. */
static bool keep(struct profile *profile, struct reading *reading, uint64_t subject,
                 uint64_t values)
{
    struct trace_store *traces = &profile->traces;
    const uint64_t key = HASH_OF(subject, store_newest_number(profile));
    uint32_t number = hash_map_get(&traces->subject_numbers, key, reading->type);

    if (reading->phase == PHASE_RESTATED) {
        if (number != 0 && traces->subject_states.items[number - 1] == values)
            return false;
        reading->phase = number != 0 ? PHASE_CHANGED : PHASE_FIRST;
    }
    if (number == 0) {
        if (!STORE_APPEND(profile, &traces->subject_states, 0))
            return false;
        number = (uint32_t)traces->subject_states.count;
        store_check(profile, hash_map_put(&traces->subject_numbers, key, reading->type, number));
    }
    traces->subject_states.items[number - 1] = values;
    traces->latest_ns = MAX_OF(traces->latest_ns, reading->time_ns);
    reading->subject = number - 1;
    return !profile->failed && STORE_APPEND(profile, &traces->readings, *reading);
}

static struct reading reading_at(const struct profile *profile, enum record_type type,
                                 uint64_t time_ns, uint32_t phase)
{
    return (struct reading){
        .time_ns = intake_time(profile, time_ns),
        .type = type,
        .phase = phase <= PHASE_GONE ? phase : PHASE_CHANGED,
        .owner = ID_NONE,
    };
}

static void take_priority(struct profile *profile, const struct record_priority *record)
{
    struct reading reading = reading_at(profile, RECORD_PRIORITY, record->time_ns, record->phase);

    reading.owner = intake_thread(profile, record->thread);
    reading.priority = *record;
    reading.priority.thread = NULL;
    if (reading.owner != ID_NONE &&
        keep(profile, &reading, task_of(profile, reading.owner),
             HASH_OF(record->policy, (uint64_t)record->priority, (uint64_t)record->nice)))
        plot(profile, &reading, SERIES_PRIORITY, "priority", "", (double)record->priority);
}

static void take_memory(struct profile *profile, const struct record_memory *record)
{
    struct reading reading = reading_at(profile, RECORD_MEMORY, record->time_ns, record->phase);

    reading.owner = intake_process(profile, record->process);
    reading.memory = *record;
    reading.memory.process = NULL;
    if (!keep(profile, &reading, reading.owner,
              HASH_OF(record->rss_bytes, record->heap_bytes, record->stack_bytes)))
        return;
    plot(profile, &reading, SERIES_RSS, "resident", "bytes", (double)record->rss_bytes);
    plot(profile, &reading, SERIES_HEAP, "heap", "bytes", (double)record->heap_bytes);
    plot(profile, &reading, SERIES_STACK, "stack", "bytes", (double)record->stack_bytes);
}

static void take_region(struct profile *profile, const struct record_region *record)
{
    struct reading reading = reading_at(profile, RECORD_REGION, record->time_ns, record->phase);
    struct record_region *region = &reading.region;

    reading.owner = record->process ? intake_process(profile, record->process) : ID_NONE;
    *region = *record;
    region->process = NULL;
    region->kind = store_text(profile, record->kind);
    region->name = store_text(profile, record->name);
    keep(profile, &reading,
         HASH_OF(reading.owner, (uintptr_t)region->kind, (uintptr_t)region->name, region->object),
         HASH_OF(region->size_bytes, (uint64_t)region->resident_bytes, region->count));
}

static void take_system_memory(struct profile *profile, const struct record_system_memory *record)
{
    struct reading reading =
        reading_at(profile, RECORD_SYSTEM_MEMORY, record->time_ns, record->phase);

    reading.system_memory = *record;
    if (!keep(profile, &reading, 0, HASH_OF(record->used_bytes, record->free_bytes)))
        return;
    plot(profile, &reading, SERIES_SYSTEM_USED, "used", "bytes", (double)record->used_bytes);
    plot(profile, &reading, SERIES_SYSTEM_FREE, "free", "bytes", (double)record->free_bytes);
}

static void take_power(struct profile *profile, const struct record_power *record)
{
    struct reading reading = reading_at(profile, RECORD_POWER, record->time_ns, record->phase);
    struct record_power *power = &reading.power;

    *power = *record;
    power->supply = store_text(profile, record->supply);
    power->status = store_text(profile, record->status);
    if (!keep(profile, &reading, (uintptr_t)power->supply,
              HASH_OF((uint64_t)power->voltage_uv, (uint64_t)power->current_ua,
                      (uint64_t)power->power_uw, (uint64_t)power->charge_uah,
                      (uintptr_t)power->status)))
        return;
    plot(profile, &reading, SERIES_POWER, power->supply, "mW", reading_power_mw(power));
    plot(profile, &reading, SERIES_VOLTAGE, power->supply, "V",
         reading_milli(power->voltage_uv) / 1e3);
    plot(profile, &reading, SERIES_CURRENT, power->supply, "mA", reading_milli(power->current_ua));
}

static void take_counter(struct profile *profile, const struct record_counter *record)
{
    struct reading reading = reading_at(profile, RECORD_COUNTER, record->time_ns, record->phase);
    struct record_counter *counter = &reading.counter;

    *counter = *record;
    counter->name = store_text(profile, record->name);
    counter->unit = store_text(profile, record->unit);
    if (keep(profile, &reading, (uintptr_t)counter->name,
             HASH_OF((uint64_t)counter->value, counter->decimals)))
        plot(profile, &reading, SERIES_COUNTER, counter->name, counter->unit,
             reading_counter_value(counter));
}

static void add_event(struct profile *profile, struct event event)
{
    struct trace_store *traces = &profile->traces;

    event.time_ns = intake_time(profile, event.time_ns);
    event.name = store_text(profile, event.name);
    event.source = store_text(profile, event.source);
    event.recording = store_newest_number(profile);
    const struct stored_event stored = { event, event.name, traces->stored_events.count };
    (void)STORE_APPEND(profile, &traces->stored_events, stored);
    traces->latest_ns = MAX_OF(traces->latest_ns, event.time_ns + 1);
    traces->events_changed = true;
}

static void take_button(struct profile *profile, const struct record_button *button)
{
    const bool touch = button->action == BUTTON_TOUCH_DOWN || button->action == BUTTON_TOUCH_UP;

    add_event(profile, (struct event){
                           .time_ns = button->time_ns,
                           .kind = EVENT_BUTTON,
                           .name = touch && !*button->key ? "touch" : button->key,
                           .source = button->device,
                           .action = button->action,
                           .code = button->code,
                           .x = button->x,
                           .y = button->y,
                       });
}

static void take_mark(struct profile *profile, const struct record_mark *mark)
{
    add_event(profile, (struct event){
                           .time_ns = mark->time_ns,
                           .kind = EVENT_MARK,
                           .name = mark->text,
                           .source = mark->source,
                           .x = VALUE_UNKNOWN,
                           .y = VALUE_UNKNOWN,
                           .pid = mark->pid,
                       });
}

void trace_store_take(struct profile *profile, const struct record *record)
{
    switch (record->type) {
    case RECORD_PRIORITY:
        take_priority(profile, &record->priority);
        break;
    case RECORD_MEMORY:
        take_memory(profile, &record->memory);
        break;
    case RECORD_REGION:
        take_region(profile, &record->region);
        break;
    case RECORD_SYSTEM_MEMORY:
        take_system_memory(profile, &record->system_memory);
        break;
    case RECORD_POWER:
        take_power(profile, &record->power);
        break;
    case RECORD_COUNTER:
        take_counter(profile, &record->counter);
        break;
    case RECORD_BUTTON:
        take_button(profile, &record->button);
        break;
    case RECORD_MARK:
        take_mark(profile, &record->mark);
        break;
    default:
        break;
    }
}

void trace_store_end(struct profile *profile, uint64_t time_ns)
{
    for (size_t i = 0; i < profile->traces.series.count; i++) {
        struct series *series = &profile->traces.series.items[i];
        if (series->points.count > 0 &&
            !isnan(series->points.items[series->points.count - 1].value))
            add_point(profile, series, (struct point){ time_ns, NAN });
    }
}

#include "device/sampler/traces/counter_table.h"

void counter_table_deinit(struct counter_table *table)
{
    string_pool_deinit(&table->names);
    ARRAY_DEINIT(&table->stored);
}

static void put(struct counter_table *table, struct record_counter *stored, uint32_t phase,
                uint64_t time_ns)
{
    stored->time_ns = MAX_OF(stored->time_ns, journal_time(table->journal, time_ns));
    stored->phase = phase;
    journal_put(table->journal, &(struct record){ .type = RECORD_COUNTER, .counter = *stored });
}

static struct record_counter *add_counter(struct counter_table *table, const char *name)
{
    if (table->stored.count == COUNTERS_MOST) {
        journal_notice(table->journal, "only the first %d counters are recorded", COUNTERS_MOST);
        return NULL;
    }
    const uint32_t number = ARRAY_RESERVE(&table->stored, table->stored.count + 1)
                                ? string_pool_add(&table->names, name)
                                : 0;
    if (number == 0) {
        journal_fail_memory(table->journal);
        return NULL;
    }
    struct record_counter *stored = &table->stored.items[table->stored.count++];
    *stored = (struct record_counter){
        .phase = PHASE_GONE,
        .name = string_pool_text(&table->names, number),
    };
    return stored;
}

void counter_table_set(struct counter_table *table, struct record_counter reading)
{
    const uint32_t number = string_pool_find(&table->names, reading.name);
    struct record_counter *stored = number != 0 ? &table->stored.items[number - 1] : NULL;

    if (reading.value == VALUE_UNKNOWN) {
        if (stored && stored->phase != PHASE_GONE)
            put(table, stored, PHASE_GONE, reading.time_ns);
        return;
    }
    stored = stored ? stored : add_counter(table, reading.name);
    if (!stored)
        return;

    const bool is_new = stored->phase == PHASE_GONE;
    if (is_new || stored->value != reading.value || stored->decimals != reading.decimals) {
        stored->unit = reading.unit;
        stored->value = reading.value;
        stored->decimals = reading.decimals;
        put(table, stored, is_new ? PHASE_FIRST : PHASE_CHANGED, reading.time_ns);
    }
}

bool counter_table_has(const struct counter_table *table, const char *name)
{
    return string_pool_find(&table->names, name) != 0;
}

void counter_table_settle(struct counter_table *table, enum trace_moment moment, uint64_t now_ns)
{
    uint32_t phase = 0;

    if (!trace_phase(moment, false, false, &phase))
        return;
    for (size_t i = 0; i < table->stored.count; i++) {
        if (table->stored.items[i].phase != PHASE_GONE)
            put(table, &table->stored.items[i], phase, now_ns);
    }
}

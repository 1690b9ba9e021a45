/* The present value of each counter, by name. It stores only what changes. */
#ifndef DEVICE_SAMPLER_TRACES_COUNTER_TABLE_H
#define DEVICE_SAMPLER_TRACES_COUNTER_TABLE_H

#include "base/string_pool.h"
#include "device/sampler/trace.h"

enum {
    COUNTERS_MOST = 2048
};

/* A zeroed table with its journal set is empty. */
struct counter_table {
    struct journal *journal;
    struct string_pool names;
    ARRAY(struct record_counter) stored; /* in the order of `names` */
};

void counter_table_deinit(struct counter_table *table);

/* Takes a reading whose time is monotonic, whose unit is a constant and whose phase is ignored.
 * VALUE_UNKNOWN ends the counter until it has a value again. */
void counter_table_set(struct counter_table *table, struct record_counter reading);
bool counter_table_has(const struct counter_table *table, const char *name);
/* Ends a round of readings: stores every value once more if the moment asks for that. */
void counter_table_settle(struct counter_table *table, enum trace_moment moment, uint64_t now_ns);

#endif

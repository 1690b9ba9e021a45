/* Holds the slower traces: each stored value for the tables, and the series for the graphs. */
#ifndef ANALYZER_MODEL_TRACE_STORE_H
#define ANALYZER_MODEL_TRACE_STORE_H

#include "analyzer/model/traces.h"
#include "base/hash_map.h"

/* A record of a trace of values, with the profile's own strings and no other pointers. */
struct reading {
    uint64_t time_ns;
    uint32_t type;    /* enum record_type */
    uint32_t phase;   /* enum value_phase */
    uint32_t owner;   /* the thread of a priority, else the process; or ID_NONE */
    uint32_t subject; /* the same for all readings of one thing */
    union {
        struct record_priority priority;
        struct record_memory memory;
        struct record_region region;
        struct record_system_memory system_memory;
        struct record_power power;
        struct record_counter counter;
    };
};

struct stored_event {
    struct event event;
    const char *recorded_name; /* before the key maps */
    size_t arrival;
};

struct key_mapping {
    const char *key; /* a recorded name, or "" */
    uint32_t code;   /* where `key` is "" */
    const char *name;
};

/* A line of a labels file. Those that fit no event are kept, and written back. */
struct label {
    uint32_t recording;
    uint64_t time_us; /* on the recording's own clock */
    const char *event;
    const char *label, *comment;
};

struct trace_store {
    ARRAY(struct reading) readings; /* in the order of arrival, which is that of time by subject */
    ARRAY(uint64_t) subject_states; /* a hash of each subject's last values */
    struct hash_map subject_numbers;
    ARRAY(struct series) series;
    struct hash_map series_numbers;
    ARRAY(struct stored_event) stored_events;
    ARRAY(struct event) events; /* made from those by labels_apply */
    ARRAY(struct key_mapping) key_mappings;
    ARRAY(struct label) labels;
    ARRAY(struct code_map) code_maps;
    uint64_t latest_ns; /* just after the last record */
    bool events_changed;
};

void trace_store_deinit(struct trace_store *traces);

/* Takes a record of the recording that is being read; passes over other types. */
void trace_store_take(struct profile *profile, const struct record *record);
/* Ends every series, as its recording has ended. */
void trace_store_end(struct profile *profile, uint64_t time_ns);

/* In mW, or NAN. */
double reading_power_mw(const struct record_power *power);
double reading_counter_value(const struct record_counter *counter);
/* A reading in millionths as thousandths, or NAN for VALUE_UNKNOWN. */
double reading_milli(int64_t micro);
/* The series of a supply or a process; `name` is one of the profile's strings. NULL for none. */
const struct series *trace_store_find(const struct profile *profile, enum series_kind kind,
                                      uint32_t owner, const char *name);

#endif

/* The slower traces as values over time and as events, for graphs. Their tables are in views.h.
 * What these return is borrowed until the profile next changes. */
#ifndef ANALYZER_MODEL_TRACES_H
#define ANALYZER_MODEL_TRACES_H

#include "analyzer/model/profile.h"
#include "base/array.h"

enum series_kind {
    SERIES_RSS, /* bytes; these three belong to a process */
    SERIES_HEAP,
    SERIES_STACK,
    SERIES_SYSTEM_USED, /* bytes */
    SERIES_SYSTEM_FREE,
    SERIES_POWER,   /* mW; these three are named after their supply */
    SERIES_VOLTAGE, /* V */
    SERIES_CURRENT, /* mA */
    SERIES_COUNTER,
    SERIES_PRIORITY, /* belongs to a thread */
};

/* A value holds until the next point. NAN: there is none from here on. */
struct point {
    uint64_t time_ns;
    double value;
};

struct series {
    enum series_kind kind;
    const char *name;
    const char *unit;
    uint32_t owner; /* the process or thread, or ID_NONE */
    ARRAY(struct point) points;
};

size_t profile_series_count(const struct profile *profile);
const struct series *profile_series(const struct profile *profile, size_t index);
/* The thread's priorities, or NULL when none was recorded. */
const struct series *profile_priorities(const struct profile *profile, uint32_t thread);

/* Over the time within a range for which there is a value; all NAN when there is none. */
struct series_summary {
    double first, last, min, max;
    double mean, variance; /* weighted by time */
    double integral;       /* value times seconds: mJ for mW */
    double seconds;
};

struct series_summary series_summarise(const struct series *series, uint64_t from_ns,
                                       uint64_t to_ns);
/* The mean in each of `columns` equal steps of the range, or NAN. */
void series_resample(const struct series *series, uint64_t from_ns, uint64_t to_ns, double *means,
                     size_t columns);

enum event_kind {
    EVENT_BUTTON,
    EVENT_MARK,
};

struct event {
    uint64_t time_ns;
    enum event_kind kind;
    const char *name;    /* the key's name after the key maps, "touch", or the mark's text */
    const char *label;   /* what to show: the user's label, or else `name` */
    const char *comment; /* the user's, or "" */
    const char *source;  /* the input device, "mark", or a log's path */
    uint32_t action;     /* of a button: enum button_action */
    uint32_t code;       /* of a button */
    int64_t x, y;        /* of a touch, or VALUE_UNKNOWN */
    uint32_t pid;        /* of a mark, or 0 */
    uint32_t recording;
};

/* In time order. */
const struct event *profile_events(const struct profile *profile, size_t *count);
/* Sets an event's label and comment, "" for none, and saves them in RECORDING.labels, from where
 * they come back with every later load. */
int profile_label_event(struct profile *profile, size_t index, const char *label,
                        const char *comment, struct error *err);
/* Reads lines of `KEY = NAME`, where KEY is a key's code or recorded name. */
int profile_add_key_map(struct profile *profile, const char *path, struct error *err);

/* A stretch of a process's code. One with `from_ns` after the start is a library load. */
struct code_map {
    uint32_t process; /* ID_NONE when all share it */
    uint32_t binary;
    uint64_t start, length, offset;
    uint64_t from_ns, to_ns; /* `to_ns` is TIME_NEVER when no end is known */
    struct identity identity;
};

const struct code_map *profile_code_maps(const struct profile *profile, size_t *count);

#endif

/* The records of the optional, slower traces. The conventions of record_core.h hold. */
#ifndef FORMAT_RECORD_TRACES_H
#define FORMAT_RECORD_TRACES_H

#include "format/record_core.h"

/* For a signed reading that the device does not supply. */
#define VALUE_UNKNOWN INT64_MIN

/* Why a value was stored. It holds until the next record about the same thing. */
enum value_phase {
    PHASE_FIRST = 0,
    PHASE_CHANGED = 1,
    PHASE_RESTATED = 2, /* unchanged, for readers that joined late; others pass over it */
    PHASE_LAST = 3,     /* the recording ends */
    PHASE_GONE = 4,     /* the thing ceased to exist; the values are its last known */
};

/* Beyond Linux's SCHED_ numbers: Symbian has priorities 0..63, higher is more urgent, no nice. */
#define POLICY_SYMBIAN 255U

struct record_priority {
    uint64_t time_ns;
    uint32_t phase;
    const struct record_thread *thread; /* never NULL */
    uint32_t policy;                    /* SCHED_OTHER, SCHED_FIFO... */
    int64_t priority;                   /* as in /proc/PID/stat */
    int64_t nice;
};

struct record_memory {
    uint64_t time_ns;
    uint32_t phase;
    const struct record_process *process; /* never NULL */
    uint64_t rss_bytes;
    uint64_t heap_bytes;
    uint64_t stack_bytes;
};

/* All of a process's memory of one kind, or one named Symbian object. */
struct record_region {
    uint64_t time_ns;
    uint32_t phase;
    const struct record_process *process; /* NULL when it has no known owner */
    const char *kind; /* "code", "heap", "stack"...; on Symbian "thread", "chunk" or "library" */
    const char *name; /* "" for a sum */
    uint64_t object;  /* tells Symbian objects of one name apart; else 0 */
    uint64_t size_bytes;
    int64_t resident_bytes; /* or VALUE_UNKNOWN */
    uint32_t count;         /* regions in the sum, or the times that a library is mapped */
};

struct record_system_memory {
    uint64_t time_ns;
    uint32_t phase;
    uint64_t used_bytes;
    uint64_t free_bytes; /* what programs can still get; used and free add up to the total */
};

/* Each reading may be VALUE_UNKNOWN. */
struct record_power {
    uint64_t time_ns;
    uint32_t phase;
    const char *supply;
    int64_t voltage_uv;
    int64_t current_ua; /* on Linux, negative while a battery discharges */
    int64_t power_uw;   /* never negative */
    int64_t charge_uah;
    int64_t full_charge_uah;
    const char *status; /* the kernel's word, such as "Discharging"; on Symbian the backlight's */
};

enum button_action {
    BUTTON_KEY_DOWN = 0,
    BUTTON_KEY_UP = 1,
    BUTTON_TOUCH_DOWN = 2,
    BUTTON_TOUCH_UP = 3,
};

struct record_button {
    uint64_t time_ns;
    uint32_t action; /* enum button_action */
    uint32_t code;   /* evdev or Symbian key code; 0 when the key's identity is withheld */
    const char *key; /* the code's name, such as "KEY_POWER"; "" when there is none */
    const char *device;
    int64_t x; /* of a touch, or VALUE_UNKNOWN */
    int64_t y;
};

struct record_counter {
    uint64_t time_ns;
    uint32_t phase;
    const char *name;
    const char *unit;
    int64_t value;     /* the reading is value / 10^decimals */
    uint32_t decimals; /* at most 18 */
};

struct record_mark {
    uint64_t time_ns;
    const char *source; /* "mark", or the log's path */
    uint32_t pid;       /* 0 when unknown */
    const char *text;
};

#endif

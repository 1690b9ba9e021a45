/* What the writer and the reader must agree on, beyond the schema. Private to format/. */
#ifndef FORMAT_CODING_H
#define FORMAT_CODING_H

#include "format/schema.h"

/* The record types that fill a segment's tables of addresses and callers. */
enum {
    TYPE_LEAVES = 1,
    TYPE_CALL_SITES = 2,
    TYPE_CALLERS = 3,
};

/* The tables that process, thread, binary and mapping records fill, in the order of their types. */
enum {
    DEFINITION_KINDS = RECORD_MAPPING - RECORD_PROCESS + 1
};

enum {
    /* The low bits of an address's "place"; the rest is its mapping. */
    PLACE_KERNEL = 1,
    PLACE_RETURNS = 2,
    PLACE_SHIFT = 2,

    /* Caller numbers up to here are the values of enum stack_end. */
    LAST_STACK_END = STACK_SHED,

    /* How far past the highest entry used so far a short reference reaches. A sample brings at most
     * one new address, but a chain of new callers. */
    ADDRESS_REACH = 1,
    CALLER_REACH = 64,

    SAMPLE_TIME_STEP_NS = 100000,
    MOST_FIELDS = 16,
};

/* What a sample is predicted from: the one before it on its CPU. */
struct cpu_history {
    uint64_t time_ns;
    uint32_t thread;
};

/* Times and addresses are stored as changes from the previous record of their type. */
struct field_history {
    uint64_t values[SCHEMA_TYPE_LIMIT][MOST_FIELDS];
};

static inline bool coding_is_definition(uint64_t type)
{
    return type >= RECORD_PROCESS && type <= RECORD_MAPPING;
}

static inline uint64_t coding_refer(uint64_t *highest, uint64_t entry, uint64_t reach)
{
    const uint64_t ahead = entry - *highest - 1;

    if (entry <= *highest)
        return entry + reach;
    *highest = entry;
    return ahead < reach ? ahead : entry + reach;
}

static inline uint64_t coding_follow(uint64_t *highest, uint64_t code, uint64_t reach)
{
    const uint64_t entry = code < reach ? *highest + 1 + code : code - reach;

    if (entry > *highest)
        *highest = entry;
    return entry;
}

#endif

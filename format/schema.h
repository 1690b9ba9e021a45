/* The fields of each record type, in stored order. The writer, the reader and `piview dump` all
 * walk this table, so a new record is a struct and a row. Fields are only ever appended. */
#ifndef FORMAT_SCHEMA_H
#define FORMAT_SCHEMA_H

#include <stddef.h>

#include "base/arena.h"
#include "format/record.h"

enum {
    SCHEMA_TYPE_LIMIT = 64
}; /* above every known record type */

enum field_kind {
    FIELD_U32,
    FIELD_U64,
    FIELD_ADDRESS, /* uint64_t, best shown in hex */
    FIELD_I64,
    FIELD_CPU,      /* uint32_t, or CPU_UNKNOWN */
    FIELD_TIME,     /* uint64_t nanoseconds since the start */
    FIELD_DURATION, /* uint64_t nanoseconds */
    FIELD_STRING,
    FIELD_IDENTITY,
    FIELD_PROCESS, /* the rest are pointers to the struct of that name */
    FIELD_THREAD,
    FIELD_BINARY,
    FIELD_STACK, /* a struct record_frame */
};

struct schema_field {
    const char *name;
    enum field_kind kind;
    size_t offset; /* within struct record */
    bool optional; /* a pointer that may be NULL */
};

struct schema {
    const char *name;
    const struct schema_field *fields;
    size_t field_count;
};

/* NULL for a type that this release does not know. */
const struct schema *schema_of(uint64_t type);

/* The value of a field of any integer kind; cast that of a FIELD_I64 to int64_t. */
uint64_t schema_number(const struct record *record, const struct schema_field *field);
/* The value of a string or pointer field; for a FIELD_IDENTITY, its address. */
const void *schema_pointer(const struct record *record, const struct schema_field *field);
void schema_set_number(struct record *record, const struct schema_field *field, uint64_t value);
void schema_set_pointer(struct record *record, const struct schema_field *field, const void *value);

/* Copies a record that points to nothing but strings, which go into `strings`. False when memory
 * runs out. */
bool schema_keep(struct record *kept, const struct record *record, struct arena *strings);

#endif

/* Encodes the records of one segment, a frame at a time. Private to format/. */
#ifndef FORMAT_SEGMENT_ENCODER_H
#define FORMAT_SEGMENT_ENCODER_H

#include "base/hash_map.h"
#include "format/coding.h"
#include "format/column.h"
#include "format/limits.h"

enum {
    MOST_COLUMNS = 5,
    KEPT_PATHS = 8,
};

/* The rows of a columnar record that wait for the end of the frame. */
struct pending_rows {
    struct buffer columns[MOST_COLUMNS];
    size_t count;
};

/* A table whose entries are numbered from 1 in the order of their first use. */
struct entry_table {
    struct hash_map numbers;
    uint32_t count;
    struct pending_rows pending;
};

struct numbered_frame {
    uint64_t address;
    uint32_t mapping_id;
    uint32_t place;
    uint32_t caller; /* the number of the stack from this frame outwards */
};

/* The callers of a stack, outermost first. A thread's next stack mostly begins the same way. */
struct caller_path {
    ARRAY(struct numbered_frame) frames;
    uint32_t end; /* enum stack_end */
};

/* A zeroed encoder is at the start of a segment. */
struct segment_encoder {
    struct entry_table definitions[DEFINITION_KINDS];
    struct entry_table leaves;
    struct entry_table call_sites;
    struct entry_table callers;
    /* For each caller, its call site if it was called by the one before, else 0. Most are, and only
     * the others are in the table's map. */
    ARRAY(uint32_t) chained_sites;
    struct pending_rows samples;
    struct buffer leading;                /* the records that tables and samples rest on */
    struct buffer trailing;               /* those that may rest on tables */
    struct buffer body;                   /* of the record being encoded */
    struct caller_path paths[KEPT_PATHS]; /* the latest, by the thread's number */
    ARRAY(struct cpu_history) cpus;
    struct field_history history;
    uint64_t period_ns;
    uint64_t highest_leaf;
    uint64_t highest_call_site;
    uint64_t highest_caller;
    bool failed; /* memory ran out */
    /* The callers of the stack being encoded, innermost first. */
    const struct record_frame *frames[FORMAT_MAX_STACK_DEPTH];
};

void segment_encoder_deinit(struct segment_encoder *encoder);
/* Starts a new segment and keeps the storage. Nothing may be pending. */
void segment_encoder_reset(struct segment_encoder *encoder);

void segment_encoder_put(struct segment_encoder *encoder, const struct record *record);
/* The bytes that segment_encoder_finish_frame would give, but for a few record headers. */
size_t segment_encoder_pending_bytes(const struct segment_encoder *encoder);
/* The entries of all tables together. */
size_t segment_encoder_entries(const struct segment_encoder *encoder);
/* Moves what is pending to `draft`. False when memory ran out at any point. */
bool segment_encoder_finish_frame(struct segment_encoder *encoder, struct frame_draft *draft);

#endif

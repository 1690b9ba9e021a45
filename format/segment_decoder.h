/* Decodes the records of one segment, a frame at a time. Private to format/. */
#ifndef FORMAT_SEGMENT_DECODER_H
#define FORMAT_SEGMENT_DECODER_H

#include "base/arena.h"
#include "base/array.h"
#include "base/cursor.h"
#include "format/coding.h"
#include "format/limits.h"

enum decode_result {
    DECODED,
    DECODE_MALFORMED, /* the records before the bad one have reached the sink */
    DECODE_FAILED,    /* the sink failed or memory ran out, and `err` says so */
};

struct frame_table {
    ARRAY(struct record_frame) entries;
};

struct caller_entry {
    const struct record_frame *frame;
    uint32_t depth;
};

/* A zeroed decoder with its sink set is at the start of a segment. */
struct segment_decoder {
    struct record_sink sink;
    struct arena kept;    /* definitions and callers, until the segment ends */
    struct arena passing; /* strings and innermost frames, until the frame ends */
    ARRAY(const void *) definitions[DEFINITION_KINDS];
    struct frame_table leaves;
    struct frame_table call_sites;
    ARRAY(struct caller_entry) callers;
    ARRAY(struct cpu_history) cpus;
    ARRAY(uint64_t) cells; /* the columns of the record being decoded, one after another */
    struct field_history history;
    uint64_t period_ns;
    uint64_t highest_leaf;
    uint64_t highest_call_site;
    uint64_t highest_caller;
    enum format_limit passed_limit; /* the latest, of any segment */
    bool has_header;
    bool out_of_memory;
};

void segment_decoder_deinit(struct segment_decoder *decoder);
/* Starts a new segment. */
void segment_decoder_reset(struct segment_decoder *decoder);
enum decode_result segment_decoder_frame(struct segment_decoder *decoder, struct cursor records,
                                         struct error *err);

#endif

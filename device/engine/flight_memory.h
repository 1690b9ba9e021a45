/* The latest segments of a recording, and the snapshot that they make. */
#ifndef DEVICE_ENGINE_FLIGHT_MEMORY_H
#define DEVICE_ENGINE_FLIGHT_MEMORY_H

#include "base/arena.h"
#include "base/array.h"
#include "device/engine/route.h"

struct held_segment {
    struct buffer payloads; /* of its frames, each after its length */
    uint64_t file_bytes;    /* that its frames take in a file */
    uint64_t from_ns;
    uint64_t latest_ns; /* of its records; after a stall, that can be well past its end */
    uint64_t samples_before;
    uint64_t samples;
    uint64_t lost_samples;
};

/* A zeroed memory with its two limits set is ready. The newest segment is held whatever they say.
 */
struct flight_memory {
    uint64_t keep_ns;
    uint64_t most_bytes;

    ARRAY(struct held_segment) segments; /* oldest first */
    uint64_t bytes;
    uint64_t samples;             /* ever taken */
    uint64_t unframed_lost;       /* samples, by the records since the last frame */
    uint64_t unframed_latest_ns;  /* the latest time in those records */
    bool has_let_go;              /* of the segment that starts the recording */
    bool was_cut_short;           /* `most_bytes` has cost it a segment that was still wanted */
    struct record header;         /* these go before the segments of a snapshot */
    ARRAY(struct record) opening; /* the start, then the notices */
    struct arena strings;
};

void flight_memory_deinit(struct flight_memory *memory);

/* Both are false when memory runs out. */
bool flight_memory_see_record(struct flight_memory *memory, const struct record *record);
bool flight_memory_take_frame(struct flight_memory *memory, const struct frame *frame,
                              const struct frame_facts *facts);

/* Fills `out` with a whole .dat file of at most `room_bytes`, for which it leaves out older
 * segments, and `facts` but for its count. Fails with EFBIG when not even one fits. */
int flight_memory_snapshot(struct flight_memory *memory, const struct record_end *end,
                           uint64_t room_bytes, struct buffer *out, struct snapshot_facts *facts,
                           struct error *err);

#endif

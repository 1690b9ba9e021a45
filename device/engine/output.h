/* Takes a recording's frames to their destination on a thread of its own, so that a slow disk or
 * line never stalls the sampler. Its backlog is bounded: beyond that it drops whole segments. */
#ifndef DEVICE_ENGINE_OUTPUT_H
#define DEVICE_ENGINE_OUTPUT_H

#include "format/frame.h"

/* Where the bytes go. Only the output's thread calls it. */
struct destination {
    /* Takes whole frames, and returns once they are as safe as it can make them. */
    int (*write)(void *context, const uint8_t *bytes, size_t size, struct error *err);
    void *context;
    /* Follows the last write, unless one failed. May be NULL. */
    int (*finish)(void *context, struct error *err);
    /* Segments are dropped while a frame has waited this long; 0 for no such limit. */
    uint64_t most_lag_ns;
};

struct output_totals {
    uint64_t accepted_bytes; /* written, or waiting to be */
    uint64_t written_bytes;
    uint64_t dropped_samples;  /* in frames that were dropped, or that a failure held up */
    uint64_t dropped_segments; /* for want of room in the backlog */
    bool is_over;              /* all is written after output_end, or the destination failed */
};

/* On failure, returns NULL and fills err. */
struct output *output_open(struct destination destination, struct error *err);
/* Waits for the backlog to be written. */
void output_close(struct output *output);

/* `samples` are those in the frame. With `must_arrive`, a full backlog is no reason to drop it. */
void output_put(struct output *output, const struct frame *frame, uint64_t samples,
                bool must_arrive);
/* Takes over bytes that must arrive, and leaves `bytes` empty. */
void output_put_bytes(struct output *output, struct buffer *bytes);
/* Counts a frame as dropped, and so the rest of its segment. */
void output_drop(struct output *output, uint64_t samples);
/* Nothing more will be put. It does not wait. */
void output_end(struct output *output);

/* Readable once it is over. */
int output_descriptor(const struct output *output);
/* True with `err` filled once the destination has failed; it then takes nothing more. */
bool output_has_failed(struct output *output, struct error *err);
struct output_totals output_totals(struct output *output);

#endif

/* The bytes of one sender on a port, cut into recordings. Private to format/. */
#ifndef FORMAT_PORT_CHANNEL_H
#define FORMAT_PORT_CHANNEL_H

#include "base/arena.h"
#include "format/frame.h"
#include "format/port_reader.h"

/* A zeroed channel with its sink set is ready. It must not move while it has a recording. */
struct port_channel {
    const struct port_sink *sink;
    struct frame_scanner scanner;
    uint64_t skipped_bytes; /* those of the scanner's that have been counted */
    uint64_t unsaved_damage;
    struct buffer out;

    void *recording; /* the sink's; NULL between recordings */
    struct reader *checker;
    struct port_totals totals;
    struct record header; /* of the latest segment */
    struct arena header_strings;
    uint64_t latest_ns;
    uint32_t next_sequence; /* as the sender counts */
    uint32_t added_frames;  /* by which the file's numbers are ahead of the sender's */
};

/* Ends a recording under way, without writing more. */
void port_channel_deinit(struct port_channel *channel);

int port_channel_feed(struct port_channel *channel, const void *bytes, size_t size,
                      struct error *err);
/* So many bytes that should have come next never did. */
int port_channel_miss(struct port_channel *channel, uint64_t count, struct error *err);
/* The sender has ended, and so has its recording. */
int port_channel_finish(struct port_channel *channel, struct error *err);

#endif

/* Turns whatever came over a debug port, as text lines or as plain bytes, into the .dat files of
 * the recordings in it. A file holds only readable frames, and the count of the damaged bytes. */
#ifndef FORMAT_PORT_READER_H
#define FORMAT_PORT_READER_H

#include <stddef.h>

#include "format/record.h"

struct port_totals {
    uint64_t samples;
    uint64_t lost_samples; /* in segments that were damaged or never sent */
    uint64_t damaged_bytes;
    uint64_t file_bytes;
    bool has_start;
    bool has_end;
};

/* Recordings from several senders can be under way at once. A failure ends the reading. */
struct port_sink {
    /* Returns what `write` and `end` get as `recording`, or NULL with `err` filled. */
    void *(*begin)(void *context, struct error *err);
    int (*write)(void *context, void *recording, const uint8_t *bytes, size_t size,
                 struct error *err);
    /* Comes once for each that began, at the latest from port_reader_close. May be NULL. */
    void (*end)(void *context, void *recording, const struct port_totals *totals);
    /* The text between the lines of the stream. May be NULL. */
    void (*console)(void *context, const uint8_t *bytes, size_t size);
    void *context;
};

/* NULL when memory runs out. */
struct port_reader *port_reader_open(struct port_sink sink);
void port_reader_close(struct port_reader *reader);

/* Damage is no failure. These fail when the sink does, on a newer format version and when memory
 * runs out. */
int port_reader_feed(struct port_reader *reader, const void *bytes, size_t size, struct error *err);
/* For when nothing has come for a moment: see port_text_pause. */
int port_reader_pause(struct port_reader *reader, struct error *err);
int port_reader_finish(struct port_reader *reader, struct error *err);

#endif

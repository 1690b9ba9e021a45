/* The way of a recording's records: through the writer, then along its route to a file, a port or
 * the flight recorder's memory. */
#ifndef DEVICE_ENGINE_STREAM_H
#define DEVICE_ENGINE_STREAM_H

#include "device/engine/route.h"

/* With no `port`, creates the file, without replacing an older one yet. On failure, returns NULL
 * and fills err. */
struct stream *stream_open(const struct settings *settings, struct port *port, struct error *err);
/* Removes a file that was never committed. */
void stream_close(struct stream *stream);

/* Writes what was put so far, and waits for it: a disk that is already full fails the start. */
int stream_write_opening(struct stream *stream, struct error *err);
/* The recording has begun, so the file may replace an older one. */
int stream_commit(struct stream *stream, struct error *err);

/* `began_segment` is set when the record ended a segment because that was full. */
int stream_put(struct stream *stream, const struct record *record, bool *began_segment,
               struct error *err);
/* Ends the frame, as each second of the recording ends. */
int stream_end_second(struct stream *stream, bool ends_segment, struct error *err);
/* Has a flight recorder that is not writing begin a snapshot, of all that was put. */
int stream_snapshot(struct stream *stream, const struct record_end *end, struct error *err);
/* Puts the end record, whose reason must last until the news says that it is over. */
int stream_end(struct stream *stream, const struct record_end *end, struct error *err);

/* -1, or readable when there is news. */
int stream_descriptor(const struct stream *stream);
/* From the commit on. */
void stream_work(struct stream *stream, struct route_news *news);
/* Fills in where it goes and its size, and moves the samples that did not arrive to those lost. */
void stream_describe(struct stream *stream, struct status *status);

#endif

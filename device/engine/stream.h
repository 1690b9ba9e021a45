/* The way of a recording's records: through the writer and the output into its file. */
#ifndef DEVICE_ENGINE_STREAM_H
#define DEVICE_ENGINE_STREAM_H

#include "device/engine/status.h"
#include "device/settings/settings.h"
#include "format/record.h"

/* Creates the file, without replacing an older one yet. On failure, returns NULL and fills err. */
struct stream *stream_open(const struct settings *settings, struct error *err);
/* Removes a file that was never committed. */
void stream_close(struct stream *stream);

/* Writes what was put so far, and waits for it: a disk that is already full fails the start. */
int stream_write_opening(struct stream *stream, struct error *err);
/* The recording has begun, so the file may replace an older one. */
int stream_commit(struct stream *stream, struct error *err);

/* `began_segment` is set when the record ended a segment because that was full. */
int stream_put(struct stream *stream, const struct record *record, bool *began_segment,
               struct error *err);
int stream_end_frame(struct stream *stream, bool ends_segment, struct error *err);
/* Puts the end record, and returns once all is written. */
int stream_finish(struct stream *stream, const struct record_end *end, struct error *err);

/* Readable once the destination has failed. */
int stream_descriptor(const struct stream *stream);
bool stream_has_failed(struct stream *stream, struct error *err);
/* True when another second might not fit under the size limit. */
bool stream_is_full(struct stream *stream);
/* Fills in the file and its size, and moves the samples that did not arrive to those lost. */
void stream_describe(struct stream *stream, struct status *status);

#endif

/* The optional traces of one recording. */
#ifndef DEVICE_SAMPLER_TRACES_H
#define DEVICE_SAMPLER_TRACES_H

#include "device/sampler/trace.h"

/* Opens those that the settings ask for. On failure, returns NULL and fills err. */
struct traces *traces_open(const struct trace_host *host, struct error *err);
void traces_close(struct traces *traces);

/* The traces that this build has, for asking what the device supplies. */
size_t traces_count(void);
const char *traces_name(size_t index);
/* Opens and closes one trace, whether or not the settings ask for it, and reads no event.
 * Returns 1 with what it found in `answer`; -1 with the cause and the remedy there; or 0 when the
 * trace has nothing to ask of the device with these settings. */
int traces_probe(size_t index, const struct settings *settings, struct error *answer);

/* Appends ",NAME" for each trace that is open. */
void traces_append_names(const struct traces *traces, char *out, size_t size);

/* Calls each trace's `keep_pace`. */
void traces_keep_pace(struct traces *traces, uint64_t time_ns, const struct event *next);

/* Readable when a trace has input; -1 when none ever has. */
int traces_descriptor(const struct traces *traces);
uint64_t traces_due_ns(const struct traces *traces);
/* With TRACE_DUE, reads those that are due or have input; otherwise all. */
void traces_read(struct traces *traces, enum trace_moment moment);

#endif

/* The optional traces of one recording. */
#ifndef DEVICE_SAMPLER_TRACES_H
#define DEVICE_SAMPLER_TRACES_H

#include "device/sampler/trace.h"

/* Opens those that the settings ask for. On failure, returns NULL and fills err. */
struct traces *traces_open(const struct trace_host *host, struct error *err);
void traces_close(struct traces *traces);

/* Appends ",NAME" for each trace that is open. */
void traces_append_names(const struct traces *traces, char *out, size_t size);

/* Readable when a trace has input; -1 when none ever has. */
int traces_descriptor(const struct traces *traces);
uint64_t traces_due_ns(const struct traces *traces);
/* With TRACE_DUE, reads those that are due or have input; otherwise all. */
void traces_read(struct traces *traces, enum trace_moment moment);

#endif

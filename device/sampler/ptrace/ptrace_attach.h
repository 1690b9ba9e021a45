/* Takes hold of the target's threads without stopping them, or says what forbids it. */
#ifndef DEVICE_SAMPLER_PTRACE_PTRACE_ATTACH_H
#define DEVICE_SAMPLER_PTRACE_PTRACE_ATTACH_H

#include "device/sampler/ptrace/ptrace_sampling.h"

/* Seizes every thread of the request's processes. Their later threads and children follow. */
int ptrace_attach_all(struct ptrace_sampling *sampling, struct error *err);
/* True when the calling process traces that thread. */
bool ptrace_attach_holds(uint32_t tid);

#endif

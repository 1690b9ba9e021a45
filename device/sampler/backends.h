/* Chooses the back end that the settings ask for and that this kernel allows this user. */
#ifndef DEVICE_SAMPLER_BACKENDS_H
#define DEVICE_SAMPLER_BACKENDS_H

#include "device/sampler/target.h"
#include "device/settings/settings.h"

struct backend {
    const struct backend_ops *ops;
    void *state;
    uint64_t period_ns; /* of the samples that are recorded */
    uint32_t thinning;  /* the back end takes this many samples for each of those */
};

/* Narrows a whole-system target for a user who may not have that, and falls back to ptrace where
 * perf events are refused; each with a notice. */
int backends_open(struct backend *backend, const struct settings *settings, struct target *target,
                  struct event_queue *queue, struct journal *journal, struct error *err);
/* Accepts a zeroed one. */
void backends_close(struct backend *backend);

#endif

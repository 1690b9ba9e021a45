/* What the samplers can do on this device for this user, found by trying. Nothing is recorded, and
 * no process is touched but a child made for the purpose. */
#ifndef DEVICE_SAMPLER_ABILITIES_H
#define DEVICE_SAMPLER_ABILITIES_H

#include "base/error.h"

/* Each returns 0 with a few words in `answer`, or -1 with the cause and the remedy there. */
int ability_run(struct error *answer);
int ability_attach(struct error *answer);
int ability_perf(struct error *answer);
int ability_system(struct error *answer);
int ability_kernel(struct error *answer);
int ability_kernel_names(struct error *answer);
int ability_calls(struct error *answer);
int ability_off_cpu(struct error *answer);
/* libpiprof.so, which the heap, instrument and coverage traces share. */
int ability_preload(struct error *answer);
int ability_count(struct error *answer);

#endif

/* Finds the caller where there is no rule, from the link register or the frame pointer. Either
 * may be stale, so each is believed only when the call that it names leads to the frame. */
#ifndef DEVICE_UNWIND_FALLBACK_H
#define DEVICE_UNWIND_FALLBACK_H

#include "device/unwind/walk.h"

/* On success, `frame` and `place` have become those of the caller. */
bool fallback_step(struct walk *walk, struct step_frame *frame, struct walk_place *place);

/* An arm64 frame record does not tell the caller's sp. This works it out from the caller's own
 * record, where its rule says how far apart the two are. */
void fallback_recover_sp(const struct rule *rule, struct step_frame *frame);

#endif

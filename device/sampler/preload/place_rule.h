/* Cuts the unwinder's rules down to the few registers that libpiprof.so follows. */
#ifndef DEVICE_SAMPLER_PRELOAD_PLACE_RULE_H
#define DEVICE_SAMPLER_PRELOAD_PLACE_RULE_H

#include "device/preload/protocol.h"
#include "symbols/elf/rule.h"

/* Both set the place's values, and add to its flags. */
void place_rule_convert(const struct rule *rule, enum rule_machine machine,
                        struct preload_place *place);
/* For generated code. What it leads to is believed only if that follows a call. */
void place_rule_of_frame_pointer(enum rule_machine machine, struct preload_place *place);

#endif

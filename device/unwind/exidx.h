/* Rules from .ARM.exidx and .ARM.extab. These tables serve exceptions, so they are right only
 * where a function makes a call. */
#ifndef DEVICE_UNWIND_EXIDX_H
#define DEVICE_UNWIND_EXIDX_H

#include <stdbool.h>
#include <stdint.h>

#include "device/unwind/image.h"

/* The rule at the calls of the function that holds a link-time address. No value in it is based on
 * RULE_CFA. */
bool exidx_rule_at(const struct image *image, uint64_t address, struct rule *out);

#endif

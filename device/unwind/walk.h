/* The state of one stack's unwinding, shared by its ordinary steps and its fall-backs. */
#ifndef DEVICE_UNWIND_WALK_H
#define DEVICE_UNWIND_WALK_H

#include <stdbool.h>
#include <stdint.h>

#include "device/unwind/code.h"
#include "device/unwind/rule_cache.h"
#include "device/unwind/step.h"
#include "device/unwind/unwind.h"

enum {
    WALK_MAPPINGS = 4
};

struct walk {
    const struct unwind_host *host;
    struct binaries *binaries;
    struct rule_cache *cache;
    void *process;
    enum rule_machine machine;
    const struct rule_abi *abi;
    struct step_stack stack;
    struct unwind_mapping mappings[WALK_MAPPINGS]; /* the latest answers of the host */
    size_t mapping_count;
};

/* Where a frame stands, and what is known about that. */
struct walk_place {
    uint64_t address; /* without Thumb or authentication bits */
    struct unwind_mapping mapping;
    struct rule_key key;             /* with `binary` 0 where there is no file to look at */
    const struct rule *rule;         /* lasts until the next place is located; never NULL */
    const struct fixed_frame *fixed; /* the same rule, if it has that form; never NULL */
    bool readable;                   /* the code could be looked at */
    bool follows_call;
};

/* Finds the place of a frame's pc. False when it lies in no executable mapping. */
bool walk_locate(struct walk *walk, uint64_t pc, bool interrupted, struct walk_place *out);

/* The place within its binary; borrowed until the next call with this walk. */
bool walk_site(struct walk *walk, const struct walk_place *place, struct code_site *out);

/* Whether a return address could have been left by a call or by the delivery of a signal. */
bool walk_is_plausible_caller(const struct walk_place *place);

#endif

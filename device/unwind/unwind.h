/* Turns a thread's registers and a copy of the top of its stack into the addresses of its callers.
 * An unwinder belongs to one thread. Its memory and descriptors are bounded, and no content of a
 * stack or a binary can make it fail: the worst result is a cut stack. */
#ifndef DEVICE_UNWIND_UNWIND_H
#define DEVICE_UNWIND_UNWIND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/identity.h"
#include "device/unwind/registers.h"

/* Executable memory: the addresses from `start` up to `end` show a binary from `offset` on. */
struct unwind_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint32_t binary; /* never reused for other contents; 0 for memory that has no image */
    /* Finds the rule file. It is read right after `open_binary`, which may still fill it in.
     * May be NULL. */
    const struct identity *identity;
    void *handle; /* the caller's own, given back in each frame that lies in this mapping */
};

/* What the unwinder asks of its caller, only ever during unwind_stack. */
struct unwind_host {
    void *context;
    /* Finds the executable mapping that holds `address` in the sample's `process`. */
    bool (*find_mapping)(void *context, void *process, uint64_t address,
                         struct unwind_mapping *out);
    /* A new readable descriptor of the binary, which the unwinder closes, or -1. It may be asked
     * for again later, as only a few stay open. `process` has the binary mapped. */
    int (*open_binary)(void *context, void *process, uint32_t binary);
    /* Takes one line about a rule file that cannot be used. May be NULL. */
    void (*warn)(void *context, const char *text);
};

struct unwind_sample {
    void *process; /* passed on to the host */
    const struct unwind_registers *registers;
    const uint8_t *stack; /* a copy of the memory from `registers->sp` up; any alignment */
    size_t stack_size;
    bool in_kernel; /* the registers are those that the kernel saved at its entry */
};

struct unwind_frame {
    uint64_t address; /* without Thumb or authentication bits */
    void *handle;     /* of its mapping; NULL only when the first frame lies in none */
    bool returns;     /* a return address, as opposed to the place of an interruption */
};

enum unwind_end {
    UNWIND_WHOLE,       /* the last frame is the root of its thread */
    UNWIND_CUT_NO_RULE, /* nothing says for certain who called the last frame */
    UNWIND_CUT_STACK,   /* the copy of the stack ends too early */
    UNWIND_CUT_DEPTH,   /* there is no room for more frames */
};

struct unwind_result {
    size_t count; /* of frames; at least 1 */
    enum unwind_end end;
};

/* `rule_dir` is the folder of rule files, or NULL or "". On failure, returns NULL and fills err. */
struct unwinder *unwind_open(const struct unwind_host *host, const char *rule_dir,
                             struct error *err);
void unwind_close(struct unwinder *unwinder);

/* Fills `frames`, innermost first. `capacity` is at least 1. */
struct unwind_result unwind_stack(struct unwinder *unwinder, const struct unwind_sample *sample,
                                  struct unwind_frame *frames, size_t capacity);

/* For an unwinder that runs elsewhere and has only the rules from this one. */
struct unwind_place {
    struct unwind_frame frame;
    struct rule rule;
};

/* Describes a return address, or an interrupted instruction. False when it cannot be a frame's. */
bool unwind_describe(struct unwinder *unwinder, void *process, enum rule_machine machine,
                     uint64_t pc, bool interrupted, struct unwind_place *out);

/* Releases what is held for a binary that nothing maps any more. */
void unwind_forget_binary(struct unwinder *unwinder, uint32_t binary);

#endif

#include "device/unwind/unwind.h"

#include <stdlib.h>

struct unwinder {
    struct unwind_host host;
};

struct unwinder *unwind_open(const struct unwind_host *host, const char *rule_dir,
                             struct error *err)
{
    struct unwinder *unwinder = calloc(1, sizeof(*unwinder));

    (void)rule_dir;
    if (!unwinder) {
        error_no_memory(err);
        return NULL;
    }
    unwinder->host = *host;
    return unwinder;
}

void unwind_close(struct unwinder *unwinder)
{
    free(unwinder);
}

struct unwind_result unwind_stack(struct unwinder *unwinder, const struct unwind_sample *sample,
                                  struct unwind_frame *frames, size_t capacity)
{
    struct unwind_mapping mapping;

    (void)capacity;
    frames[0] = (struct unwind_frame){ .address = sample->registers->pc };
    if (unwinder->host.find_mapping(unwinder->host.context, sample->process, frames[0].address,
                                    &mapping))
        frames[0].handle = mapping.handle;
    return (struct unwind_result){ .count = 1, .end = UNWIND_CUT_NO_RULE };
}

void unwind_forget_binary(struct unwinder *unwinder, uint32_t binary)
{
    (void)unwinder;
    (void)binary;
}

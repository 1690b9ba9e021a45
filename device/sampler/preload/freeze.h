/* Holds a process's threads still for a moment, and reads their registers. Use it from a thread
 * that ends soon after: that alone lets go of a thread which never came to a stop. */
#ifndef DEVICE_SAMPLER_PRELOAD_FREEZE_H
#define DEVICE_SAMPLER_PRELOAD_FREEZE_H

#include "base/array.h"
#include "device/unwind/registers.h"

struct frozen_thread {
    uint32_t tid;
    bool is_stopped;
    int signal;                        /* that was about to be delivered, or 0 */
    struct unwind_registers registers; /* zero where they could not be read */
};

struct freeze {
    ARRAY(struct frozen_thread) threads;
    bool is_whole; /* every thread stands still, and its registers are known */
};

/* Stops all threads but `spared_tid`, which may be 0. */
void freeze_init(struct freeze *freeze, uint32_t pid, uint32_t spared_tid);
/* Lets them go on, as if nothing had happened. */
void freeze_deinit(struct freeze *freeze);

#endif

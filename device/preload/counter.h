/* The processor's own counter, which takes a third of the time of the clock to read. Calls are
 * timed by it where the kernel trusts it for its clock, and the recorder converts the ticks. */
#ifndef DEVICE_PRELOAD_COUNTER_H
#define DEVICE_PRELOAD_COUNTER_H

#include <stdint.h>

/* The kernel's name for it, or "". */
#if defined(__x86_64__)
#define COUNTER_CLOCK_SOURCE "tsc"
#elif defined(__aarch64__)
#define COUNTER_CLOCK_SOURCE "arch_sys_counter"
#else
#define COUNTER_CLOCK_SOURCE ""
#endif

static inline uint64_t counter_read(void)
{
    uint64_t ticks = 0;

#if defined(__x86_64__)
    ticks = __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
#endif
    return ticks;
}

#endif

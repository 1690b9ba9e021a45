/* Defines functions that use a given amount of their thread's CPU time, however busy the machine.
 */
#ifndef TESTS_WORKLOADS_BURN_H
#define TESTS_WORKLOADS_BURN_H

#include <time.h>

static inline long thread_cpu_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000L + now.tv_nsec / 1000;
}

#define DEFINE_BURNER(name)                                                                        \
    __attribute__((noinline)) void name(long cpu_us)                                               \
    {                                                                                              \
        static volatile unsigned long kept; /* its own, so that no two are folded into one */      \
        const long end_us = thread_cpu_us() + cpu_us;                                              \
        while (thread_cpu_us() < end_us) {                                                         \
            unsigned long state = kept;                                                            \
            for (int i = 0; i < 20000; i++)                                                        \
                state = state * 31 + (state >> 7) + 1;                                             \
            kept = state;                                                                          \
        }                                                                                          \
    }

#endif
